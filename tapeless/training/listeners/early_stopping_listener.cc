#include "tapeless/training/listeners/early_stopping_listener.h"

#include <cmath>

#include "tapeless/graph/graph.h"

namespace tapeless {

EarlyStoppingListener::EarlyStoppingListener(EarlyStoppingOptions options)
    : options_(std::move(options)) {
  if (options_.patience < 1) {
    throw ValueError("EarlyStoppingListener: the patience cannot be ", options_.patience);
  }
  if (!(options_.minDelta >= 0)) {
    throw ValueError("EarlyStoppingListener: minDelta cannot be ", options_.minDelta);
  }
}

void EarlyStoppingListener::fitStart(const FitProgress& progress) {
  if (!progress.validates && options_.metric != "loss") {
    throw ValueError("EarlyStoppingListener: the metric '", options_.metric,
                     "' needs validation data");
  }
  bestEpoch_.reset();
  misses_ = 0;
  bestWeights_.clear();
}

Listener::Response EarlyStoppingListener::epochEnd(const FitProgress& progress) {
  return progress.validates ? Response::Continue : judge(progress, progress.meanLoss);
}

Listener::Response EarlyStoppingListener::validationDone(const FitProgress& progress,
                                                         const Metrics& metrics) {
  return judge(progress, metricNamed(metrics, options_.metric));
}

Listener::Response EarlyStoppingListener::judge(const FitProgress& progress, double value) {
  const bool shouldRise = options_.higherIsBetter.value_or(!isErrorMetric(options_.metric));
  const double gain = shouldRise ? value - bestValue_ : bestValue_ - value;
  const bool isBest = bestEpoch_ ? gain > options_.minDelta : !std::isnan(value);
  if (!isBest) return ++misses_ < options_.patience ? Response::Continue : Response::Stop;

  bestEpoch_ = progress.epoch;
  bestValue_ = value;
  misses_ = 0;
  bestWeights_.clear();
  const Graph& graph = progress.trainer.graph();
  for (ValueId id = 0; options_.restoreBest && id < graph.valueCount(); ++id) {
    const Value& weight = graph.value(id);
    if (weight.kind == VariableType::VARIABLE && !weight.retired) {
      bestWeights_.emplace_back(id, weight.array.dup());
    }
  }
  return Response::Continue;
}

void EarlyStoppingListener::fitEnd(const FitProgress& progress) {
  for (const auto& [id, array] : std::exchange(bestWeights_, {})) {
    SDVariable(progress.trainer.graph(), id).setArray(array);
  }
}

}  // namespace tapeless
