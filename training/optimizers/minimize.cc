#include "training/optimizers/minimize.h"

#include <algorithm>
#include <limits>

#include "graph/weights.h"
#include "training/differentiated_loss.h"
#include "training/extremes.h"

namespace tapeless {

namespace {

/// The marked losses, as a function of one vector of all the weights.
class FlatLoss {
 public:
  FlatLoss(Graph& graph, const Feeds& feeds, const ValueIds& variables,
           const ExecutionOptions& execution)
      : graph_(graph) {
    QueryBuilder builder(graph, Mode::Training, variables);
    const DifferentiatedLoss loss(builder, markedLosses(graph), variables);
    parameters_ = loss.parameters;
    Vars results = {loss.total};
    for (const Parameter& p : parameters_) results.push_back(p.gradient);
    builder.settleStatistics({loss.total});
    for (const auto& [input, value] : std::exchange(builder.program().updates, {})) {
      statistics_.push_back(builder.sources()[input]);
      results.emplace_back(loss.total.graph(), value);
    }
    const Query query = std::move(builder).finish(results);
    query.gatherInputs(graph, feeds, inputs_);
    if (query.keyInput) query.setKey(graph.random->forNextRun(), inputs_);
    outputs_.resize(results.size());
    runner_.emplace(query.program, query.weights, std::make_shared<PlanCache>(), execution);
  }

  std::vector<double> start() const {
    std::vector<double> point;
    for (const Parameter& p : parameters_) {
      std::ranges::copy(inputs_[p.input].toVector<double>(), std::back_inserter(point));
    }
    return point;
  }

  /// After the first point, one where an op refuses its input has an infinite loss.
  double at(const std::vector<double>& x, std::vector<double>& gradient, const StopToken* stop) {
    constexpr double kTooFar = std::numeric_limits<double>::infinity();
    if (!moveTo(x)) return kTooFar;
    try {
      runner_->run(inputs_, outputs_, stop);
    } catch (const ValueError&) {
      if (!hasStarted_) throw;
      return kTooFar;
    } catch (const IndexError&) {
      if (!hasStarted_) throw;
      return kTooFar;
    }
    hasStarted_ = true;
    auto next = gradient.begin();
    for (size_t i = 1; i <= parameters_.size(); ++i) {
      next = std::ranges::copy(outputs_[i].toVector<double>(), next).out;
    }
    return outputs_[0].item();
  }

  /// Gives the graph the weights `x`, and the running statistics that go with them.
  void store(const std::vector<double>& x) {
    moveTo(x);
    if (!statistics_.empty()) runner_->run(inputs_, outputs_);
    for (const Parameter& p : parameters_) graph_.weights().assign(p.source, inputs_[p.input]);
    for (size_t i = 0; i < statistics_.size(); ++i) {
      graph_.weights().assign(statistics_[i], outputs_[1 + parameters_.size() + i]);
    }
  }

 private:
  using Parameter = DifferentiatedLoss::Parameter;

  /// False if a weight's dtype cannot hold its part.
  bool moveTo(std::span<const double> x) {
    for (const Parameter& p : parameters_) {
      const Shape& shape = p.weight.getShape();
      const NDArray wide = NDArray::fromFlat(shape, x.first(shape.size()));
      inputs_[p.input] = wide.castTo(p.weight.dataType());
      if (findOverflow(wide, inputs_[p.input])) return false;
      x = x.subspan(shape.size());
    }
    return true;
  }

  Graph& graph_;
  std::vector<Parameter> parameters_;
  ValueIds statistics_;
  std::vector<NDArray> inputs_;
  std::vector<NDArray> outputs_;  ///< The loss, the gradients and the statistics.
  std::optional<Runner> runner_;
  bool hasStarted_ = false;
};

}  // namespace

MinimizeResult minimizeLosses(Graph& graph, const Feeds& feeds, const Lbfgs& options,
                              const ValueIds& variables, const ExecutionOptions& execution,
                              const StopToken* stop) {
  requireTrainable(graph, variables);
  FlatLoss loss(graph, feeds, variables, execution);
  const Objective objective = [&](const std::vector<double>& x, std::vector<double>& gradient) {
    return loss.at(x, gradient, stop);
  };
  std::vector<double> point = loss.start();
  MinimizeResult result;
  try {
    result = minimizeWithLbfgs(objective, point, options);
  } catch (const Error&) {
    if (NDArray::vectorOf(point) != NDArray::vectorOf(loss.start())) loss.store(point);
    throw;
  }
  loss.store(point);
  return result;
}

}  // namespace tapeless
