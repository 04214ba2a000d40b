#include "training/trainer_state.h"

#include <algorithm>
#include <cmath>

#include "tapeless/ops/primitive.h"
#include "training/differentiated_loss.h"

namespace tapeless {

namespace {

/// A fixed one is stored as its number, and any other as text beside that.
void visitSetting(FieldVisitor& v, const Setting& setting) {
  double number = setting.value->valueAt(0, 0);
  std::string schedule = setting.value->isFixed() ? "" : toString(*setting.value);
  v(setting.name, number);
  v(message(setting.name, "Schedule"), schedule);
  *setting.value = schedule.empty() ? Schedule(number) : Schedule::parse(schedule);
}

void fieldsOfVersion2(FieldVisitor& v, TrainerState& state) {
  v("skippedSteps", state.skipped);
  v("epochFirstBatch", state.position.data.first);
  v("epochAllBatches", state.position.data.all);
  v("epochBatchCount", state.position.data.batchCount);
  v("validationIsDue", state.openFit.isValidationDue);
  v("judgedData", state.openFit.judgedData);
}

/// A trainer of version 1 gets the defaults of the fields that came later.
Attributes upgraded(Attributes attributes) {
  struct Defaults {
    static void fields(FieldVisitor& v) {
      TrainerState fresh;
      fieldsOfVersion2(v, fresh);
    }
  };
  for (const Attribute& later : FieldVisitor::write(Defaults())) {
    if (std::ranges::count(attributes, later.name, &Attribute::name) == 0) {
      attributes.push_back(later);
    }
  }
  return attributes;
}

}  // namespace

std::vector<Setting> settingsOf(TrainingConfig& config) {
  std::vector<Setting> settings =
      std::visit([](auto& updater) { return updater.settings(); }, config.updater);
  settings.insert(settings.end(), {{"l1", &config.l1.coefficient},
                                   {"l2", &config.l2.coefficient},
                                   {"weightDecay", &config.weightDecay.coefficient},
                                   {"clipValue", &config.clipValue},
                                   {"clipNorm", &config.clipNorm}});
  return settings;
}

void requireInRange(const Setting& setting, int64_t iteration, int64_t epoch) {
  const double value = setting.value->valueAt(iteration, epoch);
  const bool isDecay = setting.range == Setting::Range::BelowOne;
  const bool isPositive = setting.range == Setting::Range::Positive;
  if (std::isfinite(value) && (isPositive ? value > 0 : value >= 0) && (!isDecay || value < 1)) {
    return;
  }
  std::string_view rule = isPositive ? "be finite and above 0" : "be finite and not negative";
  if (isDecay) rule = "lie in [0, 1)";
  throw ValueError(
      setting.name == "learningRate" ? "the learning rate" : setting.name, " must ", rule,
      ", but is ", value,
      setting.value->isFixed() ? "" : message(" at iteration ", iteration, " and epoch ", epoch));
}

void TrainerState::configure(const Graph& graph, TrainingConfig given) {
  for (const Setting& setting : settingsOf(given)) requireInRange(setting, 0, 0);
  ValueIds newLosses = given.losses.resolveOptional(graph, "the config's `losses`");
  ValueIds newVariables = given.variables.resolveOptional(graph, "the config's `variables`");
  ValueIds newNoDecay = given.noDecay.resolve(graph);
  for (const ValueId id : newLosses) requireType(graph.value(id), kFloating);
  requireTrainable(graph, newVariables);

  if (given.updater.index() != config.updater.index()) slots.clear();
  config = std::move(given);
  config.losses = config.variables = config.noDecay = {};
  losses = std::move(newLosses);
  variables = std::move(newVariables);
  noDecay = std::move(newNoDecay);
}

void TrainerState::fields(FieldVisitor& v) {
  std::string updaterName(nameOf(config.updater));
  v("updater", updaterName);
  if (updaterName != nameOf(config.updater)) config.updater = updaterNamed(updaterName);
  for (const Setting& setting : settingsOf(config)) visitSetting(v, setting);
  v("weightDecayAppliesRate", config.weightDecay.applyLR);
  v("skipNonFinite", config.skipNonFinite);
  v("steps", steps);
  v("epochs", epochs);
  v("epochBatches", position.batches);
  v("epochSteps", position.applied);
  v("epochLossSum", position.lossSum);
  fieldsOfVersion2(v, *this);
}

TrainingState TrainerState::store(bool withUpdaterState) const {
  TrainingState stored{name,
                       FieldVisitor::write(*this),
                       {{"losses", losses}, {"variables", variables}, {"noDecay", noDecay}}};
  if (withUpdaterState) {
    stored.slots = slots;
    stored.listeners = openFit.listeners;
  }
  return stored;
}

TrainerState TrainerState::restore(Graph& graph, const TrainingState& stored,
                                   bool withUpdaterState) {
  TrainerState state{stored.name};
  FieldVisitor::read(upgraded(stored.attributes), state);
  constexpr int64_t kMostSteps = int64_t{1} << 62;
  const auto isCount = [](int64_t count) { return count >= 0 && count < kMostSteps; };
  for (const int64_t count :
       {state.steps, state.skipped, state.epochs, state.position.batches, state.position.applied}) {
    if (!isCount(count)) throw ValueError("a count is out of range");
  }
  const auto list = [&](const std::string& key) {
    const auto found = stored.lists.find(key);
    if (found == stored.lists.end()) throw ValueError("the list '", key, "' is missing");
    return found->second.empty() ? Names() : Names(variablesOf(graph, found->second));
  };
  TrainingConfig config = state.config;
  config.losses = list("losses");
  config.variables = list("variables");
  config.noDecay = list("noDecay");
  state.configure(graph, config);

  for (const auto& [key, array] : stored.slots) {
    const Value& variable = graph.value(key.first);
    const TensorType found{array.dataType(), array.shape()};
    const bool suits =
        key.second == kMissedSteps
            ? found == TensorType{DataType::INT64, {}} && isCount(array.item<int64_t>()) &&
                  array.item<int64_t>() <= state.steps
            : found == TensorType{computeType(variable.type.dtype), variable.type.shape} ||
                  found == TensorType{DataType::DOUBLE, variable.type.shape};
    if (!suits) {
      throw ValueError("the state '", key.second, "' does not suit ", variable.describe());
    }
  }
  if (withUpdaterState) {
    state.slots = stored.slots;
    state.openFit.listeners = stored.listeners;
  }
  return state;
}

}  // namespace tapeless
