#include "ops/control/gradient_blocks.h"

#include <unordered_set>
#include <utility>

#include "ops/building/families.h"
#include "ops/building/toolkit.h"
#include "ops/control/subgraphs.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless {
namespace {

std::vector<TensorType> leadingTypes(const InferContext& c, size_t count) {
  if (count == 0) throw ValueError("the body must give a result");
  std::vector<TensorType> types;
  for (size_t i = 0; i < count; ++i) types.push_back(c.input(i));
  return types;
}

Vars leading(Vars values, size_t count) {
  values.resize(count);
  return values;
}

Vars joined(std::initializer_list<Vars> lists) {
  Vars all;
  for (const Vars& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Vars parametersLike(SubgraphTracer& tracer, const Vars& values) {
  Vars parameters;
  for (const SDVariable& x : values) {
    parameters.push_back(tracer.addParameter({x.dataType(), x.getShape()}, x));
  }
  return parameters;
}

/// (x, earlier)
struct After {
  static constexpr std::string_view kName = "after";
  static constexpr size_t kInputs = 2;

  static TensorType infer(const InferContext& c) { return c.input(0); }
  static std::optional<View> view(const BindContext& c) { return View{0, c.input(0).strides}; }
  static void gradient(GradContext& g) { g.set(0, g.dy()); }
};

/// (results..., inputs..., captures...) gives the results. The rule takes the results' gradients
/// and then the same, and gives the inputs' gradients. What else the results depend on gets its
/// ordinary gradient through them.
struct CustomGradient {
  static constexpr std::string_view kName = "custom_gradient";
  Subgraph rule;
  int64_t results = 0;

  void fields(FieldVisitor& v) {
    v("rule", rule);
    v("results", results);
  }
  static OpTraits traits() { return {.handsOnInputs = true}; }
  std::vector<TensorType> infer(const InferContext& c) const {
    if (results < 0 || c.inputCount() + results != rule->inputs.size() ||
        results + rule->outputs.size() > c.inputCount()) {
      throw ValueError("the rule does not fit ", c.inputCount(), " inputs");
    }
    return leadingTypes(c, results);
  }
  Rewrite::Result decompose(const Rewrite& r) const { return leading(r.inputs(), results); }
  void gradient(GradContext& g) const {
    Vars arguments;
    for (int64_t i = 0; i < results; ++i) {
      arguments.push_back(g.dy(i));
      if (g.hasDy(i)) g.set(i, g.dy(i));
    }
    for (size_t i = 0; i < g.inputCount(); ++i) {
      arguments.push_back(std::cmp_less(i, results) ? g.output(i) : g.input(i));
    }
    const Vars gradients = inlineSubgraph(arguments[0].graph(), *rule, arguments);
    for (size_t i = 0; i < gradients.size(); ++i) g.set(results + i, gradients[i]);
  }
};

}  // namespace

std::vector<TensorType> Recompute::infer(const InferContext& c) const {
  c.requireInputCount(subgraph->outputs.size() + subgraph->inputs.size());
  return leadingTypes(c, subgraph->outputs.size());
}

Rewrite::Result Recompute::decompose(const Rewrite& r) const {
  return leading(r.inputs(), subgraph->outputs.size());
}

bool isCustomGradient(const Op& op) { return opAs<CustomGradient>(op) != nullptr; }

SDVariable after(const SDVariable& x, const SDVariable& earlier) {
  return addNode(After{}, {x, earlier});
}

Vars control::recompute(Graph& graph, const Vars& inputs, const Body<const Vars&>& body) {
  SubgraphTracer tracer(graph);
  const Vars parameters = parametersLike(tracer, inputs);
  const auto [subgraphs, captures] =
      tracer.finish({callUserCode(graph, [&] { return body(parameters); })}, false);
  const Vars arguments = joined({inputs, captures});
  const Vars results = inlineSubgraph(graph, *subgraphs[0], arguments);
  return addNodeOutputs(Recompute{subgraphs[0]}, joined({results, arguments}));
}

Vars control::customGradient(Graph& graph, const Vars& inputs, const Body<const Vars&>& body,
                             const GradientRule& rule) {
  const SDBase sd(graph);
  Vars results;
  {
    SubgraphTracer tracer(graph);
    const Vars parameters = parametersLike(tracer, inputs);
    const auto [subgraphs, captures] =
        tracer.finish({callUserCode(graph, [&] { return body(parameters); })}, false);
    // The rule is all of an input's gradient, even if the body reaches for it by its outer handle.
    Vars arguments = joined({inputs, captures});
    std::unordered_set<ValueId> ruled;
    for (const SDVariable& input : inputs) ruled.insert(input.id());
    for (SDVariable& argument : arguments) {
      if (ruled.contains(argument.id())) argument = sd.stopGradient(argument);
    }
    results = inlineSubgraph(graph, *subgraphs[0], arguments);
  }

  SubgraphTracer tracer(graph);
  const Vars dys = parametersLike(tracer, results);
  const Vars ys = parametersLike(tracer, results);
  const Vars xs = parametersLike(tracer, inputs);
  Vars gradients = callUserCode(graph, [&] { return rule(xs, ys, dys); });
  if (gradients.size() != inputs.size()) {
    throw ValueError("the rule gives ", gradients.size(), " gradients for ", inputs.size(),
                     " inputs");
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (gradients[i].isNull()) gradients[i] = sd.zerosLike(xs[i]);
    if (kFloatingOrComplex.contains(xs[i].dataType())) requireSameType(gradients[i], xs[i]);
    gradients[i] = requireShapeOf(gradients[i], xs[i]);
  }
  const auto [subgraphs, captures] = tracer.finish({gradients}, false);
  return addNodeOutputs(CustomGradient{subgraphs[0], std::ssize(results)},
                        joined({results, inputs, captures}));
}

void registerGradientBlockOps(OpRegistry& ops) {
  ops.add<After>();
  ops.add<CustomGradient>();
  ops.add<Recompute>();
}

}  // namespace tapeless
