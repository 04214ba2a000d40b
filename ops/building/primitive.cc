#include "tapeless/ops/primitive.h"

#include "ops/building/toolkit.h"
#include "ops/complex/parts.h"
#include "tapeless/ops/feeds.h"

namespace tapeless {

Vars variablesOf(Graph& graph, std::span<const ValueId> ids) {
  Vars variables;
  variables.reserve(ids.size());
  for (const ValueId id : ids) variables.emplace_back(graph, id);
  return variables;
}

ValueIds idsOf(const Graph& graph, const Vars& variables) {
  ValueIds ids;
  ids.reserve(variables.size());
  for (const SDVariable& variable : variables) ids.push_back(VarRef(variable).resolve(graph));
  return ids;
}

Vars addNodeOutputs(Graph& graph, const OpPtr& op, const Vars& inputs) {
  opRegistry();  // From its first use on, the library's ops know that they are built in.
  return BuilderCall(graph, op->name(), {}, {inputs}).run([&] {
    ValueIds ids = idsOf(graph, inputs);
    if (hasComplex(inputs) && op->traits().actsOnParts) {
      if (const SDVariable z = applyToParts(op, inputs); !z.isNull()) return Vars{z};
    }
    return variablesOf(graph, graph.addNode(op, std::move(ids)));
  });
}

SDVariable OverSteps::stacked(size_t i) const {
  if (isStacked(i)) return input(i);
  return broadcastTo(input(i),
                     Sizes(input(i).getShape().prepend(site_.steps)).toVariable(site_.graph));
}

Vars OverSteps::stackedInputs() const {
  Vars all;
  for (size_t i = 0; i < site_.inputs.size(); ++i) all.push_back(stacked(i));
  return all;
}

std::vector<int64_t> OverSteps::stackedAxes(size_t i, const std::vector<int64_t>& axes) const {
  const std::vector<bool> isListed = markAxes(axes, rank(i));
  std::vector<int64_t> shifted;
  for (int64_t axis = 0; axis < std::ssize(isListed); ++axis) {
    if (isListed[axis]) shifted.push_back(axis + 1);
  }
  return shifted;
}

Vars OverSteps::alignedInputs() const {
  Vars aligned = variablesOf(site_.graph, site_.inputs);
  for (size_t i = 0; i < aligned.size(); ++i) {
    if (site_.roles[i] != StepsSite::Role::Stacked) continue;
    std::vector<int64_t> sizes = aligned[i].getShape().dims();
    sizes.insert(sizes.begin() + 1, outputShape().rank() - std::ssize(sizes), 1);
    aligned[i] = aligned[i].sd().reshape(aligned[i], sizes);
  }
  return aligned;
}

SDVariable GradContext::dy(size_t i) const {
  return hasDy(i) ? castLike(outputGradients_[i], output(i)) : SDBase(graph_).zerosLike(output(i));
}

SDVariable GradContext::wideDy(size_t i) const {
  return widened(hasDy(i) ? outputGradients_[i] : dy(i));
}

void GradContext::set(size_t i, const SDVariable& gradient) {
  if (!needs(i)) return;
  const SDVariable x = input(i);
  if (&gradient.graph() != &graph_) throw ValueError("a gradient belongs to another graph");
  if (gradient.dataType() != x.dataType() && gradient.dataType() != computeType(x.dataType())) {
    throw TypeError("the gradient of ", x, " cannot be ", gradient.dataType());
  }
  if (!gradient.getShape().isCompatibleWith(x.getShape())) {
    throw ShapeError("the gradient of ", x, " cannot have the shape ", gradient.getShape());
  }
  contributions_.push_back({i, gradient, {}});
}

void GradContext::accumulate(size_t i, Accumulator accumulator) {
  if (needs(i)) contributions_.push_back({i, {}, std::move(accumulator)});
}

}  // namespace tapeless
