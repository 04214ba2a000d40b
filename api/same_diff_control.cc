// The calls of SameDiff that build control flow and derivatives.

#include "autodiff/derivatives.h"
#include "autodiff/reverse.h"
#include "tapeless/api/same_diff.h"

namespace tapeless {
namespace {

Vars resolved(Graph& graph, const Names& names) { return variablesOf(graph, names.resolve(graph)); }

}  // namespace

Vars SameDiff::buildIfCond(const SDVariable& condition, const Body<>& ifTrue,
                           const Body<>& ifFalse) const {
  return BuilderCall(graph(), "ifCond", {}, {condition}).run([&] {
    return control::ifCond(condition, ifTrue, ifFalse);
  });
}

Vars SameDiff::whileLoop(const Vars& start, const Body<const Vars&>& condition,
                         const Body<const Vars&>& body) const {
  return BuilderCall(graph(), "whileLoop", {}, {start}).run([&] {
    return control::whileLoop(graph(), start, condition, body);
  });
}

ScanResult SameDiff::scan(const Vars& start, const Vars& inputs, const ScanBody& body,
                          const ScanOptions& options) const {
  const Vars all = BuilderCall(graph(), "scan", {}, {start, inputs}).run([&] {
    ScanResult result = control::scan(graph(), start, inputs, body, options);
    result.carry.insert(result.carry.end(), result.outputs.begin(), result.outputs.end());
    return result.carry;
  });
  const auto stacks = all.begin() + std::ssize(start);
  return {{all.begin(), stacks}, {stacks, all.end()}};
}

Vars SameDiff::vmap(const Vars& inputs, const Body<const Vars&>& body) const {
  return BuilderCall(graph(), "vmap", {}, {inputs}).run([&] {
    const auto step = [&](const Vars& /*carry*/, const Vars& item) {
      return ScanResult{.outputs = body(item)};
    };
    return control::scan(graph(), {}, inputs, step).outputs;
  });
}

Vars SameDiff::gradients(const VarRef& y, const Names& xs) const {
  const SDVariable result = getVariable(y);
  const Vars inputs = resolved(graph(), xs);
  return BuilderCall(graph(), "gradients", {}, {result, inputs}).run([&] {
    return gradientsOfSum({result}, inputs);
  });
}

Vars SameDiff::jvp(const Names& ys, const Names& xs, const Names& tangents) const {
  const Vars results = resolved(graph(), ys);
  const Vars inputs = resolved(graph(), xs);
  return BuilderCall(graph(), "jvp", {}, {results, inputs}).run([&] {
    return jacobianVectorProduct(results, inputs, resolved(graph(), tangents));
  });
}

Vars SameDiff::vjp(const Names& ys, const Names& xs, const Names& cotangents) const {
  const Vars results = resolved(graph(), ys);
  const Vars inputs = resolved(graph(), xs);
  return BuilderCall(graph(), "vjp", {}, {results, inputs}).run([&] {
    const Vars weights = fittedTo(results, resolved(graph(), cotangents), "cotangents", "results");
    return vectorJacobianProduct(results, weights, inputs);
  });
}

SDVariable SameDiff::jacobian(const VarRef& y, const VarRef& x) const {
  const Vars both = resolved(graph(), {y, x});
  return BuilderCall(graph(), "jacobian", {}, {both}).run([&] {
    return jacobianOf(both[0], both[1]);
  });
}

SDVariable SameDiff::hessian(const VarRef& y, const VarRef& x) const {
  const Vars both = resolved(graph(), {y, x});
  return BuilderCall(graph(), "hessian", {}, {both}).run([&] {
    const SDVariable first = both[0].getShape().isScalar() ? gradientsOfSum({both[0]}, {both[1]})[0]
                                                           : jacobianOf(both[0], both[1]);
    return jacobianOf(first, both[1]);
  });
}

Vars SameDiff::recompute(const Vars& inputs, const Body<const Vars&>& body) const {
  return BuilderCall(graph(), "recompute", {}, {inputs}).run([&] {
    return control::recompute(graph(), inputs, body);
  });
}

Vars SameDiff::customGradient(const Vars& inputs, const Body<const Vars&>& body,
                              const GradientRule& rule) const {
  return BuilderCall(graph(), "customGradient", {}, {inputs}).run([&] {
    return control::customGradient(graph(), inputs, body, rule);
  });
}

}  // namespace tapeless
