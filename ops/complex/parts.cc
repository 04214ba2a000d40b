#include "ops/complex/parts.h"

#include <algorithm>

#include "kernels/movement/complex_parts.h"
#include "ops/building/families.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// (re, im)
struct JoinParts {
  static constexpr std::string_view kName = "complex";
  static constexpr size_t kInputs = 2;

  static TensorType infer(const InferContext& c) {
    c.require(0, kReal);
    c.requireSameType(0, 1);
    c.requireShape(1, c.shape(0));
    return {complexType(c.dataType(0)), unifyShapes(c.shape(0), c.shape(1)).value_or(c.shape(0))};
  }
  SDVariable overSteps(const OverSteps& s) const { return addNode(*this, s.stackedInputs()); }
  static Kernel bind(const BindContext& c) { return kernels::joinParts(c.output(), c.options); }
  static void gradient(GradContext& g) {
    const auto [re, im] = Parts::of(g.dy());
    g.set(0, re);
    g.set(1, im);
  }
};

const Node* joinOf(const Graph& graph, ValueId id) {
  const Node* node = graph.producer(id);
  return node != nullptr && opAs<JoinParts>(*node->op) != nullptr ? node : nullptr;
}

struct SplitParts {
  static constexpr std::string_view kName = "complex_parts";
  static constexpr size_t kInputs = 1;

  static std::vector<TensorType> infer(const InferContext& c) {
    c.require(0, {"complex", isComplex});
    const TensorType part{realType(c.dataType(0)), c.shape(0)};
    return {part, part};
  }
  static Rewrite::Result simplify(const Rewrite& r) {
    Graph& graph = r.input(0).graph();
    const Node* join = joinOf(graph, r.input(0).id());
    return join == nullptr ? Rewrite::Result() : variablesOf(graph, join->inputs);
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return addNodeOutputs(*this, {s.input(0)});
  }
  static Kernel bind(const BindContext& c) { return kernels::splitParts(c.input(0), c.options); }
  static void gradient(GradContext& g) { g.set(0, Parts{g.dy(0), g.dy(1)}.joined()); }
};

}  // namespace

Parts Parts::of(V z) {
  if (!isComplex(require(z, kFloatingOrComplex).dataType())) {
    const SDVariable re = widened(z);
    return {re, z.sd().zerosLike(re)};
  }
  const Value& value = z.graph().value(z.id());
  if (value.isLiteral()) {
    return {z.sd().constant(value.array.real()), z.sd().constant(value.array.imag())};
  }
  // Passing by a join lets `Reach` follow gradients. But the user may replace a value that has a
  // name, or ask for its gradient.
  const Node* join = value.name ? nullptr : joinOf(z.graph(), z.id());
  const Vars parts =
      join != nullptr ? variablesOf(z.graph(), join->inputs) : addNodeOutputs(SplitParts{}, {z});
  return {parts[0], parts[1]};
}

Parts Parts::broadcasting(V re, V im) {
  if (re.getShape() == im.getShape() && !re.getShape().hasUnknownDimension()) return {re, im};
  const SDVariable both = re + im;
  return {broadcastLike(re, both), broadcastLike(im, both)};
}

SDVariable Parts::joined() const { return addNode(JoinParts{}, {re, im}); }

bool hasComplex(const Vars& variables) {
  return std::ranges::any_of(variables, [](V x) { return isComplex(x.dataType()); });
}

SDVariable applyToParts(const OpPtr& op, const Vars& inputs) {
  if (std::ranges::any_of(inputs, [](V x) { return isFloating(x.dataType()); })) return {};
  Vars re = inputs;
  Vars im = inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!isComplex(inputs[i].dataType())) continue;
    const Parts parts = Parts::of(inputs[i]);
    re[i] = parts.re;
    im[i] = parts.im;
  }
  Graph& graph = inputs[0].graph();
  try {
    return Parts{addNodeOutputs(graph, op, re)[0], addNodeOutputs(graph, op, im)[0]}.joined();
  } catch (const TypeError&) {
    return {};  // The op's own error names the dtypes that the user gave.
  }
}

std::optional<ValueIds> partsBehindSplit(const Graph& graph, const Node& node) {
  if (opAs<SplitParts>(*node.op) == nullptr) return std::nullopt;
  ValueId id = node.inputs[0];
  for (const Node* source = graph.producer(id);
       source != nullptr && source->op->traits().kind == OpTraits::Kind::Reshape &&
       !source->op->traits().actsOnParts;
       source = graph.producer(id)) {
    id = source->inputs[0];
  }
  const Node* join = joinOf(graph, id);
  return join == nullptr ? std::nullopt : std::optional(join->inputs);
}

SDVariable SDMath::complexImpl(V re, V im) const {
  requireSameType(require(re, kReal), im);
  return Parts::broadcasting(re, im).joined();
}

SDVariable SDMath::realImpl(V z) const { return isFloating(z.dataType()) ? z : Parts::of(z).re; }

SDVariable SDMath::imagImpl(V z) const {
  return isFloating(z.dataType()) ? z.sd().zerosLike(z) : Parts::of(z).im;
}

SDVariable SDMath::conjImpl(V z) const {
  return isFloating(z.dataType()) ? z : Parts::of(z).conjugate().joined();
}

SDVariable SDMath::angleImpl(V z) const {
  const auto [re, im] = Parts::of(z);
  return z.sd().castTo(atan2(im, re), realType(z.dataType()));
}

void registerComplexOps(OpRegistry& ops) {
  ops.add<JoinParts>();
  ops.add<SplitParts>();
}

}  // namespace tapeless
