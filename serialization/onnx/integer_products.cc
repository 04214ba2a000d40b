// Products and convolutions of quantised values. Their sums are exact, and their gradients are
// those of the same work in floats.

#include <array>

#include "ops/quantized/byte_products.h"
#include "ops/shape/permute.h"
#include "serialization/onnx/quantized.h"
#include "serialization/onnx/transformers.h"

namespace tapeless::onnx {
namespace {

/// A scale or a zero point, of which a vector lies along `axis` of `x`.
SDVariable laidAlong(V parameter, V x, int64_t axis) {
  if (isOneNumber(parameter)) return asScalar(parameter);
  return parameter.getShape().isVector() ? alongAxisOf(parameter, x, axis) : parameter;
}

/// The codes less their zero point, as `dtype`, with no gradient.
SDVariable centredAs(DataType dtype, const Quantized& x, int64_t axis) {
  const SDBase sd = x.codes.sd();
  const SDVariable codes = sd.castTo(x.codes, dtype);
  return x.zero.isNull() ? codes : codes - laidAlong(sd.castTo(x.zero, dtype), codes, axis);
}

/// The same as FLOAT, with the gradient.
SDVariable centred(N n, const Quantized& x, int64_t axis) {
  if (isOneNumber(x.zero) || x.zero.getShape().isVector()) {
    return dequantized(n, {x.codes, {}, x.zero}, {axis});
  }
  return n.roundings().cast(x.codes, DataType::FLOAT) - n.sd.castTo(x.zero, DataType::FLOAT);
}

OffsetBytes offsetBytesOf(const Quantized& x) {
  if (x.zero.isNull()) return {x.codes, numberLike(x.codes, 0)};
  return {x.codes, isOneNumber(x.zero) ? asScalar(x.zero) : x.zero};
}

/// Whether the kernels for bytes take these zero points.
bool suitByteKernels(const Quantized& a, const Quantized& b) {
  for (const SDVariable& codes : {a.codes, b.codes}) {
    if (!holdsBytes(codes)) throw TypeError("the codes ", codes, " must be int8 or uint8");
  }
  return isOneNumber(a.zero) && (isOneNumber(b.zero) || b.zero.getShape().isVector());
}

bool carryGradient(N n, const Quantized& a, const Quantized& b) {
  return n.roundings().hasSource(a.codes) || n.roundings().hasSource(b.codes);
}

SDVariable sumsOfProduct(N n, const Quantized& a, const Quantized& b) {
  const bool areMatrices = !a.codes.getShape().isVector() && !b.codes.getShape().isVector();
  const SDVariable sums =
      suitByteKernels(a, b) && areMatrices
          ? multiplyBytes(offsetBytesOf(a), offsetBytesOf(b))
          : n.sd.mmul(centredAs(DataType::INT32, a, -2), centredAs(DataType::INT32, b, -1));
  if (!carryGradient(n, a, b)) return sums;
  return n.roundings().note(sums, n.sd.mmul(centred(n, a, -2), centred(n, b, -1)));
}

/// With groups, floats are faster. Their sums are exact as long as they stay below 2^24 or 2^53.
SDVariable sumsOfGroups(N n, const Quantized& x, const Quantized& w) {
  constexpr int64_t kMostFloatTerms = (1 << 24) / (255 * 255);
  const Shape& filters = w.codes.getShape();
  const bool isShort = n.integer("group", 1) > 1 && !filters.hasUnknownDimension() &&
                       filters.size() <= filters[0] * kMostFloatTerms;
  const DataType dtype = isShort ? DataType::FLOAT : DataType::DOUBLE;
  const SDVariable sums = convolutionOf(n, centredAs(dtype, x, 1), centredAs(dtype, w, 0), {});
  return n.sd.castTo(isShort ? sums : n.sd.castTo(sums, DataType::INT64), DataType::INT32);
}

SDVariable sumsOfConvolution(N n, const Quantized& x, const Quantized& w) {
  const SDVariable sums = suitByteKernels(x, w) && n.integer("group", 1) == 1
                              ? byteConvolutionOf(n, offsetBytesOf(x), offsetBytesOf(w))
                              : sumsOfGroups(n, x, w);
  if (!carryGradient(n, x, w)) return sums;
  return n.roundings().note(sums, convolutionOf(n, centred(n, x, 1), centred(n, w, 0), {}));
}

/// What a step of the sums stands for. A vector of the second scale lies along `axis`.
SDVariable stepOf(V sums, const Quantized& a, const Quantized& b, int64_t axis) {
  const auto wide = [&](V scale, int64_t along) {
    if (scale.isNull()) throw ValueError("a scale is missing");
    return laidAlong(sums.sd().castTo(scale, DataType::FLOAT), sums, along);
  };
  return wide(a.scale, -2) * wide(b.scale, axis);
}

SDVariable asFloats(N n, V sums) { return n.roundings().cast(sums, DataType::FLOAT); }

/// The sums and an INT32 bias along `axis`, which is input `bias`, as FLOAT.
SDVariable biasedSums(N n, V sums, size_t bias, int64_t axis) {
  if (!n.has(bias)) return asFloats(n, sums);
  return asFloats(n, sums) + laidAlong(n.sd.castTo(n[bias], DataType::FLOAT), sums, axis);
}

/// The scale of the result is input `first`, and its zero point the next.
SDVariable requantized(N n, V sums, V step, size_t first) {
  const auto parameter = [&](size_t i) {
    return laidAlong(n.sd.castTo(n[i], DataType::FLOAT), sums, -2);
  };
  return quantized(n, sums * (step / parameter(first)), parameter(first + 1),
                   n[first + 1].dataType());
}

/// For the ops that take (a, b, a's zero point, b's zero point).
Quantized unscaled(N n, size_t input) { return {n[input], {}, n.inputOrNull(input + 2)}; }

SDVariable qLinearMatMul(N n) {
  const Quantized a = quantizedInputs(n, 0, 1, 2);
  const Quantized b = quantizedInputs(n, 3, 4, 5);
  const SDVariable sums = asFloats(n, sumsOfProduct(n, a, b));
  return requantized(n, sums, stepOf(sums, a, b, -1), 6);
}

SDVariable qLinearConv(N n) {
  const Quantized x = quantizedInputs(n, 0, 1, 2);
  const Quantized w = quantizedInputs(n, 3, 4, 5);
  const SDVariable sums = biasedSums(n, sumsOfConvolution(n, x, w), 8, 1);
  return requantized(n, sums, stepOf(sums, x, w, 1), 6);
}

Quantized turnedIf(N n, bool turns, Quantized x) {
  if (!turns) return x;
  const SDVariable codes = transposeMatrices(x.codes);
  if (n.roundings().hasSource(x.codes)) {
    n.roundings().note(codes, transposeMatrices(asFloats(n, x.codes)));
  }
  return {codes, x.scale, x.zero};
}

SDVariable qGemm(N n) {
  const Quantized a = turnedIf(n, n.flag("transA"), quantizedInputs(n, 0, 1, 2));
  const Quantized b = turnedIf(n, n.flag("transB"), quantizedInputs(n, 3, 4, 5));
  const SDVariable sums = biasedSums(n, sumsOfProduct(n, a, b), 6, -1);
  const SDVariable step = stepOf(sums, a, b, -1) * n.real("alpha", 1);
  return n.has(7) ? requantized(n, sums, step, 7) : sums * step;
}

/// `y` and the floats of input `bias`, in the dtype of the scale that is input 2.
SDVariable withFloatBias(N n, V y, size_t bias) {
  return castLike(n.has(bias) ? y + widened(n[bias]) : y, n[2]);
}

SDVariable dynamicQuantizeMatMul(N n) {
  return withFloatBias(n, productOf(n, quantizedByRange(n, n[0]), quantizedInputs(n, 1, 2, 3)), 4);
}

SDVariable matMulIntegerToFloat(N n) {
  return withFloatBias(n, productOf(n, quantizedInputs(n, 0, 2, 4), quantizedInputs(n, 1, 3, 5)),
                       6);
}

Vars qAttention(N n) {
  const SDVariable product = productOf(n, quantizedInputs(n, 0, 3, 6), quantizedInputs(n, 1, 4, 7));
  return attentionOfProjection(n, castLike(product + requireVector(widened(n[2])), n[2]),
                               {n.inputOrNull(5), n.inputOrNull(8)});
}

/// None unless `x` was dequantised by one scale or, if there is an `axis`, by those along it.
std::optional<Quantized> codesBehind(N n, V x, std::optional<int64_t> axis = {}) {
  const auto found = n.quantizedValues().dequantized.find(x.id());
  if (found == n.quantizedValues().dequantized.end() || x.getShape().rank() < 2) {
    return std::nullopt;
  }
  const QuantizedValues::Dequantized& source = found->second;
  if (!source.zero.isNull() && source.zero.dataType() != source.codes.dataType()) {
    return std::nullopt;
  }
  if (isOneNumber(source.scale) && isOneNumber(source.zero)) return source;
  const int64_t rank = x.getShape().rank();
  const bool liesAlong = axis && normalizeAxis(source.axis, rank) == normalizeAxis(*axis, rank);
  return liesAlong ? std::optional<Quantized>(source) : std::nullopt;
}

/// Whether so many terms are known to keep a sum within INT32.
bool cannotWrap(int64_t terms) { return terms >= 0 && terms <= INT32_MAX / (255 * 255); }

}  // namespace

SDVariable productOf(N n, const Quantized& a, const Quantized& b) {
  const SDVariable sums = asFloats(n, sumsOfProduct(n, a, b));
  return sums * stepOf(sums, a, b, -1);
}

SDVariable productOfDequantized(N n, V a, V b, bool turnsB) {
  const std::optional<Quantized> first = codesBehind(n, a);
  const std::optional<Quantized> second = codesBehind(n, b, turnsB ? -2 : -1);
  if (!first || !second || !cannotWrap(b.getShape()[turnsB ? -1 : -2])) return {};
  return productOf(n, *first, turnedIf(n, turnsB, *second));
}

SDVariable convolutionOfDequantized(N n, V x, V w) {
  const std::optional<Quantized> images = codesBehind(n, x);
  const std::optional<Quantized> filters = codesBehind(n, w, 0);
  if (!images || !filters || n.integer("group", 1) != 1 ||
      !cannotWrap(w.getShape().takeLast(w.getShape().rank() - 1).size())) {
    return {};
  }
  const SDVariable sums = asFloats(n, sumsOfConvolution(n, *images, *filters));
  return sums * stepOf(sums, *images, *filters, 1);
}

Lowerings integerProductLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"ConvInteger", [](N n) { return sumsOfConvolution(n, unscaled(n, 0), unscaled(n, 1)); }},
      {"MatMulInteger", [](N n) { return sumsOfProduct(n, unscaled(n, 0), unscaled(n, 1)); }},
      {"QLinearConv", qLinearConv},
      {"QLinearMatMul", qLinearMatMul},
      {"com.microsoft.DynamicQuantizeMatMul", dynamicQuantizeMatMul},
      {"com.microsoft.MatMulIntegerToFloat", matMulIntegerToFloat},
      {"com.microsoft.QAttention", qAttention, "no `do_rotary`, shared buffer or mask of rank 4"},
      {"com.microsoft.QGemm", qGemm},
  });
  return kTable;
}

}  // namespace tapeless::onnx
