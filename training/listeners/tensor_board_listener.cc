#include "tapeless/training/listeners/tensor_board_listener.h"

#include <numeric>

#include "serialization/event_file.h"
#include "tapeless/core/stop_token.h"
#include "training/step_runner.h"

namespace tapeless {

TensorBoardListener::TensorBoardListener(std::filesystem::path folder, TensorBoardOptions options)
    : folder_(std::move(folder)), options_(std::move(options)) {
  if (options_.everySteps < 1) {
    throw ValueError("TensorBoardListener: everySteps cannot be ", options_.everySteps);
  }
}

void TensorBoardListener::fitStart(const FitProgress& progress) {
  file_ = std::make_shared<EventFile>(folder_, progress.trainer.stepCount() + 1);
}

void TensorBoardListener::iterationDone(const FitProgress& progress, const StepResult& step) {
  const int64_t number = progress.trainer.stepCount();
  if (!step.updated || number % options_.everySteps != 0) return;
  Metrics scalars = {
      {"train/loss", step.loss},
      {"train/learning_rate", progress.trainer.runner().state().rateOf(std::nullopt, number - 1)}};
  for (const VarRef& variable : options_.variables) {
    if (step.values.empty()) break;  // This rank had no examples.
    const std::vector<double> values = step.values.at(variable).toVector<double>();
    scalars["variables/" + variable.name()] =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  }
  file_->addScalars(number, scalars);
  if (steadySeconds() - lastFlush_ < 1) return;
  file_->flush();
  lastFlush_ = steadySeconds();
}

Listener::Response TensorBoardListener::epochEnd(const FitProgress& progress) {
  file_->addScalars(progress.trainer.stepCount(), {{"train/epoch_loss", progress.meanLoss}});
  file_->flush();
  return Response::Continue;
}

Listener::Response TensorBoardListener::validationDone(const FitProgress& progress,
                                                       const Metrics& metrics) {
  Metrics scalars;
  for (const auto& [name, value] : metrics) scalars["validation/" + name] = value;
  file_->addScalars(progress.trainer.stepCount(), scalars);
  file_->flush();
  return Response::Continue;
}

void TensorBoardListener::fitFailed(const FitProgress& /*progress*/) {
  if (file_) file_->flush();
}

}  // namespace tapeless
