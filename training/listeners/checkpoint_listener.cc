#include "tapeless/training/listeners/checkpoint_listener.h"

#include <map>
#include <system_error>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "tapeless/core/stop_token.h"
#include "tapeless/serialization/atomic_file.h"
#include "training/listeners/best_weights.h"
#include "training/session.h"

namespace tapeless {
namespace {

constexpr std::string_view kBestName = "best.tlg";

std::string checkpointName(uint64_t number) {
  return absl::StrFormat("checkpoint-%06d.tlg", number);
}

std::map<uint64_t, std::filesystem::path> checkpointsIn(const std::filesystem::path& folder) {
  std::map<uint64_t, std::filesystem::path> found;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(folder, failure)) {
    const std::string stem = entry.path().stem();
    int64_t number = 0;
    if (absl::SimpleAtoi(absl::StripPrefix(stem, "checkpoint-"), &number) &&
        entry.path().filename() == checkpointName(number)) {
      found[number] = entry.path();
    }
  }
  if (failure && failure != std::errc::no_such_file_or_directory) {
    throw FileError("cannot list '", folder.string(), "': ", failure.message());
  }
  return found;
}

}  // namespace

CheckpointListener::CheckpointListener(std::filesystem::path folder,
                                       const CheckpointOptions& options)
    : folder_(std::move(folder)), options_(options) {
  const auto [epochs, steps, seconds, kept] = options;
  if (epochs < 0 || steps < 0 || !(seconds >= 0) || kept < 0) {
    throw ValueError("CheckpointListener: no option can be negative");
  }
  if (epochs == 0 && steps == 0 && seconds == 0) {
    throw ValueError(
        "CheckpointListener: it would never save. Set everyEpochs, everySteps or everySeconds");
  }
}

std::optional<std::filesystem::path> CheckpointListener::lastCheckpoint(
    const std::filesystem::path& folder) {
  const auto found = checkpointsIn(folder);
  return found.empty() ? std::nullopt : std::optional(found.rbegin()->second);
}

void CheckpointListener::fitStart(const FitProgress& /*progress*/) {
  std::error_code failure;
  std::filesystem::create_directories(folder_, failure);
  if (failure) throw FileError("cannot make '", folder_.string(), "': ", failure.message());
  requireWritable(folder_ / kBestName);
  lastSave_ = steadySeconds();
  isDue_ = false;
  savedBestEpoch_.reset();
}

void CheckpointListener::iterationDone(const FitProgress& progress, const StepResult& step) {
  const int64_t steps = options_.everySteps;
  if ((steps > 0 && step.updated && progress.trainer.stepCount() % steps == 0) ||
      (options_.everySeconds > 0 && steadySeconds() - lastSave_ >= options_.everySeconds)) {
    isDue_ = true;
  }
}

Listener::Response CheckpointListener::epochEnd(const FitProgress& progress) {
  const int64_t epochs = options_.everyEpochs;
  if (epochs > 0 && progress.trainer.epochCount() % epochs == 0) isDue_ = true;
  return Response::Continue;
}

void CheckpointListener::saveBest(const Trainer& trainer) {
  const std::optional<BestWeights> best = findBestWeights(trainer);
  if (!best || best->epoch == savedBestEpoch_) return;
  GraphFile content = Session::of(trainer.graph()).toFile(trainer.graph(), false);
  content.weights = best->weights;
  writeGraphFile(content, folder_ / kBestName);
  savedBestEpoch_ = best->epoch;
}

void CheckpointListener::resumePoint(const FitProgress& progress) {
  const Trainer& trainer = progress.trainer;
  if (trainer.runner().isPendingElsewhere() || !std::exchange(isDue_, false)) return;
  saveBest(trainer);
  auto older = checkpointsIn(folder_);
  trainer.save(folder_ / checkpointName(older.empty() ? 1 : older.rbegin()->first + 1));
  while (options_.keepLast > 0 && std::ssize(older) >= options_.keepLast) {
    std::error_code ignored;  // A file that stays does no harm.
    const std::filesystem::path path = older.extract(older.begin()).mapped();
    if (!isWriteProtected(path)) std::filesystem::remove(path, ignored);
  }
  lastSave_ = steadySeconds();
}

}  // namespace tapeless
