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

void StepRunner::setLearningRate(const Schedule& rate) {
  const std::vector<Setting> settings = settingsOf(state_.config.updater);
  const auto own = std::ranges::find(settings, "learningRate", &Setting::name);
  if (own == settings.end()) {
    throw ValueError("the updater '", nameOf(state_.config.updater), "' has no learning rate");
  }
  Schedule next = rate;
  requireInRange({own->name, &next}, state_.steps, state_.epochs);
  requireInRange({own->name, &next}, 0, 0);
  if (!next.isFixed() && std::ranges::count(scheduled_, own->value, &Setting::value) == 0) {
    scheduled_.push_back(*own);
  }
  *own->value = std::move(next);
  state_.rateFactor = 1;
}

void StepRunner::scaleLearningRates(double factor) {
  if (!(factor >= 0 && std::isfinite(factor * state_.rateFactor))) {
    throw ValueError("the learning rates cannot be multiplied by ", factor);
  }
  state_.rateFactor *= factor;
}

void StepRunner::reconcileRanks(const Graph& graph) {
  if (distribution_.size() == 1 || state_.config.accumulate == 1) return;
  const NDArray sum = NDArray::scalarOf(state_.position.lossSum);
  distribution_.group->sum(sum);
  state_.position.lossSum = sum.item() / distribution_.size();
  if (isPendingElsewhere() && !variants_.empty()) {
    poolOnFirstRank(graph, state_.pending, variants_.front().exchange->step(), distribution_);
    isPooled_ = true;
  }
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
              " ", state_.position.batches, " ", state_.slots.size(), " ", config.accumulate, " ",
              state_.pending.steps, " ", state_.rateFactor);
  for (const VariableGroup& group : config.groups) text += message(" ", group.rateScale);
  for (const Setting& setting : settingsOf(config)) text += toString(*setting.value);
  distribution_.requireSame(text, message("the ranks' trainers '", state_.name,
                                          "' differ in their config or in how far they have come. "
                                          "Each rank must load the same checkpoint"));
}

void StepRunner::finishEpoch() {
  ++state_.epochs;
  state_.position = {};
}

StepRunner::Variant& StepRunner::variantFor(Graph& graph, const Feeds& feeds,
                                            const ValueIds& fetched) {
  ValueIds fed = isNoExamples(feeds) ? fed_ : unusualFeeds(graph, feeds);
  if (revision_ != graph.revision() || losses_ != losses(graph) || fed_ != fed) {
    variants_.clear();
    fed_ = std::move(fed);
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
    // Where all ranks have loaded one file, what it has accumulated must count once.
    const int64_t rank = distribution_.rank();
    if (distribution_.size() > 1 && std::exchange(state_.pending.rank, rank) != rank) {
      state_.pending.weight = 0;
    }
  }
  if (distribution_.group || state_.config.accumulate > 1 || state_.pending.steps > 0) {
    exchange = std::make_unique<GradientExchange>(
        buildShardStep(graph, state_, {losses_, fetched, fed_}), distribution_, cache_);
  }
  TrainingStep step = buildStep(graph, fetched, exchange.get(), Care::Quick);
  return variants_.emplace_front(fetched, std::move(step), std::move(exchange), *this);
}

TrainingStep StepRunner::buildStep(const Graph& graph, const ValueIds& fetched,
                                   const GradientExchange* exchange, Care care) const {
  return exchange != nullptr ? buildUpdateStep(graph, state_, exchange->step(), care)
                             : buildTrainingStep(graph, state_, {losses_, fetched, fed_}, care);
}

