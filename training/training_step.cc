#include "training/training_step.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "core/rounding.h"
#include "ops/building/toolkit.h"
#include "training/clipping.h"
#include "training/differentiated_loss.h"
#include "training/gradient_bound.h"
#include "training/sparse_rows.h"

namespace tapeless {
namespace {

/// 0 if all of `x` is finite, and else NaN. Unlike the sum of `x`, it cannot overflow.
SDVariable residueOf(const SDVariable& x) {
  return x.sd().castTo(x.sd().sum(elementwise(Routine::Sub, {widened(x), widened(x)})),
                       DataType::DOUBLE);
}

/// Whether a squared gradient that is too small for FLOAT would count beside the epsilon.
bool hasTinyEpsilon(TrainingConfig config) {
  constexpr double kTiny = 5e-17;
  return std::ranges::any_of(settingsOf(config), [](const Setting& setting) {
    return setting.range == Setting::Range::Positive && setting.value->valueAt(0, 0) < kTiny;
  });
}

DifferentiatedLoss differentiate(QueryBuilder& builder, const TrainerState& trainer,
                                 const StepRequest& request) {
  ValueIds roots = request.losses;
  roots.insert(roots.end(), request.fetched.begin(), request.fetched.end());
  builder.feed(request.fed, roots);
  return {builder, request.losses, trainer.variables};
}

class StepBuilder : UpdateContext {
 public:
  StepBuilder(const Graph& graph, const TrainerState& trainer, Care care)
      : isExact_(care == Care::Exact),
        trainer_(trainer),
        config_(trainer.config),
        builder_(graph, Mode::Training, trainer.variables),
        sd_(*builder_.program().graph) {}

  TrainingStep build(const StepRequest& request) && {
    const DifferentiatedLoss differentiated = differentiate(builder_, trainer_, request);
    parameters_ = differentiated.parameters;
    for (Parameter& p : parameters_) narrowToRowsRead(p);
    const Vars values = builder_.copy(request.fetched);
    builder_.updateStatistics({differentiated.total});
    return finish(differentiated.total, values);
  }

  TrainingStep buildFromSums(const ShardStep& shard) && {
    isShared_ = true;
    Vars sums;
    for (const TensorType& type : shard.sums) sums.push_back(builder_.addInput(type));
    const auto mean = [&](size_t i) {
      const size_t weight = i == ShardStep::kLoss ? ShardStep::kLossWeight : ShardStep::kWeight;
      return sums[i] * castLike(1 / sums[weight], sums[i]);
    };
    size_t next = ShardStep::kFirstGradient;
    const auto addVariable = [&](ValueId id) {
      const SDVariable variable = builder_.addInput(builder_.source().type(id), id);
      return Parameter{id, builder_.sources().size() - 1, variable, mean(next++)};
    };
    for (const ValueId id : shard.trained) parameters_.push_back(addVariable(id));
    for (const ValueId id : shard.statistics) {
      const Parameter p = addVariable(id);
      builder_.program().updates.push_back(
          {p.input, finiteOr(castLike(p.gradient, p.weight), p.weight).id()});
    }
    return finish(mean(ShardStep::kLoss), {});
  }

 private:
  using Parameter = DifferentiatedLoss::Parameter;

  bool isRegularized(const Parameter& p, const auto& regularizer) const {
    return !regularizer.coefficient.isZero() && !noDecay_.contains(p.source);
  }

  const Updater& updaterOf(const Parameter& p) const {
    return trainer_.updaterOf(trainer_.groupOf(p.source));
  }
  const WeightDecay& decayOf(const Parameter& p) const {
    return trainer_.weightDecayOf(trainer_.groupOf(p.source));
  }
  bool isLazy(const Parameter& p) const { return std::holds_alternative<LazyAdam>(updaterOf(p)); }

  /// Only where the rows that are left out would not have changed.
  void narrowToRowsRead(Parameter& p) const {
    const bool othersRest = restsWithoutGradient(updaterOf(p)) && !isRegularized(p, config_.l1) &&
                            !isRegularized(p, config_.l2) && !isRegularized(p, decayOf(p));
    if (isExact_ || isHalfWidth(p.weight.dataType()) || !(othersRest || isLazy(p))) return;
    if (const std::optional<PlacedRows> part = nonZeroRowsOf(p.gradient)) {
      p.rows = part->indices;
      p.gradient = part->rows;
    }
  }

