#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tapeless/graph/graph.h"
#include "tapeless/graph/op_registry.h"
#include "tapeless/ops/reach/reach.h"
#include "tapeless/ops/sd_variable.h"

/// What defining an op takes, inside the library or outside it. `OpAdapter` lists the members.
namespace [[gnu::visibility("default")]] tapeless {

/// The library's own ops, and those that `registerOp` has added.
OpRegistry& opRegistry();

/// Lets files that hold a `T` be saved and loaded.
template <class T>
void registerOp() {
  opRegistry().addCustom<T>();
}

/// Adds a node to `graph`, and gives all its outputs.
Vars addNodeOutputs(Graph& graph, const OpPtr& op, const Vars& inputs);

/// Adds a node to the graph of its inputs, and gives all its outputs.
template <class T>
Vars addNodeOutputs(T op, const Vars& inputs) {
  if (inputs.empty()) throw ValueError("it needs at least one input");
  return addNodeOutputs(inputs[0].graph(), makeOp(std::move(op)), inputs);
}

/// The same for an op with one output.
template <class T>
SDVariable addNode(T op, const Vars& inputs) {
  return addNodeOutputs(std::move(op), inputs).at(0);
}

/// The op that casts its input to the dtype `to`.
OpPtr castOp(DataType to);

Vars variablesOf(Graph& graph, std::span<const ValueId> ids);
/// Throws ValueError unless all are live values of `graph`.
ValueIds idsOf(const Graph& graph, const Vars& variables);

/// What a `simplify` or `decompose` rule sees. Every size is known.
class Rewrite {
 public:
  /// What the rule returns: the values that replace the outputs, or `{}` to leave the node.
  struct Result {
    Result() = default;
    Result(const SDVariable& output) : ids(ValueIds{output.id()}) {}
    Result(const Vars& outputs) : ids(idsOf(outputs.at(0).graph(), outputs)) {}
    operator std::optional<ValueIds>() && { return std::move(ids); }
    std::optional<ValueIds> ids;
  };

  Rewrite(Graph& graph, std::span<const ValueId> inputs, std::span<const TensorType> outputs)
      : graph_(graph), inputs_(inputs), outputs_(outputs) {}

  Vars inputs() const { return variablesOf(graph_, inputs_); }
  SDVariable input(size_t i) const { return {graph_, inputs_[i]}; }
  const Shape& shape(size_t i) const { return graph_.type(inputs_[i]).shape; }
  const TensorType& output(size_t i = 0) const { return outputs_[i]; }
  /// What is known of the inputs' values.
  InferContext known() const { return graph_.inferContext(inputs_); }

 private:
  Graph& graph_;
  std::span<const ValueId> inputs_;
  std::span<const TensorType> outputs_;
};

/// What an `overSteps` rule sees. It gives a variable of `outputShape()`, or a `Rewrite::Result`.
class OverSteps {
 public:
  OverSteps(const StepsSite& site) : site_(site) {}

  SDVariable input(size_t i) const { return {site_.graph, site_.inputs[i]}; }
  bool isStacked(size_t i) const { return site_.roles[i] == StepsSite::Role::Stacked; }
  /// The input with a leading axis for the steps, along which it repeats if it is the same in all.
  SDVariable stacked(size_t i) const;
  Vars stackedInputs() const;
  /// Whether repeating the input would take more elements than the stacked result has.
  bool wouldOutgrowResult(size_t i) const {
    return !isStacked(i) && input(i).getShape().size() > site_.output.shape.size();
  }
  /// The rank that the input has in one step.
  int64_t rank(size_t i) const { return input(i).getShape().rank() - (isStacked(i) ? 1 : 0); }
  /// Where these axes of one step's input lie in `stacked(i)`. None stands for all.
  std::vector<int64_t> stackedAxes(size_t i, const std::vector<int64_t>& axes) const;
  bool isCarried(size_t i) const { return site_.roles[i] == StepsSite::Role::Carried; }
  /// The inputs, of which the stacked ones have gained axes of size 1 to broadcast as before.
  Vars alignedInputs() const;
  Shape outputShape() const { return site_.output.shape.prepend(site_.steps); }

 private:
  const StepsSite& site_;
};

/// What a gradient rule sees. An input whose gradient it does not give gets zeros.
class GradContext {
 public:
  /// Takes the sum of an input's other gradients, and gives that sum with this one added.
  using Accumulator = std::function<SDVariable(const SDVariable& total)>;

  using Composite = std::function<Vars(const Vars& inputs)>;

  struct Contribution {
    size_t input;
    SDVariable term;  ///< Null if there is an accumulator.
    Accumulator accumulator;
  };

  /// `outputGradients` has a null for each output that the loss does not depend on.
  GradContext(Graph& graph, Reach& reach, const Node& node, Vars outputGradients,
              std::vector<bool> needed)
      : graph_(graph),
        reach_(reach),
        node_(node),
        outputGradients_(std::move(outputGradients)),
        needed_(std::move(needed)) {}

  size_t inputCount() const { return node_.inputs.size(); }
  SDVariable input(size_t i) const { return {graph_, node_.inputs.at(i)}; }
  SDVariable output(size_t i = 0) const { return {graph_, node_.outputs().at(i)}; }
  /// The gradient of an output: zeros if the loss does not depend on it.
  SDVariable dy(size_t i = 0) const;
  /// The same, but in FLOAT for a half type, and so not yet rounded.
  SDVariable wideDy(size_t i = 0) const;
  bool hasDy(size_t i) const { return !outputGradients_.at(i).isNull(); }
  /// Whether anyone wants this input's gradient. Giving one that is not wanted does no harm.
  bool needs(size_t i) const { return needed_.at(i); }

  /// The chain rule. Unlike `*`, it keeps a NaN or an infinite derivative out of the elements that
  /// the loss does not read, such as those that a `where` did not select.
  SDVariable times(const SDVariable& gradient, const SDVariable& derivative) const {
    return reach_.times(gradient, derivative);
  }
  Reach& reach() const { return reach_; }

  /// Gives an input's gradient, which must have its shape and its dtype, or FLOAT for a half type.
  void set(size_t i, const SDVariable& gradient);
  /// Gives a gradient that touches only part of an input. It is added in place, so a gather from
  /// a large table costs no more than the rows that it read. It runs after the rule has returned.
  void accumulate(size_t i, Accumulator accumulator);

  /// For a fused op, in place of the two above: gives the gradients that `composite` would have,
  /// which makes the same outputs from the same inputs with ordinary ops.
  void differentiate(Composite composite) { composite_ = std::move(composite); }

  const std::vector<Contribution>& contributions() const { return contributions_; }
  const Composite& composite() const { return composite_; }

 private:
  Graph& graph_;
  Reach& reach_;
  const Node& node_;
  Vars outputGradients_;
  std::vector<bool> needed_;
  std::vector<Contribution> contributions_;
  Composite composite_;
};

}  // namespace tapeless
