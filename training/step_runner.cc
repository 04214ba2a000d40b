#include "training/step_runner.h"

#include <algorithm>
#include <cmath>

#include "graph/weights.h"
#include "kernels/parallel.h"
#include "training/non_finite.h"

namespace tapeless {

namespace {

uint64_t writesTo(const Graph& graph, const ValueIds& variables) {
  uint64_t writes = 0;
  for (const ValueId id : variables) writes += graph.weights().writes(id);
  return writes;
}

}  // namespace

StepRunner::Execution::Execution(TrainingStep built, const StepRunner& owner)
    : step(std::move(built)),
      runner(step.query.program, step.query.weights, owner.cache_, *owner.execution_),
      inputs(step.query.sources.size()),
      outputs(step.query.program->outputs.size()) {
  for (const TrainingStep::Coefficient& coefficient : step.coefficients) {
    inputs[coefficient.input] = NDArray::scalarOf(0.0);
  }
}

StepRunner::Variant::Variant(ValueIds fetchedIds, TrainingStep built,
                             std::unique_ptr<GradientExchange> ranks, const StepRunner& owner)
    : fetched(std::move(fetchedIds)), exchange(std::move(ranks)), quick(std::move(built), owner) {
  for (const auto& [input, key, type] : quick.step.slots) {
    const auto known = owner.state_.slots.find(key);
    slots[key] =
        known != owner.state_.slots.end() ? known->second : NDArray::zeros(type.shape, type.dtype);
  }
  for (const auto& [key, array] : owner.state_.slots) {
    if (key.second == TrainerState::kMissedSteps &&
        std::ranges::count(quick.step.trained, key.first) == 0) {
      missedByFrozen.push_back(array.data<int64_t>().data());
    }
  }
  connect(quick);
}

void StepRunner::Variant::connect(Execution& execution) const {
  for (const TrainingStep::Slot& slot : execution.step.slots) {
    execution.inputs[slot.input] = slots.at(slot.key);
  }
  if (exchange) std::ranges::copy(exchange->sums(), execution.inputs.begin());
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
  std::string text =
      message(nameOf(config.updater), " ", state_.steps, " ", state_.epochs, " ", state_.skipped,
              " ", state_.position.batches, " ", state_.slots.size());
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
  std::unique_ptr<GradientExchange> exchange;
  if (distribution_.group) {
    requireRanksAlike();
    adoptFirstRank(graph, distribution_);
    exchange = std::make_unique<GradientExchange>(buildShardStep(graph, state_, losses_, fetched),
                                                  distribution_, cache_);
  }
  TrainingStep step = buildStep(graph, fetched, exchange.get(), Care::Quick);
  return variants_.emplace_front(fetched, std::move(step), std::move(exchange), *this);
}

TrainingStep StepRunner::buildStep(const Graph& graph, const ValueIds& fetched,
                                   const GradientExchange* exchange, Care care) const {
  return exchange != nullptr ? buildUpdateStep(graph, state_, exchange->step(), care)
                             : buildTrainingStep(graph, state_, losses_, fetched, care);
}

RandomStream StepRunner::randomOfStep(const Graph& graph) const {
  return graph.random->forTrainer(state_.name).branch(state_.steps + state_.skipped);
}

void StepRunner::gatherInputs(Graph& graph, const Feeds& feeds, Execution& execution) const {
  const TrainingStep& step = execution.step;
  for (const Program::Update& update : step.query.program->updates) {
    const ValueId source = step.query.sources[update.input];
    if (source != kNoValue) graph.weights().detach(source);
  }
  step.query.gatherInputs(graph, feeds, execution.inputs);
  if (step.query.keyInput) step.query.setKey(randomOfStep(graph), execution.inputs);
  for (const auto& [input, variable] : step.masters) {
    execution.inputs[input] = graph.weights().masterOf(variable);
  }
  for (const auto& [input, missedSteps, formula] : step.coefficients) {
    execution.inputs[input].data<double>()[0] =
        formula({state_.steps, state_.epochs, static_cast<double>(state_.steps - missedSteps + 1)});
  }
  execution.runner.options = *execution_;
  execution.runner.timer = profile.get();
}

bool StepRunner::mayBeQuick(const Graph& graph, Variant& variant) const {
  TrainingStep& step = variant.quick.step;
  const uint64_t writes = writesTo(graph, step.trained);
  if (std::exchange(variant.writes, writes) != writes) step.bounds.forget();
  // Below this, the factor of the clip or the squares under it could underflow.
  constexpr double kLeastNorm = 1e-24;
  const double norm = state_.config.clipNorm.valueAt(state_.steps, state_.epochs);
  return (norm == 0 || norm >= kLeastNorm) && step.bounds.holdFor(variant.quick.inputs);
}

StepRunner::Execution& StepRunner::execute(Graph& graph, const Feeds& feeds, Variant& variant,
                                           const StopToken* stop) {
  Execution& quick = variant.quick;
  gatherInputs(graph, feeds, quick);
  if (mayBeQuick(graph, variant)) {
    quick.runner.run(quick.inputs, quick.outputs, stop);
    if (quick.outputs[TrainingStep::kIsApplied].item<bool>()) {
      quick.step.bounds.advance();
      variant.writes += quick.step.trained.size();
      return quick;
    }
    if (std::isnan(quick.outputs[TrainingStep::kVerdict].item())) return quick;
  }
  if (!variant.exact) {
    variant.connect(variant.exact.emplace(
        buildStep(graph, variant.fetched, variant.exchange.get(), Care::Exact), *this));
  }
  Execution& exact = *variant.exact;
  gatherInputs(graph, feeds, exact);
  exact.runner.run(exact.inputs, exact.outputs, stop);
  return exact;
}

StepRunner::Slots StepRunner::slotsOf(const Variant& variant) const {
  Slots slots = variant.slots;
  for (const ValueId variable : variant.quick.step.trained) {
    slots.try_emplace({variable, std::string(TrainerState::kMissedSteps)},
                      NDArray::scalarOf(state_.steps));
  }
  return slots;
}

std::string StepRunner::explainRefusal(const Graph& graph, const Variant& variant,
                                       const Execution& refused, const StopToken* stop) const {
  const double verdict = refused.outputs[TrainingStep::kVerdict].item();
  if (!std::isnan(verdict)) {
    const auto& [variable, state] = refused.step.stored.at(static_cast<size_t>(verdict) - 1);
    return message("the gradients are finite, but after the update ",
                   state.empty() ? "" : message("the updater's state '", state, "' of "),
                   "the weight ", graph.value(variable).describe(), " would not be");
  }
  std::string names;
  for (const ValueId id : losses_) {
    names += (names.empty() ? "" : " + ") + graph.value(id).describe();
  }
  const EvaluateOptions options{kernels::availableThreads(execution_->threads), stop};
  const std::string cause = variant.exchange
                                ? variant.exchange->explainNonFinite(graph, options)
                                : explainNonFinite(graph, refused.step.query, refused.inputs,
                                                   refused.step.gated, options);
  const double loss = refused.outputs[TrainingStep::kLoss].item();
  const bool isGradient = std::isfinite(loss);
  return message(
      isGradient ? message("a gradient of the loss ", names, " is not finite")
                 : message("the loss ", names, " is ", std::isnan(loss) ? std::abs(loss) : loss),
      cause.empty() ? "" : message(isGradient ? ". In computing it, " : ": ", cause));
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
  for (const Setting& setting : scheduled_) requireInRange(setting, state_.steps, state_.epochs);
  std::vector<NDArray> ofShard;
  if (variant.exchange) {
    ofShard =
        variant.exchange->run(graph, feeds, randomOfStep(graph), *execution_, profile.get(), stop);
  }
  // Nothing may fail once the weights have changed, so what is needed then is allocated first.
  Slots slots = variant.hasApplied ? Slots() : slotsOf(variant);
  std::vector<Values::Entry> values;
  values.reserve(fetched.size());
  // A rank cannot stop now, as the others will update.
  Execution& done = variant.exchange ? execute(graph, {}, variant, nullptr)
                                     : execute(graph, feeds, variant, stop);

  StepResult result{done.outputs[TrainingStep::kLoss].item(),
                    done.outputs[TrainingStep::kIsApplied].item<bool>()};
  const std::span<NDArray> arrays =
      variant.exchange ? std::span(ofShard)
                       : std::span(done.outputs).subspan(TrainingStep::kFirstFetched);
  for (size_t i = 0; i < arrays.size(); ++i) {
    values.push_back({{graph, fetched[i]}, std::exchange(arrays[i], {})});
  }
  result.values = Values(std::move(values));
  if (result.applied) {
    state_.slots.merge(slots);
    variant.hasApplied = true;
    ++state_.steps;
    for (int64_t* missed : variant.missedByFrozen) ++*missed;
    for (const ValueId id : done.step.trained) graph.weights().noteWrite(id);
  } else if (state_.config.skipNonFinite) {
    ++state_.skipped;
  } else {
    throw NonFiniteError("step ", state_.steps + 1, " of the trainer '", state_.name,
                         "' changed nothing: ", explainRefusal(graph, variant, done, stop),
                         ". Check the data, lower the learning rate, or set skipNonFinite");
  }
  return result;
}

}  // namespace tapeless