  TrainingStep finish(const SDVariable& loss, const Vars& fetched) {
    Program& program = builder_.program();
    SDVariable verdict = elementwise(Routine::Sub, {loss, loss});
    step_.gated = {loss.id()};
    for (Parameter& p : parameters_) {
      if (!isEmpty(p)) verdict += isExact_ ? residueOf(p.gradient) : sizeOfGradient(p.gradient);
      step_.gated.push_back(p.gradient.id());
      if (isLazy(p) && p.rows.isNull()) p.isRead = maskOfRowsRead(p.gradient);
      p.gradient = sd_.castTo(p.gradient, isExact_ ? DataType::DOUBLE : stateType(p));
    }
    clipGradients();
    for (const Parameter& parameter : parameters_) update(parameter);
    if (isExact_) {
      verdict += firstNotFinite();
    } else {
      step_.bounds = UpdateBounds(program, bounded_, sources_);
      if (!residues_.empty()) verdict += firstNotFinite() * (2 * UpdateBounds::kLargestGradient);
    }

    Vars outputs = {loss, verdict <= (isExact_ ? 0 : UpdateBounds::kLargestGradient), verdict};
    program.gate = outputs[TrainingStep::kIsApplied].id();
    outputs.insert(outputs.end(), fetched.begin(), fetched.end());
    step_.query = std::move(builder_).finish(outputs);
    return std::move(step_);
  }

  static bool isEmpty(const Parameter& p) { return p.weight.getShape().size() == 0; }

  /// At least the size of every element, and NaN if one is.
  SDVariable sizeOfGradient(const SDVariable& gradient) const {
    return isShared_ ? sd_.castTo(sd_.max(abs(gradient)), DataType::DOUBLE) : boundOf(gradient);
  }

  SDVariable firstNotFinite() const {
    SDVariable position = sd_.constant(0.0);
    for (size_t i = residues_.size(); i > 0; --i) {
      position = sd_.where(position, numberLike(position, i), sd_.eq(residues_[i - 1], 0));
    }
    return position;
  }

  /// State that exists keeps its dtype.
  DataType stateType(const Parameter& p) const {
    for (auto slot = trainer_.slots.lower_bound({p.source, ""});
         slot != trainer_.slots.end() && slot->first.first == p.source; ++slot) {
      if (isFloating(slot->second.dataType())) return slot->second.dataType();
    }
    return hasTinyEpsilon_ ? DataType::DOUBLE : computeType(p.weight.dataType());
  }

  /// The bound of a clip, which is off while its schedule is 0.
  SDVariable bound(std::string_view name, const Schedule& schedule) {
    return derived(name, schedule, [schedule](const StepTime& at) {
      return at(schedule) > 0 ? at(schedule) : std::numeric_limits<double>::infinity();
    });
  }

  void clipGradients() {
    const CallScope call(sd_.graph(), std::make_shared<const Call>(Call{"clipping"}));
    for (Parameter& p : parameters_) {
      if (config_.clipValue.isZero()) break;
      current_ = &p;
      const SDVariable most = bound("clipValue", config_.clipValue);
      p.gradient = sd_.min(sd_.max(p.gradient, -most), most);
    }
    if (config_.clipNorm.isZero()) return;
    Vars gradients;
    Vars bounds;
    for (const Parameter& p : parameters_) {
      if (isEmpty(p)) continue;
      current_ = &p;
      gradients.push_back(p.gradient);
      bounds.push_back(bound("clipNorm", config_.clipNorm));
    }
    gradients = NormClipping{isExact_, isShared_}.apply(gradients, bounds);
    auto next = gradients.begin();
    for (Parameter& p : parameters_) {
      if (!isEmpty(p)) p.gradient = *next++;
    }
  }

  SDVariable decayRate(const WeightDecay& decay) {
    if (!decay.applyLR) return number("weightDecay", decay.coefficient);
    return coefficient("weightDecay",
                       [decay](const StepTime& at) { return at.rate * at(decay.coefficient); });
  }

