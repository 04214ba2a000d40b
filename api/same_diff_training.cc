// The calls of SameDiff that train and evaluate.

#include <utility>

#include "tapeless/api/same_diff.h"
#include "tapeless/ops/primitive.h"
#include "training/optimizers/minimize.h"
#include "training/session.h"

namespace tapeless {
namespace {

constexpr std::string_view kDefaultTrainer = "default";

}  // namespace

void SameDiff::setTrainingConfig(const TrainingConfig& config) const {
  trainer(kDefaultTrainer, config);
}

Trainer SameDiff::trainer(Name name, const TrainingConfig& config) const {
  Session& session = Session::of(graph());
  if (const auto known = session.trainers.find(name.text); known != session.trainers.end()) {
    known->second->configure(graph(), config);
    return {graph(), known->second};
  }
  TrainerState state{std::string(name.text)};
  state.configure(graph(), config);
  return {graph(), session.addTrainer(std::move(state))};
}

Trainer SameDiff::trainer(Name name) const {
  const Session& session = Session::of(graph());
  const auto known = session.trainers.find(name.text);
  if (known != session.trainers.end()) return {graph(), known->second};
  throw ValueError(
      "there is no trainer named '", name.text, "'. ",
      name.text == kDefaultTrainer ? "Call setTrainingConfig first" : "Give it a config");
}

History SameDiff::fit(DataSetIterator& data, int64_t epochs, const FitOptions& options) const {
  FitOptions all = options;
  all.listeners = getListeners();
  all.listeners.insert(all.listeners.end(), options.listeners.begin(), options.listeners.end());
  return tapeless::fit(trainer(kDefaultTrainer), data, epochs, all);
}

History SameDiff::fit(DataSetIterator&& data, int64_t epochs, const FitOptions& options) const {
  return fit(data, epochs, options);
}

void SameDiff::setListeners(const Listeners& listeners) const {
  requireListeners(listeners);
  Session::of(graph()).listeners = listeners;
}

void SameDiff::addListeners(const Listeners& listeners) const {
  Listeners all = getListeners();
  all.insert(all.end(), listeners.begin(), listeners.end());
  setListeners(all);
}

Listeners SameDiff::getListeners() const { return Session::of(graph()).listeners; }

Metrics SameDiff::evaluate(DataSetIterator& data, const EvaluationTargets& targets) const {
  return tapeless::evaluate(graph(), data, targets,
                            targets.empty() ? markedLosses(graph()) : ValueIds(), nullptr);
}

Metrics SameDiff::evaluate(DataSetIterator&& data, const EvaluationTargets& targets) const {
  return evaluate(data, targets);
}

Values SameDiff::predict(DataSetIterator& data, const Names& outputs) const {
  return tapeless::predict(graph(), data, outputs.resolve(graph()));
}

Values SameDiff::predict(DataSetIterator&& data, const Names& outputs) const {
  return predict(data, outputs);
}

void SameDiff::distribute(std::shared_ptr<ProcessGroup> group,
                          const DistributeOptions& options) const {
  const Distribution distribution{std::move(group), options};
  if (distribution.group) adoptFirstRank(graph(), distribution);
  Session& session = Session::of(graph());
  session.distribution = distribution;
  for (const auto& [name, runner] : session.trainers) runner->distribute(distribution);
}

MinimizeResult SameDiff::minimize(const Feeds& feeds, const Lbfgs& options, const Names& variables,
                                  const std::optional<StopToken>& stop) const {
  try {
    return minimizeLosses(graph(), feeds, options,
                          variables.resolveOptional(graph(), "`variables`"),
                          *Session::of(graph()).execution, stop ? &*stop : nullptr);
  } catch (Error& error) {
    error.addContext("minimize");
    throw;
  }
}

}  // namespace tapeless
