// Between floats and integers.

#include <algorithm>
#include <array>

#include "ops/quantized/dequantize.h"
#include "serialization/onnx/quantized.h"

namespace tapeless::onnx {
namespace {

/// A scale or a zero point as FLOAT, made to broadcast against `data`.
SDVariable spreadOver(V data, V parameter, const ScaleLayout& layout) {
  const SDBase sd = data.sd();
  const SDVariable given = sd.castTo(parameter, DataType::FLOAT);
  if (isOneNumber(given)) return asScalar(given);
  if (layout.block == 0) return alongAxisOf(given, data, layout.axis);
  return sd.gather(given, positionsBelow(sd.sizeAt(data, layout.axis)) / layout.block, layout.axis);
}

ScaleLayout scaleLayoutOf(N n) {
  const ScaleLayout layout{n.integer("axis", 1), n.integer("block_size", 0)};
  if (layout.block < 0) throw ValueError("the block_size cannot be ", layout.block);
  return layout;
}

DataType dataTypeOr(N n, std::string_view name, DataType fallback) {
  return n.integer(name, 0) == 0 ? fallback : n.dataType(name);
}

SDVariable quantizeLinear(N n) {
  n.ignore({"saturate"});  // It is for floats of 8 bits.
  const ScaleLayout layout = scaleLayoutOf(n);
  const DataType dtype =
      dataTypeOr(n, "output_dtype", n.has(2) ? n[2].dataType() : DataType::UINT8);
  const DataType precision = dataTypeOr(n, "precision", n[1].dataType());
  const SDVariable steps =
      n.roundings().cast(n[0], precision) / n.sd.castTo(spreadOver(n[0], n[1], layout), precision);
  return quantized(n, steps, n.has(2) ? spreadOver(n[0], n[2], layout) : n.sd.constant(0.0F),
                   dtype);
}

SDVariable dequantizeLinear(N n) {
  const Quantized x = {n[0], n[1], n.inputOrNull(2)};
  const ScaleLayout layout = scaleLayoutOf(n);
  const DataType dtype = dataTypeOr(n, "output_dtype", n[1].dataType());
  QuantizedValues& known = n.quantizedValues();
  if (known.nibbles.contains(x.codes.id())) {
    return n.sd.castTo(dequantizedNibbles(n, x, layout), dtype);
  }
  const SDVariable y = n.sd.castTo(dequantized(n, x, layout), dtype);
  if (holdsBytes(x.codes) && layout.block == 0 && dtype == DataType::FLOAT) {
    known.dequantized.insert({y.id(), {x, layout.axis}});
  }
  return y;
}

Vars dynamicQuantizeLinear(N n) {
  const auto [codes, scale, zero] = quantizedByRange(n, n[0]);
  return {codes, scale, zero};
}

}  // namespace

Quantized quantizedInputs(N n, size_t codes, size_t scale, size_t zero) {
  return {n[codes], n.inputOrNull(scale), n.inputOrNull(zero)};
}

bool holdsBytes(V x) { return isInteger(x.dataType()) && sizeOf(x.dataType()) == 1; }

bool isOneNumber(V x) { return x.isNull() || x.getShape().size() == 1; }

SDVariable dequantized(N n, const Quantized& x, const ScaleLayout& layout) {
  if (holdsBytes(x.codes) && !n.roundings().hasSource(x.codes)) {
    const SDVariable matrix = narrowMatrixOf(x, layout, 8);
    if (!matrix.isNull()) return matrix;
  }
  SDVariable y = n.roundings().cast(x.codes, DataType::FLOAT);
  if (!x.zero.isNull()) y -= spreadOver(x.codes, x.zero, layout);
  return x.scale.isNull() ? y : y * spreadOver(x.codes, x.scale, layout);
}

SDVariable narrowMatrixOf(const Quantized& x, const ScaleLayout& layout, int64_t bits) {
  const SDBase sd = x.codes.sd();
  const bool hasOwnZero = x.zero.isNull() || x.zero.dataType() == x.codes.dataType();
  if (!x.codes.getShape().isMatrix() || !hasOwnZero) return {};
  SDVariable scale = x.scale.isNull() ? sd.constant(1.0F) : sd.castTo(x.scale, DataType::FLOAT);
  const SDVariable zero = isOneNumber(x.zero) && !x.zero.isNull() ? asScalar(x.zero) : x.zero;
  if (isOneNumber(scale) && isOneNumber(zero)) {
    return dequantize(x.codes, sd.reshape(scale, {1, 1}), zero, {bits});
  }
  if (isOneNumber(scale)) scale = broadcastLike(asScalar(scale), zero);
  if (scale.getShape().hasUnknownDimension()) return {};
  const bool isAlongRows = normalizeAxis(layout.axis, 2) == 1;
  const int64_t along = std::max<int64_t>(layout.block, 1);
  const int64_t across = layout.block == 0 ? 0 : 1;
  const auto asBlocks = [&](V list) {
    if (layout.block > 0 || isOneNumber(list)) return list;
    return insertAxes(requireVector(list), {isAlongRows ? 0 : 1});
  };
  return dequantize(x.codes, asBlocks(scale), asBlocks(zero),
                    {bits, isAlongRows ? across : along, isAlongRows ? along : across});
}

SDVariable quantized(N n, V steps, V zero, DataType dtype) {
  const SDVariable whole = castLike(round(steps), zero) + zero;
  const SDVariable result = n.sd.castTo(whole, dtype);
  const SDVariable fits = n.sd.eq(castLike(result, whole), whole);
  return n.roundings().note(result, keptWhere(steps, fits));
}

/// Whatever undoes the scale gives x again, so the scale passes no gradient.
Quantized quantizedByRange(N n, V x) {
  constexpr int kLevels = 255;
  const SDVariable fixed = n.sd.stopGradient(x);
  const SDVariable least = n.sd.scalarMin(n.sd.min(fixed), 0);
  const SDVariable most = n.sd.scalarMax(n.sd.max(fixed), 0);
  const SDVariable span = n.sd.replaceWhere(most - least, kLevels, Conditions::equals(0));
  const SDVariable scale =
      n.sd.where(span / kLevels, most / kLevels - least / kLevels, n.math.isFinite(span));
  const SDVariable zero = round(n.sd.clipByValue(-least / scale, 0, kLevels));
  const SDVariable steps = x / scale;
  return {n.roundings().note(n.sd.castTo(round(steps) + zero, DataType::UINT8), steps), scale,
          n.sd.castTo(zero, DataType::UINT8)};
}

Lowerings quantizationLowerings() {
  constexpr std::string_view kToIntegers = "to integers of 8 bits or more";
  constexpr std::string_view kFromIntegers = "from integers; those of 4 bits must be initializers";
  static constexpr auto kTable = std::to_array<Lowering>({
      {"DequantizeLinear", dequantizeLinear, kFromIntegers},
      {"DynamicQuantizeLinear", dynamicQuantizeLinear},
      {"QuantizeLinear", quantizeLinear, kToIntegers},
      {"com.microsoft.DequantizeLinear", dequantizeLinear, kFromIntegers},
      {"com.microsoft.QuantizeLinear", quantizeLinear, kToIntegers},
  });
  return kTable;
}

}  // namespace tapeless::onnx
