#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <utility>

#include "tapeless/graph/value_id.h"

namespace tapeless {

/// A map from some of a graph's values, or `kNoValue`. It costs what it holds, however large the
/// graph is. Neighbouring ids lie side by side, so a walk in their order stays in the cache.
template <class T>
class ValueMap {
 public:
  /// Null if there is none. An entry never moves.
  const T* find(ValueId id) const {
    const auto page = pages_.find(pageOf(id));
    if (page == pages_.end()) return nullptr;
    const std::optional<T>& slot = page->second[slotOf(id)];
    return slot ? &*slot : nullptr;
  }

  /// The entry for `id`, which becomes `first` if there is none yet.
  T& orInsert(ValueId id, T first = {}) {
    std::optional<T>& slot = pages_[pageOf(id)][slotOf(id)];
    return slot ? *slot : slot.emplace(std::move(first));
  }
  T& operator[](ValueId id) { return orInsert(id); }

 private:
  static constexpr ValueId kPageSize = 64;

  static ValueId pageOf(ValueId id) { return (id - kNoValue) / kPageSize; }
  static ValueId slotOf(ValueId id) { return (id - kNoValue) % kPageSize; }

  std::unordered_map<ValueId, std::array<std::optional<T>, kPageSize>> pages_;
};

}  // namespace tapeless
