// ONNX Runtime's ops on quantised values that are an ordinary op on the floats they stand for.

#include <array>

#include "serialization/onnx/quantized.h"

namespace tapeless::onnx {
namespace {

/// The floats of the inputs from `first` on: codes, a scale and a zero point.
SDVariable floatsFrom(N n, size_t first) {
  return dequantized(n, {n[first], n[first + 1], n.inputOrNull(first + 2)});
}

/// `y` by the scale that is input `scale` and the zero point after it, in the dtype of `like`.
SDVariable asCodes(N n, V y, size_t scale, V like) {
  const SDVariable zero = n.has(scale + 1) ? castLike(asScalar(n[scale + 1]), y) : numberLike(y, 0);
  return quantized(n, y / asScalar(n[scale]), zero, like.dataType());
}

/// "QLinearAdd" is "Add".
std::string_view plainOpOf(N n) { return n.op().substr(std::string_view("QLinear").size()); }

SDVariable quantizedUnary(N n) {
  return asCodes(n, n.lowerAs(plainOpOf(n), {floatsFrom(n, 0)})[0], 3, n[0]);
}

SDVariable quantizedBinary(N n) {
  return asCodes(n, n.lowerAs(plainOpOf(n), {floatsFrom(n, 0), floatsFrom(n, 3)})[0], 6, n[0]);
}

SDVariable quantizedPool(N n) {
  if (!n.flag("channels_last")) return quantizedUnary(n);
  const SDVariable pooled = n.lowerAs(plainOpOf(n), {moveAxis(floatsFrom(n, 0), -1, 1)})[0];
  return asCodes(n, moveAxis(pooled, 1, -1), 3, n[0]);
}

SDVariable quantizedSoftmax(N n) {
  n.opset = n.integer("opset");
  return quantizedUnary(n);
}

SDVariable quantizedConcat(N n) {
  Vars parts;
  for (size_t first = 2; n.has(first); first += 3) parts.push_back(floatsFrom(n, first));
  return asCodes(n, n.lowerAs("Concat", parts)[0], 0, n[2]);
}

SDVariable quantizedWhere(N n) {
  return asCodes(n, n.sd.where(floatsFrom(n, 1), floatsFrom(n, 4), n[0]), 7, n[1]);
}

/// Each of its five weights has a scale six inputs on, and a zero point eleven on.
Vars quantizedEmbedding(N n) {
  Vars inputs = {n[0], n.inputOrNull(1)};
  for (size_t i = 2; i < 7; ++i) {
    inputs.push_back(n.has(i) ? dequantized(n, {n[i], n[i + 6], n[i + 11]}) : SDVariable());
  }
  if (n.has(7)) inputs.push_back(n[7]);
  return n.lowerAs("com.microsoft.EmbedLayerNormalization", inputs);
}

}  // namespace

Lowerings quantizedLayerLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"com.microsoft.QEmbedLayerNormalization", quantizedEmbedding},
      {"com.microsoft.QLinearAdd", quantizedBinary},
      {"com.microsoft.QLinearAveragePool", quantizedPool},
      {"com.microsoft.QLinearConcat", quantizedConcat},
      {"com.microsoft.QLinearGlobalAveragePool", quantizedPool},
      {"com.microsoft.QLinearLeakyRelu", quantizedUnary},
      {"com.microsoft.QLinearMul", quantizedBinary},
      {"com.microsoft.QLinearSigmoid", quantizedUnary},
      {"com.microsoft.QLinearSoftmax", quantizedSoftmax},
      {"com.microsoft.QLinearWhere", quantizedWhere},
  });
  return kTable;
}

}  // namespace tapeless::onnx
