#include "tapeless/training/listeners/early_stopping_listener.h"

#include <algorithm>
#include <cmath>

#include "graph/dependencies.h"
#include "training/listeners/best_weights.h"
#include "training/step_runner.h"

namespace tapeless {
namespace {

/// The state that holds the weights from before the only step of an epoch.
const char* const kEpochStart = "earlyStopping, the epoch's start";

std::map<std::string, ListenerState>& statesOf(const Trainer& trainer) {
  return trainer.runner().openFit().listeners;
}

template <class T>
std::optional<T> storedNumber(const ListenerState& state, const std::string& name) {
  const auto found = state.arrays.find(name);
  return found == state.arrays.end() ? std::nullopt : std::optional(found->second.item<T>());
}

std::map<ValueId, NDArray> copyOfWeights(const Graph& graph) {
  std::map<ValueId, NDArray> weights;
  for (const ValueId id : liveVariables(graph)) weights[id] = graph.dataOf(id).dup();
  return weights;
}

}  // namespace

std::optional<BestWeights> findBestWeights(const Trainer& trainer) {
  for (const auto& [name, state] : statesOf(trainer)) {
    if (state.bestWeights.empty()) continue;
    if (const auto epoch = storedNumber<int64_t>(state, "bestEpoch")) {
      return BestWeights{*epoch, state.bestWeights};
    }
  }
  return std::nullopt;
}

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
  recall(progress.trainer);
}

bool EarlyStoppingListener::shouldRise() const {
  return options_.higherIsBetter.value_or(!isErrorMetric(options_.metric));
}

/// Without the patience, which may change when a run is resumed.
std::string EarlyStoppingListener::stateName() const {
  return message("earlyStopping, ", options_.metric, shouldRise() ? " rising" : " falling", " by ",
                 options_.minDelta, options_.restoreBest ? ", restored" : "");
}

void EarlyStoppingListener::recall(const Trainer& trainer) {
  const ListenerState& state = statesOf(trainer)[stateName()];
  bestEpoch_ = storedNumber<int64_t>(state, "bestEpoch");
  bestValue_ = storedNumber<double>(state, "bestValue").value_or(0);
  misses_ = storedNumber<int64_t>(state, "misses").value_or(0);
}

void EarlyStoppingListener::epochStart(const FitProgress& progress) {
  if (progress.validates || !options_.restoreBest || progress.batch > 0) return;
  statesOf(progress.trainer).erase(kEpochStart);
  if (progress.batchCount.value_or(1) > 1) return;
  statesOf(progress.trainer)[kEpochStart].bestWeights = copyOfWeights(progress.trainer.graph());
}

Listener::Response EarlyStoppingListener::epochEnd(const FitProgress& progress) {
  if (progress.validates) return Response::Continue;
  const bool isMeasured = options_.restoreBest && progress.endLoss;
  return judge(progress, isMeasured ? *progress.endLoss : progress.meanLoss, progress.batch == 1);
}

Listener::Response EarlyStoppingListener::validationDone(const FitProgress& progress,
                                                         const Metrics& metrics) {
  return judge(progress, metricNamed(metrics, options_.metric), false);
}

Listener::Response EarlyStoppingListener::judge(const FitProgress& progress, double value,
                                                bool isOfStart) {
  auto& states = statesOf(progress.trainer);
  ListenerState& state = states[stateName()];
  // Two listeners that differ only in their patience share a state.
  if (storedNumber<int64_t>(state, "lastEpoch") != progress.epoch) {
    const double gain = shouldRise() ? value - bestValue_ : bestValue_ - value;
    const bool isBest = bestEpoch_ ? gain > options_.minDelta : !std::isnan(value);
    if (isBest && options_.restoreBest) {
      state.bestWeights = isOfStart && states.contains(kEpochStart)
                              ? states[kEpochStart].bestWeights
                              : copyOfWeights(progress.trainer.graph());
    }
    if (isBest) {
      state.arrays["bestEpoch"] = NDArray::scalarOf(progress.epoch);
      state.arrays["bestValue"] = NDArray::scalarOf(value);
    }
    state.arrays["misses"] =
        NDArray::scalarOf(isBest ? int64_t{0} : std::min(misses_, INT64_MAX - 1) + 1);
    state.arrays["lastEpoch"] = NDArray::scalarOf(progress.epoch);
  }
  recall(progress.trainer);
  return hasStopped(progress) ? Response::Stop : Response::Continue;
}

void EarlyStoppingListener::fitEnd(const FitProgress& progress) {
  for (const auto& [id, array] : statesOf(progress.trainer)[stateName()].bestWeights) {
    SDVariable(progress.trainer.graph(), id).setArray(array);
  }
}

}  // namespace tapeless
