// The calls of SameDiff that find, list and edit its variables.

#include <algorithm>
#include <array>

#include "graph/dependencies.h"
#include "graph/weights.h"
#include "ops/queries/query.h"
#include "ops/queries/retype.h"
#include "tapeless/api/same_diff.h"
#include "tapeless/ops/primitive.h"
#include "training/extremes.h"
#include "training/session.h"

namespace tapeless {
namespace {

std::vector<std::string> namesOf(const Vars& variables) {
  std::vector<std::string> names(variables.size());
  std::ranges::transform(variables, names.begin(), &SDVariable::name);
  return names;
}

/// tau * from + (1 - tau) * to
NDArray blend(const NDArray& from, const NDArray& to, double tau) {
  if (tau == 1) return from;
  if (tau == 0) return to.dup();
  const NDArray source = from.castTo(DataType::DOUBLE);
  const NDArray mixed = to.castTo(DataType::DOUBLE);
  std::ranges::transform(source.data<double>(), mixed.data<double>(), mixed.data<double>().begin(),
                         [&](double a, double b) { return tau * a + (1 - tau) * b; });
  return mixed.castTo(to.dataType());
}

/// Calls `convert` on each, once all hold data of these `types`.
void convertAll(const Vars& leaves, TypeClass types, SDVariable (SDVariable::*convert)() const) {
  for (const SDVariable& leaf : leaves) {
    if (!leaf.isConstant() && leaf.variableType() != VariableType::VARIABLE) {
      throw ValueError("cannot convert ", leaf, ": it is a ", leaf.variableType(),
                       ", not a variable or constant");
    }
    requireType(leaf.graph().value(leaf.id()), types);
  }
  for (const SDVariable& leaf : leaves) (leaf.*convert)();
}

void requireNoStateIsLost(const Graph& graph, const Twin& twin) {
  for (const auto& [name, runner] : Session::of(graph).trainers) {
    const auto refuse = [&, trainer = name](ValueId id) {
      return ValueError("the trainer '", trainer, "' has state for ", graph.value(id).describe(),
                        ". Save the graph, and load it without the updaters' state");
    };
    for (const auto& [listener, state] : runner->state().openFit.listeners) {
      for (const auto& [id, array] : state.bestWeights) {
        if (array.dataType() != twin.dataTypeOf(id)) throw refuse(id);
      }
    }
    for (const auto& [id, sum] : runner->state().pending.sums) {
      if (sum.dataType() != computeType(twin.dataTypeOf(id)) && runner->state().pending.steps > 0) {
        throw refuse(id);
      }
    }
    for (const auto& [key, state] : runner->state().slots) {
      if (computeType(graph.type(key.first).dtype) == computeType(twin.dataTypeOf(key.first))) {
        continue;
      }
      throw refuse(key.first);
    }
  }
}

void requireNoOverflow(const Graph& graph, const Twin& twin) {
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    const Value& value = graph.value(id);
    if (value.retired) continue;
    if (const std::optional<double> number = findOverflow(graph.dataOf(id), twin.dataOf(id))) {
      throw ValueError("the ", value.kind, " ", value.describe(), " holds ", *number, ", which ",
                       twin.dataTypeOf(id), " cannot");
    }
  }
}

}  // namespace

bool SameDiff::hasVariable(Name name) const { return graph().names().find(name.text) != kNoValue; }

SDVariable SameDiff::getVariable(const VarRef& name) const {
  return {graph(), name.resolve(graph())};
}

Vars SameDiff::variables() const {
  Vars named;
  for (ValueId id = 0; id < graph().valueCount(); ++id) {
    if (graph().isNamed(id)) named.emplace_back(graph(), id);
  }
  return named;
}

Vars SameDiff::variablesOfKind(VariableType kind) const {
  Vars found = variables();
  std::erase_if(found, [&](const SDVariable& variable) { return variable.variableType() != kind; });
  return found;
}

Vars SameDiff::trainableVariables() const {
  Vars found = variablesOfKind(VariableType::VARIABLE);
  const ValueIds statistics = runningStatistics(graph());
  std::erase_if(found,
                [&](const SDVariable& x) { return std::ranges::count(statistics, x.id()) > 0; });
  return found;
}

Vars SameDiff::trainableVariables(const Names& results) const {
  std::vector<bool> isWanted(graph().valueCount());
  for (const SDVariable& weight : trainableVariables()) isWanted[weight.id()] = true;
  const ValueIds roots = results.resolve(graph());
  Vars found;
  const auto take = [&](ValueId id) {
    if (isWanted[id]) found.emplace_back(graph(), id);
    isWanted[id] = false;
  };
  for (const NodeId id : neededNodes(graph(), roots)) {
    std::ranges::for_each(graph().node(id).inputs, take);
  }
  std::ranges::for_each(roots, take);
  return found;
}

Vars SameDiff::getVariablesInScope(Name scope) const {
  const std::string prefix = message(scope.text, scope.text.ends_with('/') ? "" : "/");
  Vars found = variables();
  std::erase_if(found,
                [&](const SDVariable& variable) { return !variable.name().starts_with(prefix); });
  return found;
}

