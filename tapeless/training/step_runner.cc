#include "tapeless/training/step_runner.h"

#include <algorithm>
#include <cmath>

#include "tapeless/kernels/parallel.h"
#include "tapeless/training/non_finite.h"

namespace tapeless {

StepRunner::Variant::Variant(ValueIds fetchedIds, TrainingStep built, const StepRunner& owner)
    : fetched(std::move(fetchedIds)),
      step(std::move(built)),
      runner(step.query.program, owner.cache_, *owner.execution_),
      inputs(step.query.sources.size()),
      outputs(step.query.program->outputs.size()) {
  for (const TrainingStep::Coefficient& coefficient : step.coefficients) {
    inputs[coefficient.input] = NDArray::scalarOf(0.0);
  }
  for (const auto& [input, key, type] : step.slots) {
    const auto known = owner.state_.slots.find(key);
    inputs[input] =
        known != owner.state_.slots.end() ? known->second : NDArray::zeros(type.shape, type.dtype);
  }
  for (const auto& [key, array] : owner.state_.slots) {
    if (key.second == TrainerState::kMissedSteps &&
        std::ranges::count(step.trained, key.first) == 0) {
      missedByFrozen.push_back(array.data<int64_t>().data());
    }
  }
}

void StepRunner::configure(const Graph& graph, const TrainingConfig& config) {
  state_.configure(graph, config);
  variants_.clear();
}

void StepRunner::distribute(Distribution distribution) {
  distribution_ = std::move(distribution);
  variants_.clear();
}

void StepRunner::requireRanksAlike() const {
  if (!distribution_.group) return;
  TrainingConfig config = state_.config;
  std::string text = message(nameOf(config.updater), " ", state_.steps, " ", state_.epochs, " ",
                             state_.position.batches, " ", state_.slots.size());
  for (const Setting& setting : settingsOf(config)) text += toString(*setting.value);
  distribution_.requireSame(text, message("the ranks' trainers '", state_.name,
                                          "' differ in their config or in how far they have come. "
                                          "Each rank must load the same checkpoint"));
}

void StepRunner::finishEpoch() {
  ++state_.epochs;
  state_.position = {};
}

StepRunner::Variant& StepRunner::variantFor(Graph& graph, const ValueIds& fetched) {
  if (revision_ != graph.revision() || losses_ != losses(graph)) {
    variants_.clear();
    revision_ = graph.revision();
    losses_ = losses(graph);
  }
  const auto known = std::ranges::find(variants_, fetched, &Variant::fetched);
  if (known != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, known);
    return variants_.front();
  }
  // Until one has applied a step, the fresh state that it holds is its own.
  variants_.remove_if([](const Variant& variant) { return !variant.hasApplied; });
  constexpr size_t kMostVariants = 4;
  if (variants_.size() == kMostVariants) variants_.pop_back();
  scheduled_ = settingsOf(state_.config);
  std::erase_if(scheduled_, [](const Setting& setting) { return setting.value->isFixed(); });
  if (distribution_.group) return addDistributedVariant(graph, fetched);
  return variants_.emplace_front(fetched, buildTrainingStep(graph, state_, losses_, fetched),
                                 *this);
}

StepRunner::Variant& StepRunner::addDistributedVariant(Graph& graph, const ValueIds& fetched) {
  requireRanksAlike();
  adoptFirstRank(graph, distribution_);
  auto exchange = std::make_unique<GradientExchange>(
      buildShardStep(graph, state_, losses_, fetched), distribution_, cache_);
  Variant& variant =
      variants_.emplace_front(fetched, buildUpdateStep(graph, state_, exchange->step()), *this);
  std::ranges::copy(exchange->sums(), variant.inputs.begin());
  variant.exchange = std::move(exchange);
  return variant;
}

RandomStream StepRunner::randomOfStep(const Graph& graph) const {
  return graph.random.forTrainer(state_.name).branch(state_.steps);
}

