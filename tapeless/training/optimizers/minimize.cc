#include "tapeless/training/optimizers/minimize.h"

#include <algorithm>

#include "tapeless/training/differentiated_loss.h"

namespace tapeless {

MinimizeResult minimizeLosses(const Graph& graph, const Feeds& feeds, const Lbfgs& options,
                              const ValueIds& variables, const ExecutionOptions& execution,
                              const StopToken* stop) {
  requireTrainable(graph, variables);
  QueryBuilder builder(graph, Mode::Training, variables);
  const DifferentiatedLoss loss(builder, markedLosses(graph), variables);
  Vars results = {loss.total};
  for (const DifferentiatedLoss::Parameter& p : loss.parameters) results.push_back(p.gradient);
  const Query query = std::move(builder).finish(results);

  std::vector<NDArray> inputs;
  query.gatherInputs(graph, feeds, inputs);
  if (query.keyInput) query.setKey(graph.random.forNextRun(), inputs);
  std::vector<double> point;
  for (const DifferentiatedLoss::Parameter& p : loss.parameters) {
    std::ranges::copy(inputs[p.input].toVector<double>(), std::back_inserter(point));
  }
  const auto moveTo = [&](std::span<const double> x) {
    for (const DifferentiatedLoss::Parameter& p : loss.parameters) {
      const Shape& shape = p.weight.getShape();
      inputs[p.input] = NDArray::fromFlat(shape, x.first(shape.size())).castTo(p.weight.dataType());
      x = x.subspan(shape.size());
    }
  };

  Runner runner(query.program, std::make_shared<PlanCache>(), execution);
  std::vector<NDArray> outputs(results.size());
  const Objective objective = [&](const std::vector<double>& x, std::vector<double>& gradient) {
    moveTo(x);
    runner.run(inputs, outputs, stop);
    auto next = gradient.begin();
    for (size_t i = 1; i < outputs.size(); ++i) {
      next = std::ranges::copy(outputs[i].toVector<double>(), next).out;
    }
    return outputs[0].item();
  };
  const MinimizeResult result = minimizeWithLbfgs(objective, point, options);
  moveTo(point);
  for (const DifferentiatedLoss::Parameter& p : loss.parameters) {
    graph.value(p.source).array.copyFrom(inputs[p.input]);
  }
  return result;
}

}  // namespace tapeless
