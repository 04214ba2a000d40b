#include "serialization/onnx/idioms.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "serialization/onnx/patterns.h"
#include "serialization/onnx/quantized.h"

namespace tapeless::onnx {
namespace {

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
SDVariable spelledGelu(N n) {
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
  return {};
}

SDVariable product(N n) {
  for (const SDVariable& fused :
       {spelledGelu(n), spelledNormByProduct(n[0], n[1]), spelledNormByProduct(n[1], n[0])}) {
    if (!fused.isNull()) return fused;
  }
  return n[0] * n[1];
}

SDVariable quotient(N n) {
  const SDVariable fused = spelledNormByQuotient(n[0], n[1]);
  return fused.isNull() ? n[0] / n[1] : fused;
}

/// Spelt out as x - log(sum(exp(x))), LogSoftmax rounds to 0 for a class that dominates.
SDVariable difference(N n) {
  const SDVariable sum = argumentOf(n[1], Routine::Log);
  const SDVariable x = argumentOf(argumentOf(sum, "reduce_sum"), Routine::Exp);
  if (x.isNull() || !behindCopies(x).isSameAs(behindCopies(n[0]))) return n[0] - n[1];
  const ReduceOver over = reductionOf(behindCopies(sum));
  return over.keepDims && over.axes.size() == 1 ? n.nn.logSoftmax(n[0], over.axes[0]) : n[0] - n[1];
}

/// `x` before it was rounded to float16, if it is a softmax or a selection from one. Else null.
SDVariable unroundedSoftmax(V x) {
  const auto unrounded = [&](V y) {
    const Node* node = y.graph().producer(behindIdentities(y).id());
    const Vars wide = operandsOf(behindIdentities(y), "cast");
    return !wide.empty() && node->call->builder == "Softmax" ? wide[0] : SDVariable();
  };
  if (x.dataType() != DataType::HALF) return {};
  const Vars selection = operandsOf(behindIdentities(x), Routine::Select);
  if (selection.empty()) return unrounded(x);
  const SDVariable weights = unrounded(selection[2]);
  return weights.isNull() ? weights : x.sd().where(widened(selection[1]), weights, selection[0]);
}

SDVariable matrixProduct(N n) {
  const SDVariable ofCodes = productOfDequantized(n, n[0], n[1]);
  if (!ofCodes.isNull()) return ofCodes;
  const SDVariable fused = spelledAttention(n[0], n[1]);
  if (!fused.isNull()) return fused;
  // Other attention in float16 mixes its values by unrounded weights too.
  const SDVariable weights = unroundedSoftmax(n[0]);
  if (weights.isNull()) return n.sd.mmul(n[0], n[1]);
  requireSameType(n[0], n[1]);
  const SDVariable exact = withGradientOf(widened(n[0]), n.sd.stopGradient(weights));
  return castLike(n.sd.mmul(exact, widened(n[1])), n[0]);
}

}  // namespace

Lowerings idiomLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>(
      {{"Div", quotient}, {"MatMul", matrixProduct}, {"Mul", product}, {"Sub", difference}});
  return kTable;
}

}  // namespace tapeless::onnx