  void update(const Parameter& parameter) {
    current_ = &parameter;
    const SharedName& name = builder_.source().value(parameter.source).name;
    const CallScope call(sd_.graph(), std::make_shared<const Call>(
                                          Call{std::string(nameOf(updaterOf(parameter))), name}));
    const bool isHalf = isHalfWidth(parameter.weight.dataType());
    const size_t input =
        isHalf ? addInput({DataType::FLOAT, parameter.weight.getShape()}) : parameter.input;
    if (isHalf) step_.masters.emplace_back(input, parameter.source);
    sources_.roles[input] = "";
    sources_.gradients.push_back(parameter.gradient.id());
    const SDVariable before = storedIn(input);
    // An infinite weight, as in a mask, is meant. It stays, and has no part in the update.
    const SDVariable isFixed = isExact_ ? before.math().isInfinite(before) : SDVariable();
    const SDVariable weight = castLike(
        isExact_ ? sd_.where(numberLike(before, 0), before, isFixed) : before, parameter.gradient);
    const auto applies = [&](const auto& regularizer) {
      return isRegularized(parameter, regularizer);
    };
    SDVariable gradient = parameter.gradient;
    if (applies(config_.l1)) gradient += number("l1", config_.l1.coefficient) * sign(weight);
    if (applies(config_.l2)) gradient += number("l2", config_.l2.coefficient) * weight;
    SDVariable change = std::visit(
        [&](const auto& updater) { return updater.step(gradient, *this); }, updaterOf(parameter));
    if (applies(decayOf(parameter))) change += decayRate(decayOf(parameter)) * weight;
    SDVariable next = castLike(weight - change, before);
    // No bound on a step is tight enough for the range of float16.
    const bool isChecked = isExact_ || parameter.weight.dataType() == DataType::HALF;
    if (isChecked) check("", castLike(next, parameter.weight));
    if (isExact_) next = sd_.where(before, next, isFixed);
    store(input, next, !isExact_);
    if (isHalf) store(parameter.input, castLike(next, parameter.weight), !isChecked);
    step_.trained.push_back(parameter.source);
  }

  /// As much of a weight or its state as the current gradient covers.
  SDVariable storedIn(size_t input) {
    if (current_->rows.isNull()) return inputAt(input);
    SDVariable part = gatherRows(inputAt(input), current_->rows);
    sources_.parts[part.id()] = input;
    return part;
  }

  void store(size_t input, const SDVariable& value, bool needsBound) {
    SDVariable whole = value;
    if (!current_->rows.isNull()) whole = withRowsReplaced(inputAt(input), {current_->rows, value});
    if (!current_->isRead.isNull()) whole = sd_.where(value, inputAt(input), current_->isRead);
    builder_.program().updates.push_back({input, whole.id()});
    if (needsBound) bounded_.push_back({input, value.id()});
  }

  /// Has the step apply only if `value` is finite, which costs its update a copy.
  void check(std::string_view state, const SDVariable& value) {
    step_.stored.emplace_back(current_->source, state);
    residues_.push_back(residueOf(value));
  }

  size_t addInput(const TensorType& type) {
    builder_.addInput(type);
    return builder_.sources().size() - 1;
  }

  SDVariable inputAt(size_t position) { return {sd_.graph(), builder_.program().inputs[position]}; }

  size_t slotInput(std::string_view name) {
    const std::pair key(current_->source, std::string(name));
    const auto [entry, isNew] = slotInputs_.try_emplace(key);
    if (isNew) {
      const auto known = trainer_.slots.find(key);
      const TensorType type{
          known != trainer_.slots.end() ? known->second.dataType() : stateType(*current_),
          current_->weight.getShape()};
      entry->second = addInput(type);
      sources_.roles[entry->second] = message("state ", name);
      step_.slots.push_back({entry->second, key, type});
    }
    return entry->second;
  }

  SDVariable state(std::string_view name) override {
    SDVariable stored = storedIn(slotInput(name));
    if (isExact_) {  // A file may hold state that has overflowed, which would never recover.
      const SDVariable most = numberLike(stored, largestFinite(stored.dataType()));
      stored = sd_.min(sd_.max(stored, -most), most);
    }
    return castLike(stored, current_->gradient);
  }

