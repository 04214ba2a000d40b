#include <numbers>

#include "ops/shape/checks.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// Computes `formula` in FLOAT for the half types.
template <class Formula>
SDVariable activation(V x, const Formula& formula) {
  return castLike(formula(widened(require(x, kFloating))), x);
}

/// x where it is above 0, and elsewhere `otherwise`.
SDVariable positiveOr(V x, V otherwise) { return x.sd().where(x, otherwise, x > 0); }

}  // namespace

SDVariable SDNN::reluImpl(V x, Num cutoff) const {
  return elementwise(Variant::Relu, {x, numberLike(x, cutoff)});
}

SDVariable SDNN::geluImpl(V x) const { return elementwise(Routine::Gelu, {x}); }
SDVariable SDNN::sigmoidImpl(V x) const { return elementwise(Routine::Sigmoid, {x}); }
SDVariable SDNN::softplusImpl(V x) const { return elementwise(Routine::Softplus, {x}); }
SDVariable SDNN::tanhImpl(V x) const { return x.math().tanh(x); }

SDVariable SDNN::logSigmoidImpl(V x) const { return -softplus(-require(x, kFloating)); }
SDVariable SDNN::hardTanhImpl(V x) const {
  return x.sd().clipByValue(require(x, kFloating), -1, 1);
}

SDVariable SDNN::relu6Impl(V x) const {
  return activation(x, [&](V w) { return x.sd().where(numberLike(w, 6), relu(w), w >= 6); });
}

SDVariable SDNN::cReLUImpl(V x) const { return x.sd().concat(-1, {relu(x), relu(-x)}); }

SDVariable SDNN::leakyReluImpl(V x, double alpha) const {
  return activation(x, [&](V w) { return positiveOr(w, alpha * w); });
}

SDVariable SDNN::preluImpl(V x, V alpha, const Axes& sharedAxes) const {
  requireSameType(require(x, kFloating), alpha);
  const int64_t rank = knownRank(x);
  if (rank == 0) throw RankError(toString(x), " must have an axis for the examples");
  const std::vector<bool> isShared =
      sharedAxes.values.empty() ? std::vector<bool>(rank) : markAxes(sharedAxes.values, rank);
  std::vector<SDInteger> withOnes;
  std::vector<SDInteger> withoutOnes;
  for (int64_t axis = 1; axis < rank; ++axis) {
    withOnes.push_back(isShared[axis] ? SDInteger(1) : x.sd().sizeAt(x, axis));
    if (!isShared[axis]) withoutOnes.push_back(withOnes.back());
  }
  const SDVariable checked =
      requireShape(alpha, knownRank(alpha) == rank - 1 ? withOnes : withoutOnes);
  return activation(x, [&](V w) { return positiveOr(w, widened(checked).reshape(withOnes) * w); });
}

SDVariable SDNN::eluImpl(V x) const {
  return activation(x, [](V w) { return positiveOr(w, expm1(w)); });
}

SDVariable SDNN::seluImpl(V x) const {
  constexpr double kScale = 1.0507009873554805;
  constexpr double kAlpha = 1.6732632423543772;
  return activation(x, [&](V w) { return kScale * positiveOr(w, kAlpha * expm1(w)); });
}

SDVariable SDNN::hardSigmoidImpl(V x) const {
  return activation(x, [](V w) { return w.sd().clipByValue((w + 2.5) * 0.2, 0, 1); });
}

SDVariable SDNN::softsignImpl(V x) const {
  // Two forms of one function. The first is accurate near 0, and the second's slope far from it.
  return activation(x, [](V w) {
    const SDVariable size = w.sd().where(-w, w, w < 0);  // Unlike abs, it is smooth on either side.
    const SDVariable share = 1 / (1 + size);
    return w.sd().where(w * share, sign(w) * (1 - share), size < 1);
  });
}

SDVariable SDNN::swishImpl(V x) const { return elementwise(Routine::Swish, {x}); }

SDVariable SDNN::tanhGeluImpl(V x) const {
  // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel in the lower tail.
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kFlatBeyond = 1000;  // Where no infinity should meet the gate's slope of 0.
  return activation(x, [&](V w) {
    const SDVariable near = w.sd().clipByValue(w, -kFlatBeyond, kFlatBeyond);
    return gated(w, sigmoid(near * (kSlope + kSlope * 0.044715 * square(near))));
  });
}

}  // namespace tapeless
