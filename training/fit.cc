#include "tapeless/training/fit.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <limits>

#include "tapeless/training/listeners/progress_listener.h"
#include "training/step_runner.h"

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
      start();
      while (trainer_.epochCount() < progress_.endEpoch && !history_.stoppedEarly) {
        runEpoch();
        concludeEpoch();
      }
    } catch (...) {
      reportFailure();
      ranks_.abortOnError();
      throw;
    }
    for (const auto& listener : listeners_) listener->fitEnd(progress_);
    open_ = {};
    return std::move(history_);
  }

 private:
  /// Takes up what a call that did not return has left, unless that was about other data.
  void start() {
    notePosition();
    const bool isKnown = !open_.listeners.empty() && open_.judgedData != DataTrail::kUnknown;
    const int64_t digest = isKnown ? digestOfJudgedData() : DataTrail::kUnknown;
    if (holdsOnFirstRank(isKnown && digest != open_.judgedData)) open_ = {};
    for (const auto& listener : listeners_) listener->fitStart(progress_);
    if (!open_.listeners.empty()) open_.judgedData = isKnown ? digest : digestOfJudgedData();
    for (const auto& listener : listeners_) {
      history_.stoppedEarly |= listener->hasStopped(progress_);
    }
    history_.stoppedEarly = ranks_.any(history_.stoppedEarly);

    open_.isValidationDue &= progress_.validates && trainer_.epochCount() > 0;
    if (!open_.isValidationDue) return;
    progress_.epoch = trainer_.epochCount() - 1;
    concludeEpoch();
  }

  int64_t digestOfJudgedData() const {
    const std::optional<Feeds> first =
        DataPass(progress_.validates ? *options_.validation : data_, 0).next();
    return digestOf(first.value_or(Feeds()), progress_.validates ? 1 : 0);
  }

  /// Checkpoints are written by rank 0, and so describe its data.
  bool holdsOnFirstRank(bool holds) const { return ranks_.any(holds && ranks_.rank() == 0); }

  /// Every listener hears of what has happened even if one throws, so that their states agree.
  template <class Tell>
  void tellAll(const Tell& tell) {
    std::exception_ptr failure;
    for (const auto& listener : listeners_) {
      try {
        tell(*listener);
      } catch (const std::exception&) {
        if (!failure) failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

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
    DataPass pass(data_, progress_.epoch, DataPass::Kind::WithTrail);
    EpochPosition& position = trainer_.runner().position();
    if (position.batches > 0 && holdsOnFirstRank(!pass.resume(position.batches, position.data))) {
      position = {};
      pass.restart();
    }
    notePosition();
    progress_.batchCount = data_.batchCount();
    for (const auto& listener : listeners_) listener->epochStart(progress_);
    bool hasEnded = false;
    while (const std::optional<Feeds> batch = nextBatch(pass, hasEnded)) {
      runStep(*batch, pass.trail());
    }
    if (progress_.batch == 0) {
      throw ValueError("fit: the data set gave no batch in epoch ", progress_.epoch + 1,
                       ". Does its reset start again?");
    }
    trainer_.runner().reconcileRanks(trainer_.graph());
    notePosition();
    progress_.endLoss = endLoss();
    history_.epochLosses.push_back(progress_.meanLoss);
    trainer_.finishEpoch();
    open_.isValidationDue =
        progress_.validates && trainer_.epochCount() % options_.validationFrequency == 0;
    tellAll([&](Listener& listener) { heed(listener.epochEnd(progress_)); });
    progress_.endLoss.reset();
  }

  std::optional<double> endLoss() const {
    if (progress_.validates || progress_.batch == 1 ||
        !ranks_.any(std::ranges::any_of(listeners_, &Listener::needsEndLoss))) {
      return std::nullopt;
    }
    Graph& graph = trainer_.graph();
    const double loss =
        evaluate(graph, data_, {}, trainer_.runner().losses(graph), stop_).at("loss");
    // Batches that were skipped would spoil it in every epoch.
    const bool hasSkipped = trainer_.runner().position().applied < progress_.batch;
    return hasSkipped && !std::isfinite(loss) ? std::nullopt : std::optional(loss);
  }

  void concludeEpoch() {
    if (open_.isValidationDue) validate();
    history_.stoppedEarly = ranks_.any(history_.stoppedEarly);
    for (const auto& listener : listeners_) listener->resumePoint(progress_);
  }

  /// A rank whose own batches have ended takes part in the steps of the others.
  std::optional<Feeds> nextBatch(DataPass& pass, bool& hasEnded) {
    std::optional<Feeds> batch = hasEnded ? std::nullopt : pass.next();
    hasEnded = !batch;
    if (!ranks_.options.splitBatches && ranks_.any(!hasEnded) && hasEnded) return noExamples();
    return batch;
  }

  void runStep(const Feeds& batch, const DataTrail& trail) {
    for (const auto& listener : listeners_) listener->iterationStart(progress_, batch);
    const StepResult step = trainer_.runner().step(trainer_.graph(), batch, fetched_, stop_);
    EpochPosition& position = trainer_.runner().position();
    ++position.batches;
    position.data = trail;
    if (step.applied) {
      history_.stepLosses.push_back(step.loss);
      position.lossSum += step.loss;
      ++position.applied;
    }
    notePosition();
    tellAll([&](Listener& listener) { listener.iterationDone(progress_, step); });
    for (const auto& listener : listeners_) listener->resumePoint(progress_);
  }

  void validate() {
    for (const EvaluationTarget& target : options_.evaluations) target.evaluation.get().reset();
    Graph& graph = trainer_.graph();
    const Metrics metrics = evaluate(graph, *options_.validation, options_.evaluations,
                                     trainer_.runner().losses(graph), stop_);
    history_.validations.push_back({progress_.epoch, metrics});
    open_.isValidationDue = false;
    tellAll([&](Listener& listener) { heed(listener.validationDone(progress_, metrics)); });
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
  OpenFit& open_ = trainer_.runner().openFit();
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
