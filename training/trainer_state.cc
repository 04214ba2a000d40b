#include "training/trainer_state.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "tapeless/ops/primitive.h"
#include "training/differentiated_loss.h"

namespace tapeless {

namespace {

/// A fixed one is stored as its number, and any other as text beside that.
void visitSetting(FieldVisitor& v, const std::string& prefix, const Setting& setting) {
  double number = setting.value->valueAt(0, 0);
  std::string schedule = setting.value->isFixed() ? "" : toString(*setting.value);
  v(message(prefix, setting.name), number);
  v(message(prefix, setting.name, "Schedule"), schedule);
  *setting.value = schedule.empty() ? Schedule(number) : Schedule::parse(schedule);
}

constexpr std::string_view kPendingSlot = "accumulated";

std::vector<Setting> sharedSettingsOf(TrainingConfig& config) {
  return {{"l1", &config.l1.coefficient},
          {"l2", &config.l2.coefficient},
          {"weightDecay", &config.weightDecay.coefficient},
          {"clipValue", &config.clipValue},
          {"clipNorm", &config.clipNorm}};
}

void visitUpdater(FieldVisitor& v, const std::string& prefix, Updater& updater) {
  std::string name(nameOf(updater));
  v(prefix + "updater", name);
  if (name != nameOf(updater)) updater = updaterNamed(name);
  for (const Setting& setting : settingsOf(updater)) visitSetting(v, prefix, setting);
}

std::string nameOfGroup(size_t number) { return message("group", number); }

/// Visits whether it is there, and gives that.
template <class T>
bool visitPresence(FieldVisitor& v, const std::string& name, std::optional<T>& part) {
  bool isThere = part.has_value();
  v(name, isThere);
  if (isThere && !part) part.emplace(T());
  return isThere;
}

void visitGroups(FieldVisitor& v, std::vector<VariableGroup>& groups) {
  int64_t count = std::ssize(groups);
  v("groups", count);
  // One at a time, so that a damaged count soon meets a missing attribute.
  for (size_t i = 0; std::cmp_less(i, count); ++i) {
    VariableGroup& group = i < groups.size() ? groups[i] : groups.emplace_back();
    const std::string prefix = nameOfGroup(i) + "/";
    v(prefix + "rateScale", group.rateScale);
    if (visitPresence(v, prefix + "hasUpdater", group.updater)) {
      visitUpdater(v, prefix, group.updater.value());
    }
    if (!visitPresence(v, prefix + "hasWeightDecay", group.weightDecay)) continue;
    visitSetting(v, prefix, {"weightDecay", &group.weightDecay.value().coefficient});
    v(prefix + "weightDecayAppliesRate", group.weightDecay.value().applyLR);
  }
}

/// Empties the lists of the groups, and gives each variable's group.
std::map<ValueId, size_t> takeGroups(const Graph& graph, std::vector<VariableGroup>& groups) {
  std::map<ValueId, size_t> numbers;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (!(groups[i].rateScale >= 0 && std::isfinite(groups[i].rateScale))) {
      throw ValueError("the rateScale of group ", i, " cannot be ", groups[i].rateScale);
    }
    const ValueIds members = std::exchange(groups[i].variables, {}).resolve(graph);
    if (members.empty()) {
      throw ValueError("group ", i, " has no variables. Is a name or scope misspelt?");
    }
    requireTrainable(graph, members);
    for (const ValueId id : members) {
      if (numbers.emplace(id, i).first->second == i) continue;
      throw ValueError(graph.value(id).describe(), " is in the groups ", numbers[id], " and ", i);
    }
  }
  return numbers;
}

void fieldsOfVersion2(FieldVisitor& v, TrainerState& state) {
  v("skippedSteps", state.skipped);
  v("epochFirstBatch", state.position.data.first);
  v("epochAllBatches", state.position.data.all);
  v("epochBatchCount", state.position.data.batchCount);
  v("validationIsDue", state.openFit.isValidationDue);
  v("judgedData", state.openFit.judgedData);
  v("rateFactor", state.rateFactor);
  visitGroups(v, state.config.groups);
  v("accumulate", state.config.accumulate);
  v("pendingSteps", state.pending.steps);
  v("pendingWeight", state.pending.weight);
  v("pendingRank", state.pending.rank);
}

/// A trainer gets the defaults of the fields that its file is too old for.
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

std::vector<Setting> settingsOf(Updater& updater) {
  return std::visit([](auto& kind) { return kind.settings(); }, updater);
}

std::vector<Setting> settingsOf(TrainingConfig& config) {
  std::vector<Setting> settings = settingsOf(config.updater);
  std::ranges::copy(sharedSettingsOf(config), std::back_inserter(settings));
  for (VariableGroup& group : config.groups) {
    if (group.updater) std::ranges::copy(settingsOf(*group.updater), std::back_inserter(settings));
    if (group.weightDecay) settings.push_back({"weightDecay", &group.weightDecay->coefficient});
  }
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

GroupNumber TrainerState::groupOf(ValueId variable) const {
  const auto found = groups.find(variable);
  return found == groups.end() ? GroupNumber() : found->second;
}

const Updater& TrainerState::updaterOf(GroupNumber group) const {
  if (!group) return config.updater;
  const std::optional<Updater>& own = config.groups[*group].updater;
  return own ? *own : config.updater;
}

const WeightDecay& TrainerState::weightDecayOf(GroupNumber group) const {
  if (!group) return config.weightDecay;
  const std::optional<WeightDecay>& own = config.groups[*group].weightDecay;
  return own ? *own : config.weightDecay;
}

double TrainerState::rateOf(GroupNumber group, int64_t iteration) const {
  const auto rateOfKind = [&](const auto& kind) {
    if constexpr (requires { kind.learningRate; }) {
      return kind.learningRate.valueAt(iteration, epochs);
    }
    return 1.0;
  };
  return std::visit(rateOfKind, updaterOf(group)) * rateFactor *
         (group ? config.groups[*group].rateScale : 1);
}

void TrainerState::configure(const Graph& graph, TrainingConfig given) {
  for (const Setting& setting : settingsOf(given)) requireInRange(setting, 0, 0);
  if (given.accumulate < 1) throw ValueError("cannot accumulate ", given.accumulate, " steps");
  TrainerState next;
  next.losses = given.losses.resolveOptional(graph, "the config's `losses`");
  next.variables = given.variables.resolveOptional(graph, "the config's `variables`");
  next.noDecay = given.noDecay.resolve(graph);
  next.groups = takeGroups(graph, given.groups);
  for (const ValueId id : next.losses) requireType(graph.value(id), kFloating);
  requireTrainable(graph, next.variables);
  const std::set<ValueId> listed(next.variables.begin(), next.variables.end());
  for (const auto& [id, group] : next.groups) {
    if (!listed.empty() && !listed.contains(id)) next.variables.push_back(id);
  }
  given.losses = given.variables = given.noDecay = {};
  next.config = std::move(given);

  std::erase_if(slots, [&](const auto& slot) {
    const ValueId id = slot.first.first;
    return updaterOf(groupOf(id)).index() != next.updaterOf(next.groupOf(id)).index();
  });
  config = std::move(next.config);
  losses = std::move(next.losses);
  variables = std::move(next.variables);
  noDecay = std::move(next.noDecay);
  groups = std::move(next.groups);
  rateFactor = 1;
}

void TrainerState::fields(FieldVisitor& v) {
  visitUpdater(v, "", config.updater);
  for (const Setting& setting : sharedSettingsOf(config)) visitSetting(v, "", setting);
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
  TrainerState described = *this;
  if (!withUpdaterState) described.pending = {};
  TrainingState stored{name,
                       FieldVisitor::write(described),
                       {{"losses", losses}, {"variables", variables}, {"noDecay", noDecay}}};
  for (const auto& [id, group] : groups) stored.lists[nameOfGroup(group)].push_back(id);
  if (!withUpdaterState) return stored;
  stored.slots = slots;
  stored.listeners = openFit.listeners;
  for (const auto& [id, sum] : pending.sums) {
    if (pending.weight > 0) stored.slots[{id, std::string(kPendingSlot)}] = sum;
  }
  return stored;
}

TrainerState TrainerState::restore(Graph& graph, const TrainingState& stored,
                                   bool withUpdaterState) {
  TrainerState state{stored.name};
  FieldVisitor::read(upgraded(stored.attributes), state);
  for (const double number : {state.rateFactor, state.pending.weight}) {
    if (!(number >= 0 && std::isfinite(number))) throw ValueError("a factor is out of range");
  }
  constexpr int64_t kMostSteps = int64_t{1} << 62;
  const auto isCount = [](int64_t count) { return count >= 0 && count < kMostSteps; };
  for (const int64_t count : {state.steps, state.skipped, state.epochs, state.position.batches,
                              state.position.applied, state.pending.steps, state.pending.rank}) {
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
  for (size_t i = 0; i < config.groups.size(); ++i) {
    config.groups[i].variables = list(nameOfGroup(i));
  }
  const double rateFactor = state.rateFactor;
  state.configure(graph, config);
  state.rateFactor = rateFactor;

  for (const auto& [key, array] : stored.slots) {
    const Value& variable = graph.value(key.first);
    const TensorType found{array.dataType(), array.shape()};
    const bool suits =
        key.second == kMissedSteps
            ? found == TensorType{DataType::INT64, {}} && isCount(array.item<int64_t>()) &&
                  array.item<int64_t>() <= state.steps
            : found == TensorType{computeType(variable.type.dtype), variable.type.shape} ||
                  (found == TensorType{DataType::DOUBLE, variable.type.shape} &&
                   key.second != kPendingSlot);
    if (!suits) {
      throw ValueError("the state '", key.second, "' does not suit ", variable.describe());
    }
  }
  if (!withUpdaterState) {
    state.pending = {};
    return state;
  }
  for (const auto& [key, array] : stored.slots) {
    (key.second == kPendingSlot ? state.pending.sums[key.first] : state.slots[key]) = array;
  }
  state.openFit.listeners = stored.listeners;
  return state;
}

}  // namespace tapeless
