#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/program.h"

/// Every pass that turns one program into another. passes.cc has their order.
namespace tapeless {

/// What is known of a program's input when it is planned.
struct KnownInput {
  std::optional<Shape> shape;     ///< None if it lies in a branch that is not taken.
  const NDArray* data = nullptr;  ///< If every run has the same.
};

struct Specialized {
  Program program;
  /// For each output, whether it lies in a branch that these inputs rule out.
  std::vector<bool> deadOutputs;
  /// The first node of the source that has a size which depends on data.
  std::optional<NodeId> firstOpenNode;
};

/// The passes that need no sizes, and so run once for a program.
Program normalize(Program program);

/// The passes for one set of inputs, on a normalised program. Unless the result has an open node,
/// it is ready to be scheduled.
Specialized optimize(const Program& program, std::span<const KnownInput> inputs);

/// Replaces switches and merges by a guard on each node, so that an untaken branch costs one jump.
/// A run in which an output, an update or the gate would be dead throws.
Program guardBranches(Program program);

/// Makes one loop of those that differ only in the extra values that they stack.
Program joinLoops(Program program);

/// Merges equal nodes, and leaves out those that only hand on their inputs. `specialize` would do
/// both, but for each set of shapes anew. A program of fixed shapes is planned only once, so
/// this pass leaves it alone.
Program shareNodes(Program program);

/// Gives every value its sizes, puts each node through a `Rewriter`, and specialises the body of
/// each loop in turn. An error that is found in a branch is thrown if that branch is taken.
Specialized specialize(const Program& program, std::span<const KnownInput> inputs);

/// Drops the carries, slices, invariants and stacks that nothing needs. A gradient asks for every
/// stack that it might use, and relies on this.
Program trimLoops(Program program);

/// Takes out of each scan what is faster for all its steps at once.
///
/// - Before the loop go the costly nodes that depend on no carry, and, if it has no carries, all
///   else that can.
/// - After it go the costly nodes that are only stacked, or only summed in a carry. A weight's
///   gradient thus becomes one long product.
Program moveWorkOutOfLoops(Program program);

}  // namespace tapeless