std::vector<std::string> SameDiff::inputs() const { return namesOf(placeHolders()); }

std::vector<std::string> SameDiff::outputs() const {
  return namesOf(variablesOf(graph(), graph().outputs.empty() ? graph().sinks() : graph().outputs));
}

void SameDiff::setOutputs(const Names& outputs) const {
  graph().outputs = outputs.resolve(graph());
}

std::vector<std::string> SameDiff::getLossVariables() const {
  return namesOf(variablesOf(graph(), graph().losses));
}

std::string SameDiff::summary() const {
  using Row = std::array<std::string, 3>;
  std::vector<Row> rows = {{"name", "type", "source"}};
  for (const SDVariable& variable : variables()) {
    const Node* producer = graph().producer(variable.id());
    std::string source(toString(variable.variableType()));
    if (producer != nullptr && producer->call) {
      source = message(producer->call->builder, "(", producer->call->listOfArguments(""), ")");
    }
    if (std::ranges::count(graph().losses, variable.id()) > 0) source += ", a loss";
    rows.push_back({variable.name(), toString(graph().type(variable.id())), source});
  }

  std::array<size_t, 2> widths{};
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  std::string text;
  for (Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) row[i].resize(widths[i], ' ');
    text += message(row[0], row[1], row[2], '\n');
  }
  int64_t parameters = 0;
  for (const SDVariable& weight : trainableVariables()) parameters += weight.getShape().size();
  return text + message(parameters, " trainable parameters\n");
}

std::map<std::string, int64_t> SameDiff::opCounts() const {
  std::map<std::string, int64_t> counts;
  for (const SDVariable& result : ops()) ++counts[result.opName()];
  return counts;
}

void SameDiff::setArrayForVariable(const VarRef& variable, const NDArray& array) const {
  getVariable(variable).setArray(array);
}

SDVariable SameDiff::convertToConstant(const VarRef& variable) const {
  return getVariable(variable).convertToConstant();
}

SDVariable SameDiff::convertToVariable(const VarRef& constant) const {
  return getVariable(constant).convertToVariable();
}

void SameDiff::convertToConstants(const Names& variables) const {
  convertAll(variablesOf(graph(), variables.resolve(graph())), kAnyType,
             &SDVariable::convertToConstant);
}

void SameDiff::convertToVariables(const Names& constants) const {
  convertAll(variablesOf(graph(), constants.resolve(graph())), kFloating,
             &SDVariable::convertToVariable);
}

SameDiff SameDiff::freeze(Flag inPlace) const {
  SameDiff frozen = inPlace ? SameDiff(graph()) : dup();
  frozen.convertToConstants(frozen.variablesOfKind(VariableType::VARIABLE));
  return frozen;
}

void SameDiff::convertDataTypes(const std::vector<std::pair<VarRef, DataType>>& dtypes) const {
  try {
    std::map<ValueId, DataType> leaves;
    for (const auto& [leaf, dtype] : dtypes) {
      if (leaves.emplace(leaf.resolve(graph()), dtype).first->second == dtype) continue;
      throw ValueError("'", leaf.name(), "' is given two dtypes");
    }
    const Twin twin = retyped(graph(), leaves);
    requireNoStateIsLost(graph(), twin);
    requireNoOverflow(graph(), twin);
    graph().takeDataTypesOf(*twin.graph, twin.counterparts);
  } catch (Error& error) {
    error.addContext("convertDataTypes");
    throw;
  }
}

void SameDiff::copyVariables(const Names& from, const Names& to, double tau) const {
  if (from.size() != to.size()) {
    throw ValueError("copyVariables: cannot copy ", from.size(), " variables to ", to.size());
  }
  if (!(tau >= 0 && tau <= 1)) throw ValueError("copyVariables: tau must lie in [0, 1], not ", tau);
  const Vars sources = variablesOf(graph(), from.resolve(graph()));
  const Vars targets = variablesOf(graph(), to.resolve(graph()));
  std::vector<NDArray> values;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Value& target = graph().value(targets[i].id());
    if (target.kind != VariableType::VARIABLE) {
      throw ValueError("copyVariables: ", targets[i], " is a ", target.kind, ", not a variable");
    }
    const NDArray source = sources[i].getArr();
    requireSuits(target, source,
                 message("copyVariables: '", sources[i].name(), "', to be copied to "));
    // In a half type a small tau would be rounded away.
    const bool needsMaster = tau < 1 && isHalfWidth(target.type.dtype) &&
                             std::ranges::count(runningStatistics(graph()), targets[i].id()) == 0;
    values.push_back(blend(
        source,
        needsMaster ? graph().weights().masterOf(targets[i].id()) : graph().dataOf(targets[i].id()),
        tau));
  }
  for (size_t i = 0; i < targets.size(); ++i) graph().weights().assign(targets[i].id(), values[i]);
}

}  // namespace tapeless
