#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tapeless/graph/attributes.h"
#include "tapeless/graph/tensor_type.h"
#include "tapeless/graph/value_id.h"
#include "tapeless/kernels/kernel.h"
#include "tapeless/kernels/reduction.h"

namespace [[gnu::visibility("default")]] tapeless {

class BindContext;
class GradContext;
class InferContext;
class Op;
class ReachContext;

namespace kernels {
enum class Routine : uint8_t;
}  // namespace kernels

using OpPtr = std::shared_ptr<const Op>;

/// All that passes know of an op. They never look at its name.
struct OpTraits {
  enum class Kind : uint8_t {
    Opaque,
    Elementwise,  ///< Applies `routine` to its inputs, broadcast together.
    Cast,
    Reduce,     ///< Applies `reduction` over `axes` of input 0.
    Reshape,    ///< The elements of input 0, in order.
    Broadcast,  ///< Input 0, repeated to the output's shape.
    Permute,    ///< Input 0, with its axes in another order.
    Switch,
    Merge,
    AllOf,  ///< This and the next are what the planner turns switches and merges into.
    Choose,
    StopGradient,  ///< Input 0, through which no gradient flows.
    /// Whether the run is in training mode and, if it has inputs, trains a variable behind one.
    IsTraining,
    RandomKey,  ///< Stands for the run's random key.
    Track,      ///< Input 0. A training step that runs it sets the variable 1 to input 2.
  };

  /// The kinds of opaque op that the scheduler tells apart.
  enum class Work : uint8_t {
    Other,
    Product,  ///< The matrix product of its two inputs, whose leading axes broadcast.
    Convolution,
    Attention,
    Concat,      ///< Its inputs, joined along the one axis in `axes`.
    Gather,      ///< (table, indices) picks along the one axis in `axes`.
    ScatterAdd,  ///< (table, indices, terms) adds at such picks.
    Loop,
  };

  Kind kind = Kind::Opaque;
  kernels::Routine routine{};  ///< Only the library's own element-wise ops have one.
  kernels::Reduction reduction{};
  std::vector<int64_t> axes;
  Work work = Work::Other;
  /// Whether some input values make it throw. Such a node is never fused, nor run speculatively.
  bool canFail = false;
  bool canFailOnIntegers = false;
  /// Whether its sizes put no bound on its time. Such a node is never run while planning.
  bool isUnbounded = false;
  /// Whether a loop's gradient should keep its result rather than compute it again. The result's
  /// shape must follow from those of the inputs.
  bool isCostly = false;
  /// Whether some elements of its result may be 0 because no element of an input goes there.
  bool leavesGaps = false;
  /// Whether each result is the input of the same number, so that only gradients and names need it.
  bool handsOnInputs = false;
  /// Whether it only moves and adds its data. It is then built for each part of complex data.
  bool actsOnParts = false;
  /// Whether it gives its one input, and is to run whenever that is computed, read or not.
  bool watchesInput = false;
  bool isSum = false;  ///< Whether it adds its two inputs, and `overSteps` takes a carried one.
  /// `castOp`, if it has no kernel for HALF and BFLOAT16. Such inputs are then cast to FLOAT before
  /// `decompose` and `bind` see them, and the results are rounded back.
  OpPtr (*widensHalvesBy)(DataType to) = nullptr;
  bool spansSteps = false;  ///< Whether it has `overSteps`. The adapter sets this.

  bool canFailOn(DataType result) const {
    return canFail || (canFailOnIntegers && isInteger(result));
  }
};

/// An output that is a rearrangement of the memory of input 0. Both count elements.
struct View {
  int64_t offset = 0;
  std::vector<int64_t> strides;
};

/// A node of a loop's body, to be computed for all the steps at once, outside the loop.
struct StepsSite {
  enum class Role : uint8_t {
    Same,     ///< The input is the same in every step.
    Stacked,  ///< It has a leading axis for the steps.
    Carried,  ///< It is the node's own result of the step before; this is its first value.
  };

  Graph& graph;
  ValueIds inputs;
  std::vector<Role> roles;
  TensorType output;  ///< The first, of one step.
  int64_t steps;
};

/// What a node does. Ops are immutable, and are written as plain structs: see `OpAdapter`.
class Op {
 public:
  virtual ~Op() = default;

  virtual std::string_view name() const = 0;
  virtual Attributes attributes() const = 0;
  virtual OpTraits traits() const = 0;
  /// Whether it is the library's own. Only then are its attributes known to be all that it holds.
  virtual bool isBuiltIn() const = 0;

  /// The types of the outputs. Runs when the node is built, again once the inputs' sizes are
  /// known and, if an output's are still unknown then, once more with the inputs' values.
  virtual std::vector<TensorType> infer(const InferContext& context) const = 0;
  /// What is known of an output that is a short list of integers.
  virtual std::optional<KnownInts> knownInts(const InferContext& context) const = 0;

  /// Values, added to `graph`, that equal the outputs on machine numbers and are cheaper; or none.
  /// The inputs' shapes are known.
  virtual std::optional<ValueIds> simplify(Graph& graph, std::span<const ValueId> inputs,
                                           std::span<const TensorType> outputs) const = 0;
  /// Like `simplify`, but for cases that `bind` does not handle, so the unoptimised run uses it
  /// too.
  virtual std::optional<ValueIds> decompose(Graph& graph, std::span<const ValueId> inputs,
                                            std::span<const TensorType> outputs) const = 0;

  /// The results of all steps, stacked; with a carried input, only the last. Every size is known.
  /// None if it has no rule for these inputs: the node then gets a loop of its own.
  virtual std::optional<ValueIds> overSteps(const StepsSite& site) const = 0;

  /// Tried before `bind`: first with input 0 as it lies, then with a dense copy.
  virtual std::optional<View> view(const BindContext& context) const = 0;
  /// Whether `bind` takes this input as it lies. If not, it gets a dense copy.
  virtual bool acceptsStrides(size_t input, const Operand& layout) const = 0;
  virtual Kernel bind(const BindContext& context) const = 0;

  /// Gives the inputs' gradients, built from ordinary ops. Throws if there is no rule.
  virtual void gradient(GradContext& context) const = 0;
  /// For an op that a gradient rule applies to a gradient: gives the elements of the outputs that
  /// the loss reaches. False if there is no rule. See `Reach`.
  virtual bool reach(ReachContext& context) const = 0;
};

}  // namespace tapeless
