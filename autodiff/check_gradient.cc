#include "tapeless/autodiff/check_gradient.h"

#include <algorithm>
#include <cmath>

#include "autodiff/reverse.h"
#include "graph/scheduler/runner.h"
#include "ops/building/toolkit.h"
#include "ops/queries/query.h"

namespace tapeless {
namespace {

void requireDouble(const SDVariable& x) {
  if (x.dataType() == DataType::DOUBLE) return;
  throw TypeError("checkGradient: ", x, " must be float64, in which differences are accurate");
}

NDArray randomWeights(const Shape& shape, uint64_t seed) {
  NDArray weights = NDArray::uninitialized(shape, DataType::DOUBLE);
  uint64_t position = 0;
  for (double& weight : weights.data<double>()) {
    weight = 0.5 + RandomStream(seed).uniform(position++);
  }
  return weights;
}

}  // namespace

void checkGradient(const SDVariable& y, const Vars& xs, const GradientCheck& options) {
  const Graph& graph = y.graph();
  requireDouble(y);
  QueryBuilder builder(graph, Mode::Training);
  builder.keepConstants();
  Vars copies;
  for (const ValueId id : idsOf(graph, xs)) {
    const SDVariable x(y.graph(), id);
    requireDouble(x);
    if (x.variableType() == VariableType::ARRAY || std::ranges::count(builder.sources(), id) > 0) {
      throw ValueError("checkGradient: ", x,
                       " must be a variable, constant or placeholder, given once");
    }
    copies.push_back(builder.addInput(graph.type(id), id));
  }
  const SDVariable result = builder.copy({y.id()})[0];
  const SDVariable weightsInput = builder.addInput(graph.type(y.id()));
  const Vars gradients = vectorJacobianProduct({result}, {weightsInput}, copies);
  Vars outputs = gradients;
  outputs.insert(outputs.end(), copies.begin(), copies.end());  // So that all of them are read.
  outputs.push_back(result);
  const Query backward = std::move(builder).finish(outputs);
  const Program& both = *backward.program;
  const auto forward = std::make_shared<const Program>(
      Program{.graph = both.graph, .inputs = both.inputs, .outputs = {result.id()}});

  std::vector<NDArray> inputs;
  backward.gatherInputs(graph, options.feeds, inputs);
  if (backward.keyInput) backward.setKey(RandomStream(options.seed), inputs);
  for (size_t i = 0; i < xs.size(); ++i) inputs[i] = inputs[i].dup();
  const auto cache = std::make_shared<PlanCache>();
  Runner runner(forward, {}, cache, {});
  const auto evaluate = [&] {
    NDArray value;
    runner.run(inputs, {&value, 1});
    return value;
  };
  const NDArray weights = inputs.back() = randomWeights(evaluate().shape(), options.seed);
  std::vector<NDArray> analytic(outputs.size());
  Runner(backward.program, {}, cache, {}).run(inputs, analytic);

  for (size_t i = 0; i < xs.size(); ++i) {
    if (analytic[i].shape() != inputs[i].shape()) {
      throw ShapeError("checkGradient: the gradient of ", xs[i], " has the shape ",
                       analytic[i].shape());
    }
    const std::span<double> x = inputs[i].data<double>();
    for (size_t j = 0; j < x.size(); ++j) {
      const double centre = x[j];
      const double step = options.step * std::max(1.0, std::abs(centre));
      x[j] = centre + step;
      const NDArray above = evaluate();
      x[j] = centre - step;
      const NDArray below = evaluate();
      x[j] = centre;
      if (above.shape() != weights.shape() || below.shape() != weights.shape()) {
        throw ShapeError("checkGradient: the shape of ", y, " changes with element ", j, " of ",
                         xs[i]);
      }
      double numeric = 0;
      for (int64_t k = 0; k < weights.size(); ++k) {
        const double high = above.data<double>()[k];
        const double low = below.data<double>()[k];
        if (high != low) numeric += weights.data<double>()[k] * (high - low) / (2 * step);
      }
      const double given = analytic[i].data<double>()[j];
      const double allowed =
          options.absoluteTolerance + options.relativeTolerance * std::abs(numeric);
      if (std::abs(given - numeric) <= allowed && std::isfinite(numeric)) continue;
      throw ValueError("checkGradient: the gradient of ", y, " at element ", j, " of ", xs[i],
                       " is ", given, ", but central differences give ", numeric);
    }
  }
}

}  // namespace tapeless
