#include "tapeless/training/trainer.h"

#include "training/session.h"
#include "training/step_runner.h"

namespace tapeless {

Trainer::Trainer(Graph& graph, std::shared_ptr<StepRunner> runner)
    : graph_(graph.shared_from_this()), runner_(std::move(runner)) {}

StepResult Trainer::step(const Feeds& feeds, const Names& fetch) const {
  return runner_->step(*graph_, feeds, fetch.resolve(*graph_), nullptr);
}

StepResult Trainer::step(const Feeds& feeds, const Names& fetch, const StopToken& stop) const {
  return runner_->step(*graph_, feeds, fetch.resolve(*graph_), &stop);
}

const std::string& Trainer::name() const { return runner_->state().name; }
int64_t Trainer::stepCount() const { return runner_->state().steps; }
int64_t Trainer::epochCount() const { return runner_->state().epochs; }
void Trainer::finishEpoch() const { runner_->finishEpoch(); }

double Trainer::learningRate() const { return runner_->state().rateOf(std::nullopt, stepCount()); }
void Trainer::setLearningRate(const Schedule& rate) const { runner_->setLearningRate(rate); }
void Trainer::scaleLearningRates(double factor) const { runner_->scaleLearningRates(factor); }

std::map<std::string, NDArray>& Trainer::listenerState(const std::string& name) const {
  requireValidName(name);
  return runner_->openFit().listeners[name].arrays;
}

void Trainer::setProfile(std::shared_ptr<Profile> profile) const {
  runner_->profile = std::move(profile);
}

void Trainer::save(const std::filesystem::path& path) const {
  writeGraphFile(Session::of(*graph_).toFile(*graph_, true), path);
}

}  // namespace tapeless
