// Narrow matrices, and products of bytes.

#include <algorithm>
#include <array>

#include "serialization/onnx/export/site.h"

namespace tapeless::onnx::writing {
namespace {

/// The two codes of each byte of a matrix, as bytes.
Wire unpackedCodes(W bytes) {
  const Wire pairs = unsqueeze(bytes, {2});
  const Wire low = op("BitwiseAnd", {pairs, number(bytes, 15)});
  const Wire high = op("BitShift", {pairs, number(bytes, 4)}, {{"direction", "RIGHT"}});
  return reshape(op("Concat", {low, high}, {{"axis", 2}}),
                 shapeOf(bytes) * bytes.emitter->integers({1, 2}));
}

/// Zero points, repeated to `shape` if there is one, two in each byte. None if one is too large.
std::optional<NDArray> packedZeros(const NDArray& zeros, const Shape& shape) {
  const std::span<const uint8_t> each = zeros.data<const uint8_t>();
  const NDArray packed = NDArray::zeros({(shape.size() + 1) / 2}, DataType::UINT8);
  const std::span<uint8_t> bytes = packed.data<uint8_t>();
  for (int64_t i = 0; i < shape.size(); ++i) {
    const uint8_t zero = each[each.size() == 1 ? 0 : i];
    if (zero > 15) return std::nullopt;
    bytes[i / 2] |= zero << i % 2 * 4;
  }
  return packed;
}

/// The inputs with codes and zero points as UINT4, if they are constants. Else none.
Wires asNibbles(S s, W scales, const Shape& scaleShape) {
  const std::optional<NDArray> codes = s.emitter.dataOf(s[0]);
  const std::optional<NDArray> given =
      s.inputs.size() > 2 ? s.emitter.dataOf(s[2]) : NDArray::zeros({}, DataType::UINT8);
  if (!codes || !given || scaleShape.hasUnknownDimension()) return {};
  const std::optional<NDArray> zeros = packedZeros(*given, scaleShape);
  if (!zeros) return {};
  return {s.emitter.nibbles(*codes, s.result().shape), scales,
          s.emitter.nibbles(*zeros, scaleShape)};
}

Wire dequantized(S s) {
  const std::array blocks = {s.get<int64_t>("blockRows"), s.get<int64_t>("blockColumns")};
  Wire scales = s[1];
  Shape shape = s.shape(1);
  Settings settings;
  if (blocks[0] == 0 && blocks[1] == 0) {
    scales = reshape(scales, s.emitter.integers({}));
    shape = Shape();
  } else if (std::min(blocks[0], blocks[1]) == 0 && std::max(blocks[0], blocks[1]) == 1) {
    scales = flatten(scales);
    shape = {shape[blocks[1]]};
    settings = {{"axis", blocks[1]}};
  } else if (std::min(blocks[0], blocks[1]) == 1) {
    const int64_t axis = blocks[0] == 1 ? 1 : 0;
    settings = {{"axis", axis}, {"block_size", blocks[axis]}};
    s.emitter.needsBlocks = true;
  } else {
    throw ValueError("its blocks span both axes");
  }
  const bool hasNibbles = s.get<int64_t>("bits") == 4;
  Wires inputs = hasNibbles ? asNibbles(s, scales, shape) : Wires();
  if (inputs.empty()) {
    inputs = {hasNibbles ? unpackedCodes(s[0]) : s[0], scales};
    if (s.inputs.size() > 2) {
      inputs.push_back(reshape(op("Expand", {s[2], shapeOf(s[1])}), shapeOf(scales)));
    }
  }
  return op("DequantizeLinear", DataType::FLOAT, inputs, settings);
}

}  // namespace

Translations quantizationTranslations() {
  static constexpr auto kTable = std::to_array<Translation>({
      {"byte_product", [](S s) { return op("MatMulInteger", DataType::INT32, s.inputs); }},
      {"dequantize", dequantized},
  });
  return kTable;
}

}  // namespace tapeless::onnx::writing
