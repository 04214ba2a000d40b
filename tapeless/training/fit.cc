#include "tapeless/training/fit.h"

#include <algorithm>
#include <limits>

#include "tapeless/training/listeners/progress_listener.h"
#include "tapeless/training/step_runner.h"

namespace tapeless {
namespace {

bool showsProgress(const std::shared_ptr<Listener>& listener) {
  return dynamic_cast<const ProgressListener*>(listener.get()) != nullptr;
}

class FitLoop {
 public:
  FitLoop(const Trainer& trainer, DataSetIterator& data, int64_t epochs, const FitOptions& options)
      : trainer_(trainer),
        data_(data),
        options_(options),
        ranks_(trainer.runner().distribution()),
        stop_(options.stop ? &*options.stop : nullptr),
        listeners_(options.listeners),
        progress_{.trainer = trainer,
                  .epoch = trainer.epochCount(),
                  .validates = options.validation != nullptr} {
    progress_.endEpoch =
        progress_.epoch + std::min(epochs, std::numeric_limits<int64_t>::max() - progress_.epoch);
    if (options.showProgress && std::ranges::none_of(listeners_, showsProgress)) {
      listeners_.insert(listeners_.begin(), std::make_shared<ProgressListener>());
    }
    for (const auto& listener : listeners_) {
      for (const ValueId id : listener->requiredVariables().resolve(trainer.graph())) {
        if (std::ranges::count(fetched_, id) == 0) fetched_.push_back(id);
      }
    }
    if (ranks_.rank() > 0) {
      std::erase_if(listeners_, [](const auto& listener) { return listener->writesOutput(); });
    }
    // A misspelt name should not cost an epoch.
    for (const EvaluationTarget& target : options.evaluations) {
      Names{target.labels, target.predictions, target.mask.value_or(target.labels)}.resolve(
          trainer.graph());
    }
  }

  History run() && {
    try {
      trainer_.runner().requireRanksAlike();
      notePosition();
      for (const auto& listener : listeners_) listener->fitStart(progress_);
      while (trainer_.epochCount() < progress_.endEpoch && !history_.stoppedEarly) {
        runEpoch();
        if (progress_.validates && trainer_.epochCount() % options_.validationFrequency == 0) {
          validate();
        }
        history_.stoppedEarly = ranks_.any(history_.stoppedEarly);
      }
    } catch (...) {
      reportFailure();
      ranks_.abortOnError();
      throw;
    }
    for (const auto& listener : listeners_) listener->fitEnd(progress_);
    return std::move(history_);
  }

 private:
  void notePosition() {
    const EpochPosition& position = trainer_.runner().position();
    progress_.batch = position.batches;
    progress_.meanLoss = position.applied == 0
                             ? std::numeric_limits<double>::quiet_NaN()
                             : position.lossSum / static_cast<double>(position.applied);
  }

  void heed(Listener::Response response) {
    history_.stoppedEarly |= response == Listener::Response::Stop;
  }

  void runEpoch() {
    progress_.epoch = trainer_.epochCount();
    notePosition();
    data_.reset(progress_.epoch);
    if (progress_.batch > 0) data_.skip(progress_.batch);
    progress_.batchCount = data_.batchCount();
    for (const auto& listener : listeners_) listener->epochStart(progress_);
    bool hasEnded = false;
    while (const std::optional<Feeds> batch = nextBatch(hasEnded)) runStep(*batch);
    if (progress_.batch == 0) {
      throw ValueError("fit: the data set gave no batch in epoch ", progress_.epoch + 1,
                       ". Does its reset start again?");
    }
    history_.epochLosses.push_back(progress_.meanLoss);
    trainer_.finishEpoch();
    for (const auto& listener : listeners_) heed(listener->epochEnd(progress_));
  }

  /// A rank whose own batches have ended takes part in the steps of the others.
  std::optional<Feeds> nextBatch(bool& hasEnded) {
    std::optional<Feeds> batch = hasEnded ? std::nullopt : data_.next();
    hasEnded = !batch;
    if (!ranks_.options.splitBatches && ranks_.any(!hasEnded) && hasEnded) return noExamples();
    return batch;
  }

  void runStep(const Feeds& batch) {
    for (const auto& listener : listeners_) listener->iterationStart(progress_, batch);
    const StepResult step = trainer_.runner().step(trainer_.graph(), batch, fetched_, stop_);
    EpochPosition& position = trainer_.runner().position();
    ++position.batches;
    if (step.applied) {
      history_.stepLosses.push_back(step.loss);
      position.lossSum += step.loss;
      ++position.applied;
    }
    notePosition();
    for (const auto& listener : listeners_) listener->iterationDone(progress_, step);
  }

  void validate() {
    for (const EvaluationTarget& target : options_.evaluations) target.evaluation.get().reset();
    Graph& graph = trainer_.graph();
    const Metrics metrics = evaluate(graph, *options_.validation, options_.evaluations,
                                     trainer_.runner().losses(graph), stop_);
    history_.validations.push_back({progress_.epoch, metrics});
    for (const auto& listener : listeners_) heed(listener->validationDone(progress_, metrics));
  }

  void reportFailure() const {
    for (const auto& listener : listeners_) {
      try {
        listener->fitFailed(progress_);
      } catch (const std::exception&) {
        continue;  // The first error is the one to report.
      }
    }
  }

  const Trainer& trainer_;
  DataSetIterator& data_;
  const FitOptions& options_;
  Distribution ranks_;
  const StopToken* stop_;
  Listeners listeners_;
  ValueIds fetched_;
  FitProgress progress_;
  History history_;
};

}  // namespace

void requireListeners(const Listeners& listeners) {
  if (std::ranges::count(listeners, nullptr) > 0) throw ValueError("a listener is null");
}

std::vector<double> History::validation(const std::string& metric) const {
  std::vector<double> values;
  for (const Validation& entry : validations) values.push_back(metricNamed(entry.metrics, metric));
  return values;
}

History fit(const Trainer& trainer, DataSetIterator& data, int64_t epochs,
            const FitOptions& options) {
  if (epochs < 0) throw ValueError("fit: the number of epochs cannot be ", epochs);
  if (options.validationFrequency < 1) {
    throw ValueError("fit: the validation frequency cannot be ", options.validationFrequency);
  }
  if (options.validation == nullptr && !options.evaluations.empty()) {
    throw ValueError("fit: there are evaluations, but no validation data for them");
  }
  requireListeners(options.listeners);
  return FitLoop(trainer, data, epochs, options).run();
}

}  // namespace tapeless