RandomStream StepRunner::randomOfStep(const Graph& graph) const {
  const RandomStream stream =
      graph.random->forTrainer(state_.name).branch(state_.steps + state_.skipped);
  // Far from the numbers by which ops, loops and ranks branch it.
  constexpr uint64_t kMiddle = uint64_t{1} << 63;
  return state_.pending.steps == 0 ? stream : stream.branch(kMiddle + state_.pending.steps);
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
  for (const auto& [input, missedSteps, group, formula] : step.coefficients) {
    execution.inputs[input].data<double>()[0] =
        formula({state_.steps, state_.epochs, static_cast<double>(state_.steps - missedSteps + 1),
                 state_.rateOf(group, state_.steps)});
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
  const EvaluateOptions options{kernels::availableThreads(execution_->threads), stop};
  return explainNonFinite(
      graph, refused.outputs[TrainingStep::kLoss].item(),
      variant.exchange ? variant.exchange->explainNonFinite(graph, options)
                       : tapeless::explainNonFinite(graph, refused.step.query, refused.inputs,
                                                    refused.step.gated, options));
}

std::string StepRunner::explainNonFinite(const Graph& graph, double loss,
                                         const std::string& cause) const {
  std::string names;
  for (const ValueId id : losses_) {
    names += (names.empty() ? "" : " + ") + graph.value(id).describe();
  }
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

void StepRunner::refuse(const std::function<std::string()>& explain) {
  if (!state_.config.skipNonFinite) {
    throw NonFiniteError("step ", state_.steps + 1, " of the trainer '", state_.name,
                         "' changed nothing: ", explain(),
                         ". Check the data, lower the learning rate, or set skipNonFinite");
  }
  ++state_.skipped;
}

/// Ranks do not talk before they update, so they find out only then that a gradient is not finite.
StepResult StepRunner::accumulate(const Graph& graph, const Variant& variant,
                                  const StopToken* stop) {
  const GradientExchange& exchange = *variant.exchange;
  const double weight = exchange.sums()[ShardStep::kLossWeight].item();
  const double loss = weight == 0 ? 0 : exchange.sums()[ShardStep::kLoss].item() / weight;
  const bool applies = distribution_.size() > 1 || exchange.isFinite();
  if (applies) {
    exchange.addTo(state_.pending);
    isPooled_ = false;
  } else {
    refuse([&] {
      const EvaluateOptions options{kernels::availableThreads(execution_->threads), stop};
      return explainNonFinite(graph, loss, exchange.explainNonFinite(graph, options));
    });
  }
  return {.loss = loss, .applied = applies, .updated = false};
}

StepResult StepRunner::update(Graph& graph, const Feeds& feeds, Variant& variant,
                              std::vector<NDArray>& fetched, const StopToken* stop) {
  PendingSteps& pending = state_.pending;
  if (pending.steps > 0 && distribution_.size() == 1 && !variant.exchange->isFinite()) {
    return accumulate(graph, variant, stop);  // Which refuses it, and keeps the earlier steps.
  }
  if (variant.exchange) variant.exchange->complete(pending, profile.get());
  // Nothing may fail once the weights have changed, so what is needed then is allocated first.
  Slots slots = variant.hasApplied ? Slots() : slotsOf(variant);
  if (!variant.exchange) fetched.resize(variant.fetched.size());
  // A rank cannot stop now, as the others will update.
  Execution& done = variant.exchange ? execute(graph, {}, variant, nullptr)
                                     : execute(graph, feeds, variant, stop);
  if (!variant.exchange) {
    std::swap_ranges(fetched.begin(), fetched.end(),
                     done.outputs.begin() + TrainingStep::kFirstFetched);
  }
  pending.steps = 0;
  pending.weight = 0;
  const bool applies = done.outputs[TrainingStep::kIsApplied].item<bool>();
  if (applies) {
    state_.slots.merge(slots);
    variant.hasApplied = true;
    ++state_.steps;
    for (int64_t* missed : variant.missedByFrozen) ++*missed;
    for (const ValueId id : done.step.trained) graph.weights().noteWrite(id);
  } else {
    refuse([&] { return explainRefusal(graph, variant, done, stop); });
  }
  return {.loss = done.outputs[TrainingStep::kLoss].item(), .applied = applies, .updated = applies};
}

StepResult StepRunner::runStep(Graph& graph, const Feeds& feeds, const ValueIds& fetched,
                               const StopToken* stop) {
  Variant& variant = variantFor(graph, feeds, fetched);
  if (profile) profile->countRun();
  for (const Setting& setting : scheduled_) requireInRange(setting, state_.steps, state_.epochs);
  std::vector<NDArray> arrays;
  if (variant.exchange) {
    arrays =
        variant.exchange->run(graph, feeds, randomOfStep(graph), *execution_, profile.get(), stop);
  }
  std::vector<Values::Entry> entries;
  entries.reserve(fetched.size());
  StepResult result = state_.pending.steps + 1 < state_.config.accumulate
                          ? accumulate(graph, variant, stop)
                          : update(graph, feeds, variant, arrays, stop);
  for (size_t i = 0; i < arrays.size(); ++i) {
    entries.push_back({{graph, fetched[i]}, std::move(arrays[i])});
  }
  result.values = Values(std::move(entries));
  return result;
}

}  // namespace tapeless