  SDVariable setState(std::string_view name, const SDVariable& value) override {
    const size_t input = slotInput(name);
    const SDVariable flushed =
        elementwise(Routine::FlushDenormal, {castLike(value, inputAt(input))});
    if (isExact_) check(name, flushed);
    store(input, flushed, !isExact_);
    return castLike(flushed, value);
  }

  SDVariable scaledSquare(const SDVariable& factor, const SDVariable& x) override {
    return isExact_ ? factor * x * x : factor * square(x);
  }

  SDVariable derived(std::string_view name, const Schedule& source, Formula formula) override {
    if (!source.isFixed()) return coefficient(name, std::move(formula));
    return sd_.constant(NDArray::scalarOf(formula({})).castTo(current_->gradient.dataType()));
  }

  SDVariable coefficient(std::string_view name, Formula formula) override {
    const auto slot =
        trainer_.slots.find({current_->source, std::string(TrainerState::kMissedSteps)});
    const int64_t missed =
        slot == trainer_.slots.end() ? trainer_.steps : slot->second.item<int64_t>();
    const GroupNumber group = trainer_.groupOf(current_->source);
    const auto [entry, isNew] = coefficientInputs_.try_emplace({missed, group, std::string(name)});
    if (isNew) {
      entry->second = addInput({DataType::DOUBLE, {}});
      sources_.coefficients.push_back(entry->second);
      step_.coefficients.push_back({entry->second, missed, group, std::move(formula)});
    }
    return sd_.castTo(inputAt(entry->second), current_->gradient.dataType());
  }

  bool isExact_;
  bool isShared_ = false;  ///< Whether ranks must get the same bits, whatever their threads.
  const TrainerState& trainer_;
  const TrainingConfig& config_;
  bool hasTinyEpsilon_ = hasTinyEpsilon(config_);
  std::set<ValueId> noDecay_{trainer_.noDecay.begin(), trainer_.noDecay.end()};
  QueryBuilder builder_;
  SDBase sd_;
  TrainingStep step_;
  std::vector<Parameter> parameters_;
  const Parameter* current_ = nullptr;
  UpdateBounds::Sources sources_;
  std::vector<Program::Update> bounded_;
  Vars residues_;  ///< One for each of `step_.stored`.
  std::map<std::pair<ValueId, std::string>, size_t> slotInputs_;
  std::map<std::tuple<int64_t, GroupNumber, std::string>, size_t> coefficientInputs_;
};

}  // namespace

ShardStep buildShardStep(const Graph& graph, const TrainerState& trainer,
                         const StepRequest& request) {
  QueryBuilder builder(graph, Mode::Training, trainer.variables);
  const SDVariable count = builder.addInput({DataType::DOUBLE, {}});
  const DifferentiatedLoss differentiated = differentiate(builder, trainer, request);
  ShardStep step{.sums = std::vector(2, TensorType{DataType::DOUBLE, {}})};
  Vars outputs = {count, count};
  const auto addSum = [&](const SDVariable& x, const Shape& shape) {
    outputs.push_back(x * castLike(count, x));
    step.sums.push_back({x.dataType(), shape});
  };
  addSum(differentiated.total, {});
  step.gated = {differentiated.total.id()};
  for (const DifferentiatedLoss::Parameter& p : differentiated.parameters) {
    addSum(p.gradient, p.weight.getShape());
    step.trained.push_back(p.source);
    step.gated.push_back(p.gradient.id());
  }
  builder.updateStatistics({differentiated.total});
  for (const auto& [input, next] : std::exchange(builder.program().updates, {})) {
    step.statistics.push_back(builder.sources()[input]);
    addSum(widened({count.graph(), next}), graph.type(step.statistics.back()).shape);
  }
  for (const SDVariable& value : builder.copy(request.fetched)) outputs.push_back(value);
  step.query = std::move(builder).finish(outputs);
  return step;
}

TrainingStep buildUpdateStep(const Graph& graph, const TrainerState& trainer,
                             const ShardStep& shard, Care care) {
  return StepBuilder(graph, trainer, care).buildFromSums(shard);
}

TrainingStep buildTrainingStep(const Graph& graph, const TrainerState& trainer,
                               const StepRequest& request, Care care) {
  return StepBuilder(graph, trainer, care).build(request);
}

}  // namespace tapeless
