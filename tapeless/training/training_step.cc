#include "tapeless/training/training_step.h"

#include <algorithm>
#include <limits>
#include <map>

#include "tapeless/ops/toolkit.h"
#include "tapeless/training/differentiated_loss.h"

namespace tapeless {
namespace {

bool contains(const ValueIds& list, ValueId id) { return std::ranges::count(list, id) > 0; }

class StepBuilder : UpdateContext {
 public:
  StepBuilder(const Graph& graph, const TrainerState& trainer)
      : trainer_(trainer),
        config_(trainer.config),
        builder_(graph, Mode::Training, trainer.variables),
        sd_(*builder_.program().graph) {}

  TrainingStep build(const ValueIds& lossIds, const ValueIds& fetched) && {
    const DifferentiatedLoss differentiated(builder_, lossIds, trainer_.variables);
    parameters_ = differentiated.parameters;
    const Vars values = builder_.copy(fetched);
    builder_.updateStatistics({differentiated.total});
    return finish(differentiated.total, values);
  }

  TrainingStep buildFromSums(const ShardStep& shard) && {
    Vars sums;
    for (const TensorType& type : shard.sums) sums.push_back(builder_.addInput(type));
    const auto mean = [&](size_t i) {
      return sums[i] * castLike(1 / sums[ShardStep::kCount], sums[i]);
    };
    size_t next = ShardStep::kFirstGradient;
    const auto addVariable = [&](ValueId id) {
      const SDVariable variable = builder_.addInput(builder_.source().type(id), id);
      return Parameter{id, builder_.sources().size() - 1, variable, mean(next++)};
    };
    for (const ValueId id : shard.trained) parameters_.push_back(addVariable(id));
    for (const ValueId id : shard.statistics) {
      const auto [source, input, statistic, value] = addVariable(id);
      builder_.program().updates.push_back({input, castLike(value, statistic).id()});
    }
    return finish(mean(ShardStep::kLoss), {});
  }

 private:
  using Parameter = DifferentiatedLoss::Parameter;

  TrainingStep finish(const SDVariable& loss, const Vars& fetched) {
    // x - x is 0 if x is finite and NaN if not, and unlike x it cannot overflow when summed.
    SDVariable residue = elementwise("sub", {loss, loss});
    step_.gated = {loss.id()};
    for (const Parameter& p : parameters_) {
      residue += totalOf(elementwise("sub", {p.gradient, p.gradient}));
      step_.gated.push_back(p.gradient.id());
    }
    Vars outputs = {loss, sd_.eq(residue, 0)};
    builder_.program().gate = outputs[TrainingStep::kIsFinite].id();
    outputs.insert(outputs.end(), fetched.begin(), fetched.end());

    clipGradients();
    for (const Parameter& parameter : parameters_) update(parameter);
    step_.query = std::move(builder_).finish(outputs);
    return std::move(step_);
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
    SDVariable squares = sd_.constant(0.0);
    for (const Parameter& p : parameters_) {
      squares += sd_.sum(square(sd_.castTo(p.gradient, DataType::DOUBLE)));
    }
    for (Parameter& p : parameters_) {
      current_ = &p;
      const SDVariable most = sd_.castTo(bound("clipNorm", config_.clipNorm), DataType::DOUBLE);
      p.gradient *= castLike(sd_.min(most / sqrt(squares), sd_.constant(1.0)), p.gradient);
    }
  }

  SDVariable decayRate() {
    const WeightDecay& decay = config_.weightDecay;
    const Schedule rate = decay.applyLR ? learningRateOf(config_.updater) : 1;
    return derived("weightDecay", rate.isFixed() ? decay.coefficient : rate,
                   [rate, decay](const StepTime& at) { return at(rate) * at(decay.coefficient); });
  }

  void update(const Parameter& parameter) {
    current_ = &parameter;
    const SharedName& name = builder_.source().value(parameter.source).name;
    const CallScope call(sd_.graph(), std::make_shared<const Call>(
                                          Call{std::string(nameOf(config_.updater)), name}));
    const SDVariable weight = widened(parameter.weight);
    const auto applies = [&](const auto& regularizer) {
      return !regularizer.coefficient.isZero() && !contains(trainer_.noDecay, parameter.source);
    };
    SDVariable gradient = parameter.gradient;
    if (applies(config_.l1)) gradient += number("l1", config_.l1.coefficient) * sign(weight);
    if (applies(config_.l2)) gradient += number("l2", config_.l2.coefficient) * weight;
    SDVariable change = std::visit(
        [&](const auto& updater) { return updater.step(gradient, *this); }, config_.updater);
    if (applies(config_.weightDecay)) change += decayRate() * weight;
    const SDVariable next = sd_.castTo(weight - change, parameter.weight.dataType());
    builder_.program().updates.push_back({parameter.input, next.id()});
    step_.trained.push_back(parameter.source);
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
      const TensorType type{current_->gradient.dataType(), current_->weight.getShape()};
      entry->second = addInput(type);
      step_.slots.push_back({entry->second, key, type});
    }
    return entry->second;
  }

  SDVariable state(std::string_view name) override { return inputAt(slotInput(name)); }

  SDVariable setState(std::string_view name, const SDVariable& value) override {
    SDVariable flushed = elementwise("flushDenormal", {value});
    builder_.program().updates.push_back({slotInput(name), flushed.id()});
    return flushed;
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
    const auto [entry, isNew] = coefficientInputs_.try_emplace({missed, std::string(name)});
    if (isNew) {
      entry->second = addInput({DataType::DOUBLE, {}});
      step_.coefficients.push_back({entry->second, missed, std::move(formula)});
    }
    return sd_.castTo(inputAt(entry->second), current_->gradient.dataType());
  }

  const TrainerState& trainer_;
  const TrainingConfig& config_;
  QueryBuilder builder_;
  SDBase sd_;
  TrainingStep step_;
  std::vector<Parameter> parameters_;
  const Parameter* current_ = nullptr;
  std::map<std::pair<ValueId, std::string>, size_t> slotInputs_;
  std::map<std::pair<int64_t, std::string>, size_t> coefficientInputs_;
};

}  // namespace

ShardStep buildShardStep(const Graph& graph, const TrainerState& trainer, const ValueIds& losses,
                         const ValueIds& fetched) {
  QueryBuilder builder(graph, Mode::Training, trainer.variables);
  const SDVariable count = builder.addInput({DataType::DOUBLE, {}});
  const DifferentiatedLoss differentiated(builder, losses, trainer.variables);
  ShardStep step{.sums = {{DataType::DOUBLE, {}}}};
  Vars outputs = {count};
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
  for (const SDVariable& value : builder.copy(fetched)) outputs.push_back(value);
  step.query = std::move(builder).finish(outputs);
  return step;
}

TrainingStep buildUpdateStep(const Graph& graph, const TrainerState& trainer,
                             const ShardStep& shard) {
  return StepBuilder(graph, trainer).buildFromSums(shard);
}

TrainingStep buildTrainingStep(const Graph& graph, const TrainerState& trainer,
                               const ValueIds& losses, const ValueIds& fetched) {
  return StepBuilder(graph, trainer).build(losses, fetched);
}

}  // namespace tapeless
