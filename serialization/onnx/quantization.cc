// Ops of quantised models. Their arithmetic is right, and no faster than that of floats.

#include <array>

#include "serialization/onnx/node.h"

namespace tapeless::onnx {
namespace {

/// A scale or a zero point as FLOAT, made to broadcast against input 0.
SDVariable spreadOverData(N n, size_t input) {
  const SDVariable given = n.sd.castTo(n[input], DataType::FLOAT);
  const int64_t axis = n.integer("axis", 1);
  const int64_t block = n.integer("block_size", 0);
  if (block > 0) return n.sd.gather(given, positionsBelow(n.sd.sizeAt(n[0], axis)) / block, axis);
  return given.getShape().size() == 1 ? asScalar(given) : alongAxisOf(given, n[0], axis);
}

/// `steps` rounded, plus `zero`, as `dtype`. The gradient passes wherever that does not saturate.
SDVariable quantized(N n, V steps, V zero, DataType dtype) {
  const SDVariable whole = castLike(round(steps), zero) + zero;
  const SDVariable result = n.sd.castTo(whole, dtype);
  const SDVariable fits = n.sd.eq(castLike(result, whole), whole);
  return n.roundings().note(result, n.sd.where(steps, numberLike(steps, 0), fits));
}

SDVariable quantizeLinear(N n) {
  n.ignore({"saturate"});  // It is for floats of 8 bits.
  const auto orElse = [&](std::string_view name, DataType fallback) {
    return n.integer(name, 0) == 0 ? fallback : n.dataType(name);
  };
  const DataType dtype = orElse("output_dtype", n.has(2) ? n[2].dataType() : DataType::UINT8);
  const DataType precision = orElse("precision", n[1].dataType());
  const SDVariable steps =
      n.roundings().cast(n[0], precision) / n.sd.castTo(spreadOverData(n, 1), precision);
  return quantized(n, steps, n.has(2) ? spreadOverData(n, 2) : n.sd.constant(0.0F), dtype);
}

SDVariable dequantizeLinear(N n) {
  const SDVariable steps = n.roundings().cast(n[0], DataType::FLOAT);
  const SDVariable y = (n.has(2) ? steps - spreadOverData(n, 2) : steps) * spreadOverData(n, 1);
  return n.sd.castTo(
      y, n.integer("output_dtype", 0) == 0 ? n[1].dataType() : n.dataType("output_dtype"));
}

/// Whatever undoes the scale gives x again, so the scale passes no gradient.
Vars dynamicQuantizeLinear(N n) {
  constexpr int kLevels = 255;
  const SDVariable x = n.sd.stopGradient(n[0]);
  const SDVariable least = n.sd.scalarMin(n.sd.min(x), 0);
  const SDVariable most = n.sd.scalarMax(n.sd.max(x), 0);
  const SDVariable span = n.sd.replaceWhere(most - least, kLevels, Conditions::equals(0));
  const SDVariable scale =
      n.sd.where(span / kLevels, most / kLevels - least / kLevels, n.math.isFinite(span));
  const SDVariable zero = round(n.sd.clipByValue(-least / scale, 0, kLevels));
  const SDVariable steps = n[0] / scale;
  return {n.roundings().note(n.sd.castTo(round(steps) + zero, DataType::UINT8), steps), scale,
          n.sd.castTo(zero, DataType::UINT8)};
}

/// Sums of products of bytes are exact in DOUBLE.
SDVariable exact(N n, size_t input) { return n.roundings().cast(n[input], DataType::DOUBLE); }

/// A scale or a zero point, of which a vector lies along `axis` of `x`.
SDVariable parameterOf(N n, size_t input, V x, int64_t axis) {
  const SDVariable given = asDouble(n[input]);
  if (given.getShape().size() == 1) return asScalar(given);
  return given.getShape().isVector() ? alongAxisOf(given, x, axis) : given;
}

SDVariable centred(N n, size_t input, size_t zeroPoint, int64_t axis) {
  const SDVariable x = exact(n, input);
  return n.has(zeroPoint) ? x - parameterOf(n, zeroPoint, x, axis) : x;
}

SDVariable asSums(N n, V x) {
  return n.roundings().note(n.sd.castTo(n.sd.castTo(x, DataType::INT64), DataType::INT32), x);
}

SDVariable matMulInteger(N n) {
  return asSums(n, n.sd.mmul(centred(n, 0, 2, -2), centred(n, 1, 3, -1)));
}

SDVariable convInteger(N n) {
  return asSums(n, convolutionOf(n, centred(n, 0, 2, 1), centred(n, 1, 3, 0), {}));
}

/// For the ops that take (a, scale, zero point, b, scale, zero point, the result's scale and zero
/// point). The scale of b may vary along `axis` of the sums.
SDVariable requantized(N n, V sums, int64_t axis) {
  const SDVariable factor =
      parameterOf(n, 1, sums, -2) * parameterOf(n, 4, sums, axis) / parameterOf(n, 6, sums, -2);
  return quantized(n, sums * factor, parameterOf(n, 7, sums, -2), n[7].dataType());
}

SDVariable qLinearMatMul(N n) {
  return requantized(n, n.sd.mmul(centred(n, 0, 2, -2), centred(n, 3, 5, -1)), -1);
}

SDVariable qLinearConv(N n) {
  const SDVariable bias = n.has(8) ? exact(n, 8) : SDVariable();
  return requantized(n, convolutionOf(n, centred(n, 0, 2, 1), centred(n, 3, 5, 0), bias), 1);
}

}  // namespace

Lowerings quantizationLowerings() {
  constexpr std::string_view kInFloats = "integers of 8 bits or more; computed in floats";
  static constexpr auto kTable = std::to_array<Lowering>({
      {"ConvInteger", convInteger, kInFloats},
      {"DequantizeLinear", dequantizeLinear, kInFloats},
      {"DynamicQuantizeLinear", dynamicQuantizeLinear, kInFloats},
      {"MatMulInteger", matMulInteger, kInFloats},
      {"QLinearConv", qLinearConv, kInFloats},
      {"QLinearMatMul", qLinearMatMul, kInFloats},
      {"QuantizeLinear", quantizeLinear, kInFloats},
  });
  return kTable;
}

}  // namespace tapeless::onnx
