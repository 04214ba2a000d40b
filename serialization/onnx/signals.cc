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

}  // namespace

Lowerings signalLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"BlackmanWindow", [](N n) { return cosineWindow(n, 0.42, 0.5, 0.08); }},
      {"HammingWindow", hammingWindow},
      {"HannWindow", [](N n) { return cosineWindow(n, 0.5, 0.5, 0); }},
      {"STFT", shortTimeFourierTransform, "time and memory grow with the square of a frame"},
  });
  return kTable;
}

}  // namespace tapeless::onnx
