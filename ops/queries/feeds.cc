#include "tapeless/ops/feeds.h"

#include <algorithm>

#include "tapeless/graph/graph.h"

namespace tapeless {
namespace {

template <class Item, class Key>
VarIndex indexOfList(const std::vector<Item>& items, Key Item::* key) {
  VarIndex index;
  for (size_t i = VarIndex::kFirstIndexed; i < items.size(); ++i) index.add(items[i].*key, i);
  return index;
}

template <class Item, class Key>
std::optional<size_t> positionInList(const std::vector<Item>& items, Key Item::* key,
                                     const VarIndex& index, const VarRef& variable) {
  for (size_t i = 0; i < std::min(items.size(), VarIndex::kFirstIndexed); ++i) {
    if (variable == items[i].*key) return i;
  }
  return index.find(variable);
}

}  // namespace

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

void VarIndex::add(const VarRef& variable, size_t position) {
  if (position < kFirstIndexed) return;
  const SDVariable& handle = variable.variable_;
  if (handle.isNull()) {
    byName_.emplace(variable.name_, position);
  } else {
    byHandle_[&handle.graph()].emplace(handle.id(), position);
  }
}

std::optional<size_t> VarIndex::find(const VarRef& variable) const {
  const SDVariable& handle = variable.variable_;
  for (const auto& [graph, positions] : byHandle_) {
    if (positions.empty() || (!handle.isNull() && &handle.graph() != graph)) continue;
    const auto found =
        positions.find(handle.isNull() ? graph->names().find(variable.name_) : handle.id());
    if (found != positions.end()) return found->second;
  }
  const auto found = byName_.empty() ? byName_.end() : byName_.find(variable.name());
  return found == byName_.end() ? std::nullopt : std::optional(found->second);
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

Feeds::Feeds(std::initializer_list<Feed> feeds) : Feeds(std::vector<Feed>(feeds)) {}
Feeds::Feeds(std::vector<Feed> feeds)
    : feeds_(std::move(feeds)), index_(indexOfList(feeds_, &Feed::placeholder)) {}

Feeds& Feeds::set(VarRef placeholder, NDArray array) {
  if (const auto position = positionInList(feeds_, &Feed::placeholder, index_, placeholder)) {
    feeds_[*position].array = std::move(array);
    return *this;
  }
  // Once it is in the index, nothing may fail.
  if (feeds_.size() == feeds_.capacity()) feeds_.reserve(2 * feeds_.size() + 1);
  index_.add(placeholder, feeds_.size());
  feeds_.push_back({std::move(placeholder), std::move(array)});
  return *this;
}

NDArray Feeds::at(const VarRef& placeholder) const {
  const auto position = positionInList(feeds_, &Feed::placeholder, index_, placeholder);
  if (!position) throw ValueError("there is no feed for '", placeholder.name(), "'");
  return feeds_[*position].array;
}

Values::Values(std::vector<Entry> entries)
    : entries_(std::move(entries)), index_(indexOfList(entries_, &Entry::variable)) {}

bool Values::contains(const VarRef& variable) const {
  return positionInList(entries_, &Entry::variable, index_, variable).has_value();
}

NDArray Values::at(const VarRef& variable) const {
  if (const auto position = positionInList(entries_, &Entry::variable, index_, variable)) {
    return entries_[*position].array;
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
