#include "graph/weights.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace tapeless {

Weights::~Weights() {
  variables_.clear();
  masters_.clear();
  size_t bytesLent = 0;
  for (const auto& [id, version] : versions_) {
    if (!version.weight) continue;
    version.weight->abandon();
    if (version.weight.use_count() > 1) bytesLent += version.weight->byteSize();
  }
#ifdef __GLIBC__
  // The data that has gone lies below the forms that stay, where the heap would keep its pages.
  constexpr size_t kWorthReturning = size_t{16} << 20;
  if (bytesLent >= kWorthReturning) malloc_trim(0);
#endif
}

void Weights::dropVersion(ValueId id) {
  const auto found = versions_.find(id);
  if (found == versions_.end()) return;
  ++*changes_;
  if (found->second.weight) found->second.weight->abandon();
  versions_.erase(found);
}

void Weights::set(ValueId id, NDArray data) {
  Variable& variable = variables_[id];
  dropVersion(id);
  masters_.erase(id);
  ++variable.writes;
  variable.data = std::move(data);
}

void Weights::erase(ValueId id) {
  ++*changes_;
  dropVersion(id);
  variables_.erase(id);
  masters_.erase(id);
}

void Weights::detach(ValueId id) {
  if (const auto found = versions_.find(id); found != versions_.end() && found->second.isLent) {
    variables_.at(id).data = at(id).dup();
  }
  dropVersion(id);
}

void Weights::assign(ValueId id, const NDArray& array) {
  const bool isMaster = array.dataType() != at(id).dataType();
  const NDArray rounded = isMaster ? array.castTo(at(id).dataType()) : array;
  detach(id);
  if (isMaster) masterOf(id).copyFrom(array);
  at(id).copyFrom(rounded);
  if (!isMaster) masters_.erase(id);
  noteWrite(id);
}

const NDArray& Weights::masterOf(ValueId id) {
  const auto known = masters_.find(id);
  if (known != masters_.end()) return known->second;
  return masters_.emplace(id, at(id).castTo(DataType::FLOAT)).first->second;
}

Weights::Version& Weights::versionOf(ValueId id, const NDArray& data) {
  Version& version = versions_[id];
  if (!version.weight) version.weight = std::make_shared<Weight>(data);
  return version;
}

std::shared_ptr<Weight> Weights::share(ValueId id, const NDArray& data) {
  const std::scoped_lock lock(mutex_);
  return versionOf(id, data).weight;
}

std::shared_ptr<Weight> Weights::lend(ValueId id, const NDArray& data) {
  const std::scoped_lock lock(mutex_);
  Version& version = versionOf(id, data);
  version.isLent = true;
  return version.weight;
}

}  // namespace tapeless
