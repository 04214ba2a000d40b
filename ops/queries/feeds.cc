#include "tapeless/ops/feeds.h"

#include <algorithm>

#include "tapeless/graph/graph.h"

namespace tapeless {

VarRef::VarRef(SDVariable variable) : variable_(std::move(variable)) {
  variable_.graph();  // Throws for a handle that refers to nothing.
}

ValueId VarRef::resolve(const Graph& graph) const {
  if (variable_.isNull()) return graph.names().at(name_);
  if (&variable_.graph() != &graph) {
    throw ValueError("the variable ", variable_,
                     " belongs to another graph. In a loaded or copied graph, use its name");
  }
  graph.requireLive(variable_.id());
  return variable_.id();
}

bool VarRef::operator==(const VarRef& other) const {
  if (variable_.isNull() || other.variable_.isNull()) return name() == other.name();
  return variable_.isSameAs(other.variable_);
}

Names::Names(std::initializer_list<VarRef> list) : refs_(list) {}

ValueIds Names::resolve(const Graph& graph) const {
  ValueIds ids;
  ids.reserve(refs_.size());
  for (const VarRef& ref : refs_) ids.push_back(ref.resolve(graph));
  return ids;
}

ValueIds Names::resolveOptional(const Graph& graph, std::string_view what) const {
  if (isComputed_ && empty()) {
    throw ValueError(what,
                     " is an empty list. Is a name or scope misspelt? For the default, give {}");
  }
  return resolve(graph);
}

Feeds::Feeds(std::initializer_list<Feed> feeds) : feeds_(feeds) {}
Feeds::Feeds(std::vector<Feed> feeds) : feeds_(std::move(feeds)) {}

Feeds& Feeds::set(VarRef placeholder, NDArray array) {
  std::erase_if(feeds_, [&](const Feed& feed) { return feed.placeholder == placeholder; });
  feeds_.push_back({std::move(placeholder), std::move(array)});
  return *this;
}

NDArray Feeds::at(const VarRef& placeholder) const {
  const auto found = std::ranges::find(feeds_, placeholder, &Feed::placeholder);
  if (found == feeds_.end()) throw ValueError("there is no feed for '", placeholder.name(), "'");
  return found->array;
}

bool Values::contains(const VarRef& variable) const {
  return std::ranges::any_of(entries_, [&](const Entry& e) { return variable == e.variable; });
}

Values::Values(std::vector<Entry> entries) : entries_(std::move(entries)) {}

NDArray Values::at(const VarRef& variable) const {
  for (const Entry& entry : entries_) {
    if (variable == entry.variable) return entry.array;
  }
  throw ValueError("the variable '", variable.name(), "' is not among those that were asked for");
}

void requireSuits(const Value& value, const NDArray& array, std::string_view what) {
  const auto problem = [&] {
    return message(what, value.describe(), " is ", array.dataType(), array.shape());
  };
  if (array.dataType() != value.type.dtype) throw TypeError(problem(), ". Convert it with castTo");
  if (value.type.shape.isCompatibleWith(array.shape())) return;
  if (array.rank() != value.type.shape.rank()) throw RankError(problem(), ": the ranks differ");
  throw ShapeError(problem(), ": the sizes differ");
}

}  // namespace tapeless
