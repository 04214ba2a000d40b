#pragma once

#include <string_view>
#include <vector>

#include "tapeless/ops/primitive.h"

/// Ops that pass on the results of a block of nodes, and give the block another gradient.
namespace tapeless {

/// (results..., inputs of the subgraph...) gives the results. The subgraph computes them again,
/// and the gradient is that of a copy of it, so the values inside the block need not be kept.
struct Recompute {
  static constexpr std::string_view kName = "recompute";
  Subgraph subgraph;

  void fields(FieldVisitor& v) { v("subgraph", subgraph); }
  static OpTraits traits() { return {.handsOnInputs = true}; }
  std::vector<TensorType> infer(const InferContext& c) const;
  Rewrite::Result decompose(const Rewrite& r) const;
};

/// `x`, as a value that no pass takes for `x` itself, and that is not read before `earlier` exists.
SDVariable after(const SDVariable& x, const SDVariable& earlier);

/// Whether it is the node that holds the rule of a `customGradient`.
bool isCustomGradient(const Op& op);

}  // namespace tapeless
