// Many short scans, one for each step of a `vmap`, as one scan over all of them.

#include <algorithm>
#include <numeric>

#include "graph/control/loop.h"
#include "graph/passes/passes.h"
#include "ops/building/toolkit.h"
#include "ops/shape/permute.h"

namespace tapeless {
namespace {

SDVariable withFirstAxesSwapped(const SDVariable& x) {
  std::vector<int64_t> order(x.getShape().rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[0], order[1]);
  return permuteAxes(x, order);
}

/// The body for `steps` values of each input that `varies`, and so of each result.
Program bodyForAllSteps(const Program& body, const std::vector<bool>& varies, int64_t steps) {
  Program all;
  for (size_t i = 0; i < varies.size(); ++i) {
    const Value& input = body.graph->value(body.inputs[i]);
    const Shape& shape = input.type.shape;
    all.addInput({input.type.dtype, varies[i] ? shape.prepend(steps) : shape}, input.name);
  }
  // It is written as a loop without carries, which the passes then take apart.
  Program one{.graph = body.graph, .outputs = body.outputs, .checks = body.checks};
  ValueIds given = {SDBase(*all.graph).constant(steps).id()};
  for (const bool isSliced : {true, false}) {
    for (size_t i = 0; i < varies.size(); ++i) {
      if (varies[i] != isSliced) continue;
      one.inputs.push_back(body.inputs[i]);
      given.push_back(all.inputs[i]);
    }
  }
  Loop each{.body = std::make_shared<const Program>(std::move(one)),
            .slices = std::ranges::count(varies, true)};
  all.outputs = all.graph->addNode(makeOp(std::move(each)), given);
  all.outputs.pop_back();  // The count of iterations.
  return trimLoops(moveWorkOutOfLoops(std::move(all)));
}

}  // namespace

Loop::Replacement Loop::overSteps(const StepsSite& site) const {
  const OverSteps s(site);
  if (isWhile || s.isStacked(0) || !extras.empty() || !body->checks.empty() ||
      body->graph->nesting() > 0) {
    return {};
  }
  Vars inputs = {s.input(0)};
  std::vector<bool> varies;
  for (size_t i = 0; i < body->inputs.size(); ++i) {
    varies.push_back(std::cmp_less(i, carries) || s.isStacked(i + 1));
    const SDVariable given = varies[i] ? s.stacked(i + 1) : s.input(i + 1);
    inputs.push_back(varies[i] && isSliced(i) ? withFirstAxesSwapped(given) : given);
  }
  Loop all = *this;
  all.body = std::make_shared<const Program>(bodyForAllSteps(*body, varies, site.steps));
  if (all.body->graph->nesting() > 0) return {};
  Vars results = addNodeOutputs(std::move(all), inputs);
  for (size_t i = carries; i + 1 < results.size(); ++i) {
    results[i] = withFirstAxesSwapped(results[i]);
  }
  results.back() = broadcastTo(results.back(), Sizes{site.steps}.toVariable(site.graph));
  return {idsOf(site.graph, results)};
}

}  // namespace tapeless
