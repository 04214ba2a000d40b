#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/program.h"

/// The unoptimised way to run: one node at a time, each into memory of its own, with no passes.
namespace tapeless {

class StepTimer;

struct EvaluateOptions {
  int threads = 1;
  const StopToken* stop = nullptr;
  bool optimizeSubgraphs = true;
  StepTimer* timer = nullptr;
};

/// Applies one op to constants.
std::vector<NDArray> evaluateOp(const OpPtr& op, std::span<const Value> inputs,
                                const EvaluateOptions& options);

/// The same for a node's op, as one step for the timer.
std::vector<NDArray> evaluateNode(const Node& node, std::span<const Value> inputs,
                                  const EvaluateOptions& options);

/// Computes `roots` and updates nothing. It gives every value by its id, and none for those that
/// are dead or not needed.
std::vector<std::optional<NDArray>> interpretValues(const Program& program,
                                                    std::span<const NDArray> inputs,
                                                    const ValueIds& roots,
                                                    const EvaluateOptions& options);

/// Runs `program`, updates included. No output shares memory with an input or a constant.
std::vector<NDArray> interpret(const Program& program, std::span<const NDArray> inputs,
                               const EvaluateOptions& options);

}  // namespace tapeless
