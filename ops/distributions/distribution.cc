#include <algorithm>
#include <limits>

#include "ops/distributions/family.h"
#include "ops/random/draws.h"
#include "ops/shape/checks.h"

namespace tapeless::dist {
namespace {

using V = const SDVariable&;

Vars variablesAmong(const std::vector<Parameter>& parameters) {
  Vars variables;
  for (const Parameter& parameter : parameters) {
    if (!parameter.isNumber) variables.push_back(parameter.variable);
  }
  return variables;
}

Graph& graphOf(const Vars& variables, std::string_view builder) {
  if (!variables.empty()) return variables[0].graph();
  throw ValueError(builder, ": one parameter must be a variable, to give the graph and the dtype");
}

/// That of all the variables, which must be floating.
DataType sharedType(const Vars& variables) {
  for (const SDVariable& x : variables) requireSameType(require(variables[0], kFloating), x);
  return variables[0].dataType();
}

Vars inType(const std::vector<Parameter>& parameters, Graph& graph, DataType dtype) {
  Vars p;
  for (const auto& [variable, number, isNumber] : parameters) {
    p.push_back(isNumber ? SDBase(graph).constant(NDArray::full({}, dtype, number))
                         : variable.castTo(dtype));
  }
  return p;
}

/// Unlike `where`, a difference puts no mask into the gradient.
SDVariable nanWhere(V isInvalid, V x) {
  return x - keptWhere(numberLike(x, std::numeric_limits<double>::quiet_NaN()), isInvalid);
}

}  // namespace

SDVariable onSupport(V logProb, V x, V isInside) {
  const SDBase sd = x.sd();
  const SDVariable outside =
      sd.where(x, -std::numeric_limits<double>::infinity(), x.math().isNaN(x));
  return sd.where(logProb, outside, isInside);
}

Vars repeated(const Vars& p, V shape) {
  SDVariable all = p[0];
  for (const SDVariable& x : p) all += x;
  const SDVariable sizes = Sizes{shape, all.shape()}.toVariable(shape.graph());
  Vars each;
  for (const SDVariable& x : p) each.push_back(broadcastTo(x, sizes));
  return each;
}

SDVariable noiseLike(V like) {
  return drawNormal(like.graph(), 0, 1, like.dataType(), like.shape());
}

Distribution::Distribution(const Family& family, std::initializer_list<Parameter> parameters)
    : family_(&family), parameters_(parameters) {}

SDVariable Distribution::logProb(V x, SourceLine line) const {
  Vars typed = variablesAmong(parameters_);
  return BuilderCall(x.graph(), "logProb", {}, {typed, x}, line).run([&] {
    const Family::Values values = family_->values;
    if (values == Family::Values::Counts) require(x, kNumericOrBool);
    if (values == Family::Values::Real || (typed.empty() && isFloating(x.dataType()))) {
      typed.push_back(x);
    }
    const DataType dtype = typed.empty() ? DataType::FLOAT : sharedType(typed);
    const Vars p = inType(parameters_, x.graph(), computeType(dtype));
    const SDVariable at =
        values == Family::Values::Classes ? asIndices(x) : x.castTo(computeType(dtype));
    return nanWhere(family_->isInvalid(p), family_->logProb(p, at, dtype)).castTo(dtype);
  });
}

SDVariable Distribution::sample(const Sizes& shape, SourceLine line) const {
  const Vars variables = variablesAmong(parameters_);
  Graph& graph = graphOf(variables, "sample");
  return BuilderCall(graph, "sample", {}, {variables, shape}, line).run([&] {
    const DataType dtype = sharedType(variables);
    Vars p = inType(parameters_, graph, computeType(dtype));
    p[0] = requireNone(p[0], family_->isInvalid(p), ValueError(family_->ranges));
    return family_->sample(p, shape.toVariable(graph), dtype);
  });
}

SDVariable Distribution::entropy(SourceLine line) const {
  const Vars variables = variablesAmong(parameters_);
  Graph& graph = graphOf(variables, "entropy");
  return BuilderCall(graph, "entropy", {}, {variables}, line).run([&] {
    const DataType dtype = sharedType(variables);
    const Vars p = inType(parameters_, graph, DataType::DOUBLE);
    return nanWhere(family_->isInvalid(p), family_->entropy(p)).castTo(dtype);
  });
}

}  // namespace tapeless::dist
