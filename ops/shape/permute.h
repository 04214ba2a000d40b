#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tapeless/graph/graph.h"
#include "tapeless/ops/sd_variable.h"

/// Rewrites push a permutation past element-wise work and reductions, which are then done on the
/// data as it lies. Two that meet cancel, so layers that want their channels last need no copies.
namespace tapeless {

/// From `first` up to, and not including, `end`.
std::vector<int64_t> axesBetween(int64_t first, int64_t end);

/// Axis i of the result is axis order[i] of `x`.
SDVariable permuteAxes(const SDVariable& x, const std::vector<int64_t>& order);

/// The rank must be known, unless `from` is `to`.
SDVariable moveAxis(const SDVariable& x, int64_t from, int64_t to);

std::vector<int64_t> inverseOrder(const std::vector<int64_t>& order);

/// The order of all axes, if the node permutes by one that is known while building, and the rank
/// is.
std::optional<std::vector<int64_t>> orderOfPermutation(const Graph& graph, const Node& node);

struct Permutation {
  SDVariable source;
  std::vector<int64_t> order;

  /// None unless `x`, whose rank is known, is the result of one.
  static std::optional<Permutation> of(const SDVariable& x);

  /// For a list with an entry for each axis of the result: the entries for the axes of `source`.
  std::vector<int64_t> forSource(const std::vector<int64_t>& entries) const;
};

}  // namespace tapeless
