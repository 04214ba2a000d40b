#pragma once

#include <functional>
#include <span>
#include <utility>

#include "graph/value_map.h"
#include "tapeless/graph/graph.h"

namespace tapeless {

/// Copies what some values depend on from one graph into another, or again into the same one.
class GraphCopier {
 public:
  /// Gives the stand-in for a value of the source, or `kNoValue` to have it copied. Only
  /// constants and the outputs of nodes can be copied. It is asked once for each value.
  using Substitute = std::function<ValueId(ValueId)>;

  GraphCopier(const Graph& from, Graph& to, Substitute substitute = {})
      : from_(from), to_(to), substitute_(std::move(substitute)) {}

  void map(ValueId original, ValueId standIn) { copies_[original] = standIn; }
  /// Types are inferred anew, so they follow those of the stand-ins.
  ValueIds copy(std::span<const ValueId> roots);
  ValueId copy(ValueId root) { return copy({&root, 1})[0]; }

 private:
  bool resolve(ValueId original);

  const Graph& from_;
  Graph& to_;
  Substitute substitute_;
  ValueMap<ValueId> copies_;
};

}  // namespace tapeless
