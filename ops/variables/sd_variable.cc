#include "tapeless/ops/sd_variable.h"

#include <algorithm>

#include "graph/calls.h"
#include "graph/weights.h"
#include "tapeless/graph/graph.h"
#include "tapeless/ops/feeds.h"
#include "tapeless/ops/primitive.h"
#include "tapeless/ops/sd_base.h"
#include "tapeless/ops/sd_math.h"

namespace tapeless {
namespace {

const Value& valueOf(const SDVariable& variable) { return variable.graph().value(variable.id()); }

bool holdsData(const SDVariable& variable) {
  return variable.variableType() == VariableType::VARIABLE || variable.isConstant();
}

const Value& requireData(const SDVariable& variable, std::string_view call) {
  if (holdsData(variable)) return valueOf(variable);
  throw ValueError(call, ": ", variable, " is a ", variable.variableType(),
                   ", not a variable or constant");
}

GraphHost& hostOf(const SDVariable& variable) {
  if (variable.graph().host) return *variable.graph().host;
  throw ValueError("the value ", variable, " belongs to a graph inside the engine, which has no ",
                   "values yet. An op's rules can only build");
}

}  // namespace

SDVariable::SDVariable(Graph& graph, ValueId id) : graph_(graph.shared_from_this()), id_(id) {}

Graph& SDVariable::graph() const {
  if (isNull()) throw ValueError("this SDVariable refers to nothing: it was never assigned");
  return *graph_;
}

std::string SDVariable::name() const {
  const SharedName& name = valueOf(*this).name;
  return name ? *name : "";
}

SDVariable SDVariable::rename(Name name) const {
  graph().setName(id_, graph().names().qualify(name.text));
  return *this;
}

DataType SDVariable::dataType() const { return valueOf(*this).type.dtype; }
const Shape& SDVariable::getShape() const { return valueOf(*this).type.shape; }
VariableType SDVariable::variableType() const { return valueOf(*this).kind; }

NDArray SDVariable::getArr() const { return holdsData(*this) ? graph().dataOf(id_).dup() : eval(); }

void SDVariable::setArray(const NDArray& array) const {
  const Value& value = requireData(*this, "setArray");
  requireSuits(value, array, "setArray: the array for ");
  if (isConstant()) {
    graph().replaceLeaf(id_, VariableType::CONSTANT, array.dup());
  } else {
    graph().weights().assign(id_, array);
  }
}

SDVariable SDVariable::convertToConstant() const {
  requireData(*this, "convertToConstant");
  if (!isConstant()) graph().replaceLeaf(id_, VariableType::CONSTANT, graph().dataOf(id_).dup());
  return *this;
}

SDVariable SDVariable::convertToVariable() const {
  const Value& value = requireData(*this, "convertToVariable");
  requireType(value, kFloating);
  if (isConstant()) graph().replaceLeaf(id_, VariableType::VARIABLE, graph().dataOf(id_).dup());
  return *this;
}

SDVariable SDVariable::markAsLoss() const {
  graph().requireLive(id_);
  requireType(valueOf(*this), kFloating);
  if (std::ranges::count(graph().losses, id_) == 0) graph().losses.push_back(id_);
  return *this;
}

NDArray SDVariable::eval() const { return eval({}); }
NDArray SDVariable::eval(const Feeds& feeds) const { return hostOf(*this).eval(*this, feeds); }
SDVariable SDVariable::gradient() const { return hostOf(*this).gradient(*this); }

std::string SDVariable::opName() const {
  const Node* node = graph().producer(id_);
  if (node == nullptr) return "";
  return node->call ? node->call->builder : std::string(node->op->name());
}

Vars SDVariable::inputs() const {
  graph().requireLive(id_);
  return variablesOf(graph(), inputsOfCall(graph(), id_));
}

Vars SDVariable::readers() const {
  graph().requireLive(id_);
  return variablesOf(graph(), readersOfValue(graph(), id_));
}

SDBase SDVariable::sd() const { return SDBase(graph()); }
SDMath SDVariable::math() const { return SDMath(graph()); }

std::string toString(const SDVariable& variable) { return valueOf(variable).describe(); }

}  // namespace tapeless
