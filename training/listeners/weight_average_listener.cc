#include "tapeless/training/listeners/weight_average_listener.h"

#include <algorithm>

#include "core/float_mode.h"
#include "graph/dependencies.h"
#include "graph/weights.h"
#include "training/step_runner.h"

namespace tapeless {
namespace {

template <class T>
void moveTowards(const NDArray& average, const NDArray& weight, double decay) {
  const std::span<T> values = average.data<T>();
  // An infinite weight, as in a mask, stays as it is.
  std::ranges::transform(values, weight.data<const T>(), values.begin(),
                         [gain = static_cast<T>(1 - decay)](T old, T now) {
                           return old == now ? old : old + gain * (now - old);
                         });
}

/// The variables that the trainer may change, with its layers' running statistics.
ValueIds followedBy(const Trainer& trainer) {
  const Graph& graph = trainer.graph();
  ValueIds ids = trainer.runner().state().variables;
  if (ids.empty()) {
    ids = liveVariables(graph);
  } else {
    std::ranges::copy(runningStatistics(graph), std::back_inserter(ids));
  }
  std::erase_if(ids, [&](ValueId id) {
    return graph.value(id).kind != VariableType::VARIABLE || !graph.isNamed(id);
  });
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

}  // namespace

WeightAverageListener::WeightAverageListener(double decay) : decay_(decay) {
  if (!(decay >= 0 && decay < 1)) {
    throw ValueError("WeightAverageListener: the decay must lie in [0, 1), not be ", decay);
  }
}

NamedArrays WeightAverageListener::averages() const {
  NamedArrays copies;
  for (const auto& [name, average] : averages_) copies[name] = average.dup();
  return copies;
}

std::map<std::string, NDArray>& WeightAverageListener::stateIn(const Trainer& trainer) const {
  return trainer.listenerState(message("weightAverage, ", decay_));
}

void WeightAverageListener::fitStart(const FitProgress& progress) {
  std::map<std::string, NDArray>& state = stateIn(progress.trainer);
  if (state.empty()) state.insert(averages_.begin(), averages_.end());
  averages_ = NamedArrays(state.begin(), state.end());
  followed_ = followedBy(progress.trainer);
}

void WeightAverageListener::iterationDone(const FitProgress& progress, const StepResult& step) {
  if (!step.updated) return;
  const StandardFloatMode mode;
  const Graph& graph = progress.trainer.graph();
  for (const ValueId id : followed_) {
    NDArray weight = graph.dataOf(id);
    if (isHalfWidth(weight.dataType())) {
      const auto master = graph.weights().masters().find(id);
      weight = master != graph.weights().masters().end() ? master->second
                                                         : weight.castTo(DataType::FLOAT);
    }
    const std::string& name = *graph.value(id).name;
    NDArray& average = averages_[name];
    if (average.shape() != weight.shape() || average.dataType() != weight.dataType()) {
      stateIn(progress.trainer)[name] = average = weight.dup();
    } else if (weight.dataType() == DataType::FLOAT) {
      moveTowards<float>(average, weight, decay_);
    } else {
      moveTowards<double>(average, weight, decay_);
    }
  }
}

}  // namespace tapeless
