// Windows and Fourier transforms.

#include <array>

#include "ops/nn/pad.h"
#include "ops/signal/fourier.h"
#include "ops/signal/windows.h"
#include "serialization/onnx/node.h"
#include "tapeless/ops/sd_signal.h"

namespace tapeless::onnx {
namespace {

SDVariable realPositions(V count) { return asDouble(positionsBelow(count)); }

SDVariable cosineWindow(N n, double a, double b, double c) {
  return tapeless::cosineWindow(asIndices(asScalar(n[0])), n.flag("periodic", true), a, b, c)
      .castTo(n.dataType("output_datatype", DataType::FLOAT));
}

SDVariable hammingWindow(N n) {
  constexpr int64_t kFirstWithCoefficients = 29;
  if (n.opset < kFirstWithCoefficients) return cosineWindow(n, 25.0 / 46, 21.0 / 46, 0);
  return cosineWindow(n, n.real("alpha", 0.54), n.real("beta", 0.46), 0);
}

/// For data [..., 1 or 2], whose last axis holds a real number or the parts of a complex one.
SDVariable numbersOf(V x) {
  if (x.getShape()[-1] == 1) return dropAxes(x, {-1});
  const SDVariable size = x.sd().sizeAt(x, -1);
  const SDVariable parts = requireNonNegative(numberLike(size, 2), x.sd().min(size - 1, 2 - size),
                                              ShapeError("the last axis must have size 1 or 2"));
  const Vars both = x.sd().unstack(resizedAlong(x, -1, parts), -1, 2);
  return Parts{both[0], both[1]}.joined();
}

SDVariable withPartsLast(const Parts& z) { return z.re.sd().stack(-1, {z.re, z.im}); }

SDVariable spectraOf(V numbers, int64_t axis, bool isOneSided) {
  if (isOneSided && isFloating(numbers.dataType())) {
    return withPartsLast(fourierOfReal(numbers, axis));
  }
  const Parts all = fourier(Parts::of(numbers), axis);
  const SDVariable bins = numbers.sd().sizeAt(numbers, axis) / 2 + 1;
  return withPartsLast(isOneSided ? all.map([&](V x) { return sliceAxis(x, axis, 0, bins); })
                                  : all);
}

SDVariable shortTimeFourierTransform(N n) {
  // PyTorch has exported real signals without their last axis.
  const SDVariable signal = widened(n[0].getShape().rank() == 2 ? insertAxes(n[0], {2}) : n[0]);
  const SDVariable step = asIndices(asScalar(n[1]));
  const SDVariable length = n.has(3) ? asIndices(asScalar(n[3])) : n.sd.size(n[2]);
  const SDVariable starts = positionsBelow((n.sd.sizeAt(signal, 1) - length) / step + 1) * step;
  const SDVariable frames =
      n.sd.gather(signal, insertAxes(starts, {1}) + positionsBelow(length), 1);
  const SDVariable windowed = n.has(2) ? frames * insertAxes(widened(n[2]), {1}) : frames;
  return castLike(spectraOf(numbersOf(windowed), -1, n.flag("onesided", true)), n[0]);
}

SDVariable discreteFourierTransform(N n) {
  constexpr int64_t kFirstWithAxisAsInput = 20;
  int64_t axis = n.opset < kFirstWithAxisAsInput ? n.integer("axis", 1) : -2;
  if (n.has(2)) axis = n.constant(2).item<int64_t>();
  axis = normalizeAxis(axis, knownRank(n[0]));
  if (axis == knownRank(n[0]) - 1) {
    throw ShapeError("the last axis holds the parts of a number, and cannot be transformed");
  }
  const bool isInverse = n.flag("inverse");
  const bool isOneSided = n.flag("onesided");
  const SDVariable x = numbersOf(widened(require(n[0], kFloating)));
  const SDVariable size = n.sd.sizeAt(x, axis);
  SDVariable length = isInverse && isOneSided ? 2 * (size - 1) : size;
  if (n.has(1)) length = asIndices(asScalar(n[1]));
  length = requireNonNegative(length, length - 1, ShapeError("the length must be positive"));
  if (isInverse && isOneSided) {
    return castLike(insertAxes(SDSignal(n.sd.graph()).irfft(x, length, axis), {-1}), n[0]);
  }
  const SDVariable whole = resizedAlong(x, axis, length);
  return castLike(isInverse ? withPartsLast(inverseFourier(Parts::of(whole), axis))
                            : spectraOf(whole, axis, isOneSided),
                  n[0]);
}

/// Triangles whose corners lie on whole bins, evenly spaced on the mel scale.
SDVariable melWeightMatrix(N n) {
  constexpr double kKnee = 700;
  const SDVariable bands = asIndices(asScalar(n[0]));
  const SDVariable length = asIndices(asScalar(n[1]));
  const auto pitch = [&](size_t i) { return log1p(asDouble(asScalar(n[i])) / kKnee); };
  const SDVariable pitches =
      pitch(3) + realPositions(bands + 2) * (pitch(4) - pitch(3)) / asDouble(bands + 2);
  const SDVariable corners =
      floor(asDouble(length + 1) * kKnee * expm1(pitches) / asDouble(asScalar(n[2])));
  const auto corner = [&](int64_t i) { return sliceAxis(corners, 0, i, bands); };
  const SDVariable bins = insertAxes(realPositions(length / 2 + 1), {1});
  const SDVariable sides = n.sd.min((bins - corner(0)) / (corner(1) - corner(0)),
                                    (corner(2) - bins) / (corner(2) - corner(1)));
  return n.sd.castTo(
      n.sd.where(numberLike(bins, 1), n.sd.scalarMax(sides, 0), n.sd.eq(bins, corner(1))),
      n.dataType("output_datatype", DataType::FLOAT));
}

}  // namespace

Lowerings signalLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"BlackmanWindow", [](N n) { return cosineWindow(n, 0.42, 0.5, 0.08); }},
      {"DFT", discreteFourierTransform},
      {"HammingWindow", hammingWindow},
      {"HannWindow", [](N n) { return cosineWindow(n, 0.5, 0.5, 0); }},
      {"MelWeightMatrix", melWeightMatrix},
      {"STFT", shortTimeFourierTransform},
  });
  return kTable;
}

}  // namespace tapeless::onnx
