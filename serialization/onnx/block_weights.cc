// Weights of four or eight bits, in blocks that each have a scale.

#include <array>

#include "ops/quantized/dequantize.h"
#include "serialization/onnx/quantized.h"

namespace tapeless::onnx {
namespace {

/// The first `count` codes of each row of `bytes`, each in a byte of its own.
SDVariable unpackedRows(V bytes, int64_t count) {
  const SDBase sd = bytes.sd();
  const SDVariable all = dequantize(bytes, sd.constant(NDArray::ones({1, 1})), {}, {.bits = 4});
  return sliceAxis(sd.castTo(all, DataType::UINT8), 1, 0, count);
}

/// A tensor of four bits, with each code in a byte of its own.
SDVariable unpackedTensor(N n, V x) {
  const auto found = n.quantizedValues().nibbles.find(x.id());
  if (found == n.quantizedValues().nibbles.end()) {
    throw TypeError("the zero point ", x, " must have four bits too");
  }
  const Shape& shape = found->second.shape;
  return n.sd.reshape(unpackedRows(n.sd.reshape(x, {1, n.sd.size(x)}), shape.size()), shape);
}

/// The layout of ONNX Runtime's own ops, whose bytes hold one or two codes.
struct RowBlocks {
  RowBlocks(N n, int64_t rowCount, int64_t columns)
      : bits(n.integer("bits", 4)), size(n.integer("block_size", 128)), rows(rowCount) {
    if (bits != 4 && bits != 8) throw ValueError("weights of ", bits, " bits are not supported");
    if (size < 2 || size % 2 != 0 || size > INT32_MAX) {
      throw ValueError("the block_size cannot be ", size);
    }
    if (rows < 1 || columns < 1 || columns > INT32_MAX) {
      throw ShapeError("the weights cannot have ", rows, " rows of ", columns);
    }
    count = ceilDiv(columns, size);
  }

  /// For `codes` [rows, bytes] and the inputs 2 and 3, the scales and the zero points.
  SDVariable matrixOf(N n, V codes) const {
    const auto byBlock = [&](V x) { return n.sd.reshape(x, {rows, count}); };
    const SDVariable scales = byBlock(n.sd.castTo(n[2], DataType::FLOAT));
    const Quantization how{bits, 1, size};
    if (!n.has(3)) return dequantize(codes, scales, numberLike(codes, 1 << (bits - 1)), how);
    if (isFloating(n[3].dataType())) throw TypeError("floating zero points are not supported");
    if (bits == 8) return dequantize(codes, scales, byBlock(n[3]), how);
    const SDVariable zeros = n.sd.reshape(n[3], {rows, ceilDiv(count, 2)});
    return dequantize(codes, scales, unpackedRows(zeros, count), how);
  }

  int64_t bits, size, rows;
  int64_t count = 0;  ///< In a row.
};

SDVariable matMulNBits(N n) {
  n.ignore({"accuracy_level"});  // It allows less than the float32 that is used here.
  if (n.flag("weight_prepacked")) throw ValueError("prepacked weights are not supported");
  if (n.has(4)) throw ValueError("the input g_idx is not supported");
  const int64_t terms = n.integer("K");
  const RowBlocks blocks(n, n.integer("N"), terms);
  const int64_t padded = blocks.count * blocks.size;
  const SDVariable weights =
      blocks.matrixOf(n, n.sd.reshape(n[1], {blocks.rows, padded * blocks.bits / 8}));
  const SDVariable a = widened(n[0]);
  const SDVariable whole = padAxis(a, -1, n.sd.constant(int64_t{0}), n.sd.constant(padded - terms),
                                   "constant", numberLike(a, 0));
  const SDVariable y = n.sd.mmul(whole, weights, false, true, false);
  return castLike(n.has(5) ? y + widened(n[5]) : y, n[0]);
}

SDVariable gatherBlockQuantized(N n) {
  const auto table = [&] {
    const int64_t axis = n.integer("quantize_axis", 1);
    if (n.quantizedValues().nibbles.contains(n[0].id())) {
      n.ignore({"bits"});
      return dequantizedNibbles(n, quantizedInputs(n, 0, 2, 3),
                                {axis, n.integer("block_size", 128)});
    }
    checkRank(n[0], 2);
    const Shape bytes = {n[0].getShape()[0], n[0].getShape()[1]};
    if (normalizeAxis(axis, 2) != 1) throw ValueError("the quantize_axis cannot be ", axis);
    return RowBlocks(n, bytes[0], bytes[1] * (n.integer("bits", 4) == 4 ? 2 : 1)).matrixOf(n, n[0]);
  };
  if (n.integer("gather_axis", 0) != 0) throw ValueError("the gather_axis must be 0");
  return castLike(n.lowerAs("Gather", {table(), n[1]})[0], n[2]);
}

}  // namespace

void QuantizedValues::requireReadable(std::string_view op, const Vars& inputs) const {
  const auto isPacked = [&](size_t i) {
    return !inputs[i].isNull() && nibbles.contains(inputs[i].id());
  };
  const bool isGather = op == "GatherBlockQuantized";
  const bool takesCodes = (isGather || op == "DequantizeLinear") && !inputs.empty() && isPacked(0);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!isPacked(i) || (takesCodes && (i == 0 || i == (isGather ? 3U : 2U)))) continue;
    throw TypeError("'", inputs[i].name(), "' has four bits, which can only be dequantised");
  }
}

SDVariable dequantizedNibbles(N n, const Quantized& x, const ScaleLayout& layout) {
  const auto& [shape, isSigned] = n.quantizedValues().nibbles.at(x.codes.id());
  if (layout.block < 0) throw ValueError("the block_size cannot be ", layout.block);
  const SDVariable zero =
      x.zero.isNull() ? numberLike(x.codes, isSigned ? 8 : 0) : unpackedTensor(n, x.zero);
  if (shape.isMatrix() && shape[1] % 2 == 0) {
    const SDVariable codes = n.sd.reshape(x.codes, {shape[0], shape[1] / 2});
    const SDVariable matrix = narrowMatrixOf({codes, x.scale, zero}, layout, 4);
    if (!matrix.isNull()) return matrix;
  }
  return dequantized(n, {unpackedTensor(n, x.codes), x.scale, zero}, layout);
}

Lowerings blockWeightLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"com.microsoft.GatherBlockQuantized", gatherBlockQuantized,
       "4 or 8 bits; gathers along axis 0"},
      {"com.microsoft.MatMulNBits", matMulNBits, "4 or 8 bits; integer zero points; no `g_idx`"},
  });
  return kTable;
}

}  // namespace tapeless::onnx
