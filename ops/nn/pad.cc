#include "ops/nn/pad.h"

#include "ops/shape/checks.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// The amounts as one INT64 list.
SDVariable listOf(const PadAmounts& padding, V x) {
  const int64_t rank = knownRank(x);
  if (!padding.variable.isNull()) {
    return asIndices(flattened(requireShape(require(padding.variable, kIntegers), {rank, 2})));
  }
  if (std::ssize(padding.pairs) != rank) {
    throw ShapeError(toString(x), " needs a pair of amounts for each axis, not ",
                     padding.pairs.size());
  }
  std::vector<int64_t> amounts;
  for (const PadAmounts::Pair& pair : padding.pairs) {
    amounts.insert(amounts.end(), pair.begin(), pair.end());
  }
  return Sizes(amounts).toVariable(x.graph());
}

SDVariable constantMargin(V x, int64_t axis, V amount, V filler) {
  const SDBase sd = x.sd();
  std::vector<SDInteger> sizes;
  for (int64_t each = 0; each < knownRank(x); ++each) {
    sizes.emplace_back(each == axis ? amount : sd.sizeAt(x, each));
  }
  return broadcastTo(filler, Sizes(sizes).toVariable(x.graph()));
}

SDVariable mirroredMargin(V x, int64_t axis, V amount, bool isAfter, bool skipsEdge) {
  const SDBase sd = x.sd();
  const SDVariable skipped = sd.min(amount, numberLike(amount, skipsEdge ? 1 : 0));
  const SDVariable spare = sd.sizeAt(x, axis) - amount - skipped;
  const SDVariable length = requireNonNegative(
      amount, spare, ValueError("axis ", axis, " is too short to be mirrored so far"));
  return sd.reverse(sliceAxis(x, axis, isAfter ? spare : skipped, length), axis);
}

/// Puts `margin(what there is so far, axis, amount, isAfter)` on both sides of each axis.
template <class Margin>
SDVariable withMargins(V x, const PadAmounts& padding, const Margin& margin) {
  const SDBase sd = x.sd();
  const SDVariable given = listOf(padding, x);
  const SDVariable amounts =
      requireNonNegative(given, given, ValueError("padding cannot be negative"));
  SDVariable padded = x;
  for (int64_t axis = knownRank(x) - 1; axis >= 0; --axis) {
    const auto side = [&](bool isAfter) {
      const SDVariable amount = sd.gather(amounts, sd.constant(2 * axis + (isAfter ? 1 : 0)), 0);
      return margin(padded, axis, amount, isAfter);
    };
    padded = sd.concat(axis, {side(false), padded, side(true)});
  }
  return padded;
}

}  // namespace

SDVariable paddedWith(V x, const PadAmounts& padding, V filler) {
  return withMargins(x, padding, [&](V inner, int64_t axis, V amount, bool /*isAfter*/) {
    return constantMargin(inner, axis, amount, filler);
  });
}

SDVariable SDNN::padImpl(V x, const PadAmounts& padding, Num constant) const {
  return pad(x, padding, PadMode::CONSTANT, constant);
}

SDVariable SDNN::padImpl(V x, const PadAmounts& padding, PadMode mode, Num constant) const {
  require(x, kNumericOrBool);
  if (mode == PadMode::CONSTANT) return paddedWith(x, padding, numberLike(x, constant));
  return withMargins(x, padding, [&](V inner, int64_t axis, V amount, bool isAfter) {
    return mirroredMargin(inner, axis, amount, isAfter, mode == PadMode::REFLECT);
  });
}

}  // namespace tapeless
