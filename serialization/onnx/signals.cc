// Windows and Fourier transforms. A transform is a product with a matrix, which suits short frames.

#include <array>
#include <numbers>

#include "serialization/onnx/node.h"

namespace tapeless::onnx {
namespace {

SDVariable realPositions(V count) {
  return count.sd().castTo(positionsBelow(count), DataType::DOUBLE);
}

/// a - b cos(x) + c cos(2x), over one turn.
SDVariable cosineWindow(N n, double a, double b, double c) {
  const SDVariable size = asIndices(asScalar(n[0]));
  const SDVariable period =
      n.sd.castTo(n.flag("periodic", true) ? size : size - 1, DataType::DOUBLE);
  const SDVariable x = 2 * std::numbers::pi * realPositions(size) / period;
  return n.sd.castTo(a - b * cos(x) + c * cos(2 * x),
                     n.dataType("output_datatype", DataType::FLOAT));
}

SDVariable hammingWindow(N n) {
  constexpr int64_t kFirstWithCoefficients = 29;
  if (n.opset < kFirstWithCoefficients) return cosineWindow(n, 25.0 / 46, 21.0 / 46, 0);
  return cosineWindow(n, n.real("alpha", 0.54), n.real("beta", 0.46), 0);
}

/// For frames [..., length, 1 or 2] of real or complex numbers, their spectra [..., bins, 2].
SDVariable spectraOf(V frames, V length, bool isOneSided) {
  const SDBase sd = frames.sd();
  const SDVariable bins = isOneSided ? length / 2 + 1 : length;
  // Whole turns are taken out exactly, as integers.
  const SDVariable steps = frames.math().floorMod(
      insertAxes(positionsBelow(length), {1}) * positionsBelow(bins), length);
  const SDVariable angles = -2 * std::numbers::pi * sd.castTo(steps, DataType::DOUBLE) /
                            sd.castTo(length, DataType::DOUBLE);
  const SDVariable ofReal = sd.stack(-1, {cos(angles), sin(angles)});
  const SDVariable ofImaginary = sd.stack(-1, {-sin(angles), cos(angles)});
  const SDVariable parts =
      sliceAxis(sd.stack(1, {ofReal, ofImaginary}), 1, 0, sd.sizeAt(frames, -1));
  return sd.tensorMmul(frames, castLike(parts, frames), {-2, -1}, {0, 1});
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
  return castLike(spectraOf(windowed, length, n.flag("onesided", true)), n[0]);
}

/// `x` cropped or padded with zeros to `length` along axis -2.
SDVariable withFrameLength(V x, V length) {
  const SDBase sd = x.sd();
  return padAxis(x, -2, sd.constant(int64_t{0}), length - sd.sizeAt(x, -2), "constant",
                 numberLike(x, 0));
}

SDVariable conjugateOf(V x) {
  const SDVariable signs = castLike(x.sd().constant(NDArray::vectorOf({1, -1})), x);
  return x * sliceAxis(signs, 0, 0, x.sd().sizeAt(x, -1));
}

SDVariable inverseSpectraOf(V spectra, V length) {
  const SDVariable whole = conjugateOf(withFrameLength(spectra, length));
  return conjugateOf(spectraOf(whole, length, false)) / castLike(length, spectra);
}

/// The real signals of which `spectra` has the bins up to the middle.
SDVariable realSignalsOf(V spectra, V length) {
  const SDVariable bins = insertAxes(positionsBelow(length / 2 + 1), {1});
  const SDVariable hasMirror = bins.math().logicalAnd(bins > 0, 2 * bins < length);
  const SDVariable doubled =
      withFrameLength(spectra, length / 2 + 1) * (castLike(hasMirror, spectra) + 1);
  return sliceAxis(inverseSpectraOf(doubled, length), -1, 0, 1);
}

SDVariable discreteFourierTransform(N n) {
  constexpr int64_t kFirstWithAxisAsInput = 20;
  int64_t axis = n.opset < kFirstWithAxisAsInput ? n.integer("axis", 1) : -2;
  if (n.has(2)) axis = n.constant(2).item<int64_t>();
  if (normalizeAxis(axis, knownRank(n[0])) == knownRank(n[0]) - 1) {
    throw ShapeError("the last axis holds the parts of a number, and cannot be transformed");
  }
  const bool isInverse = n.flag("inverse");
  const bool isOneSided = n.flag("onesided");
  // A long sum in float32 would err far more than a fast transform does.
  const SDVariable x = moveAxis(asDouble(require(n[0], kFloating)), axis, -2);
  const SDVariable size = n.sd.sizeAt(x, -2);
  SDVariable length = isInverse && isOneSided ? 2 * (size - 1) : size;
  if (n.has(1)) length = asIndices(asScalar(n[1]));
  length = requireNonNegative(length, length - 1, ShapeError("the length must be positive"));
  const SDVariable y = isInverse ? (isOneSided ? realSignalsOf : inverseSpectraOf)(x, length)
                                 : spectraOf(withFrameLength(x, length), length, isOneSided);
  return moveAxis(castLike(y, n[0]), -2, axis);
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
  constexpr std::string_view kQuadratic = "time and memory grow with the square of a frame";
  static constexpr auto kTable = std::to_array<Lowering>({
      {"BlackmanWindow", [](N n) { return cosineWindow(n, 0.42, 0.5, 0.08); }},
      {"DFT", discreteFourierTransform, kQuadratic},
      {"HammingWindow", hammingWindow},
      {"HannWindow", [](N n) { return cosineWindow(n, 0.5, 0.5, 0); }},
      {"MelWeightMatrix", melWeightMatrix},
      {"STFT", shortTimeFourierTransform, kQuadratic},
  });
  return kTable;
}

}  // namespace tapeless::onnx
