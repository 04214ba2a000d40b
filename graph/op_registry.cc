#include "tapeless/graph/op_registry.h"

namespace tapeless {

void OpRegistry::add(std::string_view name, Factory factory) {
  const std::scoped_lock lock(mutex_);
  if (!factories_.emplace(name, std::move(factory)).second) {
    throw ValueError("an op named '", name, "' is registered already");
  }
}

bool OpRegistry::has(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  return factories_.contains(name);
}

OpPtr OpRegistry::make(std::string_view name, const Attributes& attributes) const {
  const std::scoped_lock lock(mutex_);
  const auto found = factories_.find(name);
  if (found == factories_.end()) {
    throw ValueError("the op '", name,
                     "' is not registered. If it is your own, call registerOp before loading");
  }
  return found->second(attributes);
}

std::vector<std::string> OpRegistry::names() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(factories_.size());
  for (const auto& [name, factory] : factories_) names.push_back(name);
  return names;
}

}  // namespace tapeless