void StepRunner::gatherInputs(const Graph& graph, const Feeds& feeds, Variant& variant) const {
  const Query& query = variant.step.query;
  query.gatherInputs(graph, feeds, variant.inputs);
  if (query.keyInput) query.setKey(randomOfStep(graph), variant.inputs);
  for (const Setting& setting : scheduled_) requireInRange(setting, state_.steps, state_.epochs);
  for (const auto& [input, missedSteps, formula] : variant.step.coefficients) {
    variant.inputs[input].data<double>()[0] =
        formula({state_.steps, state_.epochs, static_cast<double>(state_.steps - missedSteps + 1)});
  }
}

StepRunner::Slots StepRunner::slotsOf(const Variant& variant) const {
  Slots slots;
  for (const TrainingStep::Slot& slot : variant.step.slots) {
    slots.emplace(slot.key, variant.inputs[slot.input]);
  }
  for (const ValueId variable : variant.step.trained) {
    slots.try_emplace({variable, std::string(TrainerState::kMissedSteps)},
                      NDArray::scalarOf(state_.steps));
  }
  return slots;
}

NonFiniteError StepRunner::nonFiniteError(const Graph& graph, const Variant& variant,
                                          double loss) const {
  std::string names;
  for (const ValueId id : losses_) {
    names += (names.empty() ? "" : " + ") + graph.value(id).describe();
  }
  const int threads = kernels::availableThreads(execution_->threads);
  const std::string cause = variant.exchange
                                ? variant.exchange->explainNonFinite(graph, threads)
                                : explainNonFinite(graph, variant.step.query, variant.inputs,
                                                   variant.step.gated, threads);
  const bool isGradient = std::isfinite(loss);
  return NonFiniteError(
      "step ", state_.steps + 1, " of the trainer '", state_.name, "' changed nothing: ",
      isGradient ? message("a gradient of the loss ", names, " is not finite")
                 : message("the loss ", names, " is ", std::isnan(loss) ? std::abs(loss) : loss),
      cause.empty() ? "" : message(isGradient ? ". In computing it, " : ": ", cause),
      ". Check the data, lower the learning rate, or set skipNonFinite");
}

StepResult StepRunner::step(Graph& graph, const Feeds& feeds, const ValueIds& fetched,
                            const StopToken* stop) {
  try {
    return runStep(graph, feeds, fetched, stop);
  } catch (...) {
    distribution_.abortOnError();
    throw;
  }
}

StepResult StepRunner::runStep(Graph& graph, const Feeds& feeds, const ValueIds& fetched,
                               const StopToken* stop) {
  Variant& variant = variantFor(graph, fetched);
  if (profile) profile->countRun();
  std::vector<NDArray> ofShard;
  if (variant.exchange) {
    gatherInputs(graph, {}, variant);
    ofShard =
        variant.exchange->run(graph, feeds, randomOfStep(graph), *execution_, profile.get(), stop);
    stop = nullptr;  // The other ranks will update.
  } else {
    gatherInputs(graph, feeds, variant);
  }
  variant.runner.options = *execution_;
  variant.runner.timer = profile.get();
  // Nothing may fail once the weights have changed, so what is needed then is allocated first.
  Slots slots = variant.hasApplied ? Slots() : slotsOf(variant);
  std::vector<Values::Entry> values;
  values.reserve(fetched.size());
  variant.runner.run(variant.inputs, variant.outputs, stop);

  StepResult result{variant.outputs[TrainingStep::kLoss].item(),
                    variant.outputs[TrainingStep::kIsFinite].item<bool>()};
  const std::span<NDArray> arrays =
      variant.exchange ? std::span(ofShard)
                       : std::span(variant.outputs).subspan(TrainingStep::kFirstFetched);
  for (size_t i = 0; i < arrays.size(); ++i) {
    values.push_back({{graph, fetched[i]}, std::exchange(arrays[i], {})});
  }
  result.values = Values(std::move(values));
  if (result.applied) {
    state_.slots.merge(slots);
    variant.hasApplied = true;
    ++state_.steps;
    for (int64_t* missed : variant.missedByFrozen) ++*missed;
  } else if (!state_.config.skipNonFinite) {
    throw nonFiniteError(graph, variant, result.loss);
  }
  return result;
}

}  // namespace tapeless
