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

SDVariable paddedAlong(V x, int64_t axis, const SDInteger& before, const SDInteger& after,
                       Num filler) {
  axis = normalizeAxis(axis, knownRank(x));
  const auto margin = [&](const SDInteger& amount) {
    return constantMargin(x, axis, amount.toVariable(x.graph()), numberLike(x, filler));
  };
  return x.sd().concat(axis, {margin(before), x, margin(after)});
}

SDVariable mirroredAlong(V x, int64_t axis, int64_t amount) {
  const auto margin = [&](bool isAfter) {
    return mirroredMargin(x, axis, x.sd().constant(amount), isAfter, true);
  };
  return x.sd().concat(axis, {margin(false), x, margin(true)});
}

SDVariable resizedAlong(V x, int64_t axis, const SDInteger& size) {
  const SDVariable wanted = size.toVariable(x.graph());
  const SDVariable kept = x.sd().min(wanted, x.sd().sizeAt(x, axis));
  return paddedAlong(sliceAxis(x, axis, 0, kept), axis, 0, wanted - kept);
}

SDVariable SDNN::padImpl(V x, const PadAmounts& padding, Num constant) const {
  return pad(x, padding, PadMode::CONSTANT, constant);
}

SDVariable SDNN::padImpl(V x, const PadAmounts& padding, PadMode mode, Num constant) const {
  require(x, kNotText);
  if (mode == PadMode::CONSTANT) return paddedWith(x, padding, numberLike(x, constant));
  return withMargins(x, padding, [&](V inner, int64_t axis, V amount, bool isAfter) {
    return mirroredMargin(inner, axis, amount, isAfter, mode == PadMode::REFLECT);
  });
}

}  // namespace tapeless
