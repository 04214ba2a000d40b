// Ops whose rules look at the nodes before them, for formulas that exporters spell out.

#include <algorithm>
#include <array>
#include <numbers>

#include "ops/elementwise/element_op.h"
#include "serialization/onnx/node.h"

namespace tapeless::onnx {
namespace {

/// The inputs of the node that gives `x`, if its op has that name.
Vars operandsOf(V x, std::string_view op) {
  const Node* node = x.graph().producer(x.id());
  return node != nullptr && node->op->name() == op ? variablesOf(x.graph(), node->inputs) : Vars();
}

/// The same for the op of a routine.
Vars operandsOf(V x, Routine routine) {
  const Node* node = x.graph().producer(x.id());
  return applies(node, routine) ? variablesOf(x.graph(), node->inputs) : Vars();
}

/// Whether `x` is `number`, as well as float32 can tell.
bool isScalarOf(V x, double number) {
  const std::optional<double> value = x.getShape().isScalar() ? uniformValue(x) : std::nullopt;
  if (x.dataType() == DataType::DOUBLE) return value == number;
  return value && static_cast<float>(*value) == static_cast<float>(number);
}

/// The other operand, if `x` is that op of something and `number`. Null if it is not.
SDVariable besideNumber(V x, Routine op, double number) {
  const Vars pair = operandsOf(x, op);
  if (pair.empty()) return {};
  if (isScalarOf(pair[1], number)) return pair[0];
  return op != Routine::Div && isScalarOf(pair[0], number) ? pair[1] : SDVariable();
}

/// Whether `y` is 1 + erf(x / sqrt(2)).
bool isTwiceNormalCdf(V y, V x) {
  const SDVariable term = besideNumber(y, Routine::Add, 1);
  const Vars argument = term.isNull() ? Vars() : operandsOf(term, Routine::Erf);
  return !argument.empty() &&
         (besideNumber(argument[0], Routine::Div, std::numbers::sqrt2).isSameAs(x) ||
          besideNumber(argument[0], Routine::Mul, std::numbers::sqrt2 / 2).isSameAs(x));
}

/// Exporters spell GELU out as a product of three factors, in any order. As one op it is faster,
/// and accurate for negative x.
SDVariable product(N n) {
  for (const size_t nested : {0, 1}) {
    Vars factors = operandsOf(n[nested], Routine::Mul);
    factors.push_back(n[1 - nested]);
    const auto half = std::ranges::find_if(factors, [](V x) { return isScalarOf(x, 0.5); });
    if (factors.size() != 3 || half == factors.end()) continue;
    factors.erase(half);
    for (const size_t i : {0, 1}) {
      if (isTwiceNormalCdf(factors[1 - i], factors[i])) return n.nn.gelu(factors[i]);
    }
  }
  return n[0] * n[1];
}

/// What `x` is a copy of, perhaps in another floating dtype.
SDVariable behindCopies(SDVariable x) {
  for (;;) {
    Vars source = operandsOf(x, "identity");
    if (source.empty()) source = operandsOf(x, "cast");
    if (source.empty() || !isFloating(source[0].dataType())) return x;
    x = source[0];
  }
}

/// The first operand of that op, if `x` is its result or a copy of that. Null if it is not.
template <class Which>
SDVariable argumentOf(V x, Which op) {
  const Vars operands = x.isNull() ? Vars() : operandsOf(behindCopies(x), op);
  return operands.empty() ? SDVariable() : operands[0];
}

/// Spelt out as x - log(sum(exp(x))), LogSoftmax rounds to 0 for a class that dominates.
SDVariable difference(N n) {
  const SDVariable sum = argumentOf(n[1], Routine::Log);
  const SDVariable x = argumentOf(argumentOf(sum, "reduce_sum"), Routine::Exp);
  if (x.isNull() || !behindCopies(x).isSameAs(behindCopies(n[0]))) return n[0] - n[1];
  ReduceOver over;
  FieldVisitor::read(sum.graph().producer(behindCopies(sum).id())->op->attributes(), over);
  return over.keepDims && over.axes.size() == 1 ? n.nn.logSoftmax(n[0], over.axes[0]) : n[0] - n[1];
}

/// `x` before it was rounded to float16, if it is a softmax or a selection from one. Else null.
SDVariable unroundedSoftmax(V x) {
  const auto original = [](SDVariable y) {
    while (!operandsOf(y, "identity").empty()) y = operandsOf(y, "identity")[0];
    return y;
  };
  const auto unrounded = [&](V y) {
    const Node* node = y.graph().producer(original(y).id());
    const Vars wide = operandsOf(original(y), "cast");
    return !wide.empty() && node->call->builder == "Softmax" ? wide[0] : SDVariable();
  };
  if (x.dataType() != DataType::HALF) return {};
  const Vars selection = operandsOf(original(x), Routine::Select);
  if (selection.empty()) return unrounded(x);
  const SDVariable weights = unrounded(selection[2]);
  return weights.isNull() ? weights : x.sd().where(widened(selection[1]), weights, selection[0]);
}

/// Attention that is spelt out in float16 mixes its values by unrounded weights, as the op does.
SDVariable matrixProduct(N n) {
  const SDVariable weights = unroundedSoftmax(n[0]);
  if (weights.isNull()) return n.sd.mmul(n[0], n[1]);
  requireSameType(n[0], n[1]);
  const SDVariable exact = withGradientOf(widened(n[0]), n.sd.stopGradient(weights));
  return castLike(n.sd.mmul(exact, widened(n[1])), n[0]);
}

}  // namespace

Lowerings idiomLowerings() {
  static constexpr auto kTable =
      std::to_array<Lowering>({{"MatMul", matrixProduct}, {"Mul", product}, {"Sub", difference}});
  return kTable;
}

}  // namespace tapeless::onnx
