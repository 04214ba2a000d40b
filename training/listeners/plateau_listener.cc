#include "tapeless/training/listeners/plateau_listener.h"

#include <algorithm>
#include <cmath>

namespace tapeless {

PlateauListener::PlateauListener(PlateauOptions options) : options_(std::move(options)) {
  const auto require = [](bool holds, std::string_view name, double value) {
    if (!holds) throw ValueError("PlateauListener: ", name, " cannot be ", value);
  };
  require(options_.patience >= 1, "the patience", static_cast<double>(options_.patience));
  require(options_.minDelta >= 0, "minDelta", options_.minDelta);
  require(options_.factor > 0 && options_.factor < 1, "the factor", options_.factor);
  require(options_.minRate >= 0, "minRate", options_.minRate);
}

bool PlateauListener::shouldRise() const {
  return options_.higherIsBetter.value_or(!isErrorMetric(options_.metric));
}

std::map<std::string, NDArray>& PlateauListener::stateIn(const Trainer& trainer) const {
  return trainer.listenerState(
      message("plateau, ", options_.metric, shouldRise() ? " rising" : " falling"));
}

void PlateauListener::fitStart(const FitProgress& progress) {
  if (!progress.validates && options_.metric != "loss") {
    throw ValueError("PlateauListener: the metric '", options_.metric, "' needs validation data");
  }
  stateIn(progress.trainer).try_emplace("misses", NDArray::scalarOf(int64_t{0}));
}

Listener::Response PlateauListener::epochEnd(const FitProgress& progress) {
  if (!progress.validates) judge(progress.trainer, progress.meanLoss);
  return Response::Continue;
}

Listener::Response PlateauListener::validationDone(const FitProgress& progress,
                                                   const Metrics& metrics) {
  judge(progress.trainer, metricNamed(metrics, options_.metric));
  return Response::Continue;
}

void PlateauListener::judge(const Trainer& trainer, double value) const {
  std::map<std::string, NDArray>& state = stateIn(trainer);
  const double score = shouldRise() ? value : -value;
  const auto best = state.find("best");
  const bool isBest =
      best == state.end() ? !std::isnan(score) : score - best->second.item() > options_.minDelta;
  if (isBest) state["best"] = NDArray::scalarOf(score);
  int64_t misses =
      isBest ? 0 : std::min(state["misses"].item<int64_t>(), options_.patience - 1) + 1;
  if (misses == options_.patience) {
    const double rate = trainer.learningRate();
    trainer.scaleLearningRates(
        std::clamp(rate > 0 ? options_.minRate / rate : 0, options_.factor, 1.0));
    misses = 0;
  }
  state["misses"] = NDArray::scalarOf(misses);
}

}  // namespace tapeless
