#pragma once

#include <functional>
#include <map>
#include <span>
#include <unordered_map>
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
  /// Has these watchers of the source see the copies of their values, even if no root needs them.
  void keepWatchers(std::span<const ValueId> watchers);
  /// Changes a name in the copies' labels and calls.
  void rename(const SharedName& old, SharedName next) { names_[old.get()] = std::move(next); }
  /// Builders may have built on the shapes that they saw. So where the stand-ins are the user's,
  /// a copy whose shape does not agree with its original's is a ValueError.
  void keepShapes() { keepsShapes_ = true; }

  /// Types are inferred anew, so they follow those of the stand-ins.
  ValueIds copy(std::span<const ValueId> roots);
  ValueId copy(ValueId root) { return copy({&root, 1})[0]; }

 private:
  bool resolve(ValueId original);
  ValueId copyOf(ValueId original);
  ValueIds copiesOf(std::span<const ValueId> originals);
  void copyNode(const Node& node, ValueIds inputs);
  const SharedName& nameFor(const SharedName& old) const;
  std::shared_ptr<const Call> callFor(const std::shared_ptr<const Call>& old);

  const Graph& from_;
  Graph& to_;
  Substitute substitute_;
  ValueMap<ValueId> copies_;
  std::multimap<ValueId, ValueId> watchers_;  ///< Those still to be copied, by what they watch.
  std::unordered_map<const std::string*, SharedName> names_;
  std::unordered_map<const Call*, std::shared_ptr<const Call>> calls_;
  bool keepsShapes_ = false;
};

}  // namespace tapeless
