// The ops into which ONNX Runtime's optimiser fuses norms, activations and products.

#include <array>

#include "ops/indexing/rows.h"
#include "serialization/onnx/node.h"

namespace tapeless::onnx {
namespace {

constexpr double kBertEpsilon = 1e-12;

/// `x` plus input `i`, a vector, if that is there.
SDVariable plusBias(N n, V x, size_t i) {
  return n.has(i) ? x + requireVector(castLike(n[i], x)) : x;
}

/// The layer norm whose gain is input `i`, and whose bias may follow that.
SDVariable layerNormBy(N n, V x, size_t i) {
  const SDVariable gain = castLike(n[i], x);
  const double epsilon = n.real("epsilon", kBertEpsilon);
  return n.has(i + 1) ? n.nn.layerNorm(x, gain, castLike(n[i + 1], x), -1, epsilon)
                      : n.nn.layerNorm(x, gain, -1, epsilon);
}

SDVariable inverseRootMeanSquare(V x, const List& axes, double epsilon) {
  const SDBase sd = x.sd();
  return sd.castTo(rsqrt(sd.mean(square(asDouble(x)), true, axes) + epsilon), DataType::FLOAT);
}

SDVariable sumWithSkip(N n, size_t bias) {
  requireSameType(n[0], n[1]);
  return plusBias(n, widened(n[0]) + widened(n[1]), bias);
}

Vars skipLayerNormalization(N n) {
  const SDVariable sum = sumWithSkip(n, 4);
  Vars results = {castLike(layerNormBy(n, sum, 2), n[0]), {}, {}, castLike(sum, n[0])};
  if (n.wants(1) || n.wants(2)) {
    const SDVariable mean = n.sd.mean(sum, true, -1);
    results[1] = n.sd.castTo(mean, DataType::FLOAT);
    results[2] = inverseRootMeanSquare(sum - mean, {-1}, n.real("epsilon", kBertEpsilon));
  }
  return results;
}

Vars skipRmsNormalization(N n) {
  const SDVariable sum = sumWithSkip(n, 3);
  const double epsilon = n.real("epsilon", kBertEpsilon);
  const SDVariable y = n.nn.rmsNorm(sum, castLike(n[2], sum), -1, epsilon);
  Vars results = {castLike(y, n[0]), {}, {}, castLike(sum, n[0])};
  if (n.wants(1) || n.wants(2)) {
    results[2] = inverseRootMeanSquare(sum, {-1}, epsilon);
    results[1] = n.sd.zerosLike(results[2]);  // No mean is taken away.
  }
  return results;
}

Vars simplifiedLayerNormalization(N n) {
  const SDVariable y = applyRuleOf("RMSNormalization", n)[0];
  if (!n.wants(1)) return {y};
  const int64_t rank = knownRank(n[0]);
  const List axes = axesBetween(normalizeAxis(n.integer("axis", -1), rank), rank);
  return {y, inverseRootMeanSquare(n[0], axes, n.real("epsilon", 1e-5))};
}

/// For each row of the mask, input 7, how many tokens it keeps. 0 without a mask.
SDVariable keptTokenCounts(N n) {
  if (!n.has(7)) return n.sd.create({n.sd.sizeAt(n[0], 0)}, DataType::INT32);
  return n.sd.sum(n.sd.castTo(n.sd.eq(n[7], 1), DataType::INT32), 1);
}

Vars embedLayerNormalization(N n) {
  n.ignore({"mask_index_type"});  // It only helps to infer shapes.
  const auto rows = [&](size_t table, V ids) {
    return widened(gatherRows(requireRank(n[table], 2), asIndices(ids)));
  };
  const SDVariable ids = requireRank(n[0], 2);
  SDVariable sum = rows(2, ids) + rows(3, n.has(8) ? n[8] : positionsBelow(n.sd.sizeAt(ids, 1)));
  if (n.has(1) || n.has(4)) sum += rows(4, n[1]);
  return {castLike(layerNormBy(n, sum, 5), n[2]), keptTokenCounts(n), castLike(sum, n[2])};
}

SDVariable quickGelu(N n) {
  Activation swish("Swish");
  swish.alpha = n.real("alpha", 1.702);
  return swish(n[0]);
}

SDVariable fusedMatMul(N n) {
  const auto factor = [&](size_t i, std::string_view rowsComeFirst) {
    return n.flag(rowsComeFirst) ? moveAxis(n[i], 0, -2) : n[i];
  };
  const SDVariable y = n.sd.mmul(factor(0, "transBatchA"), factor(1, "transBatchB"),
                                 n.flag("transA"), n.flag("transB"), false);
  const double alpha = n.real("alpha", 1);
  return alpha == 1 ? y : castLike(widened(y) * alpha, y);
}

SDVariable fusedGemm(N n) {
  const SDVariable y = applyRuleOf("Gemm", n)[0];
  const std::string name = n.text("activation");
  const bool isSelu = name == "Selu";
  Activation function(isSelu ? "Elu" : name);
  if (function.parameters > 0) function.alpha = n.real("activation_alpha");
  if (function.parameters > 1) function.beta = n.real("activation_beta");
  return isSelu ? function(y) * n.real("activation_gamma") : function(y);
}

SDVariable fusedConv(N n) {
  SDVariable y = applyRuleOf("Conv", n)[0];
  if (n.has(3)) y += n[3];
  if (!n.hasAttribute("activation")) return y;
  const std::string name = n.text("activation");
  std::vector<double> given = n.reals("activation_params");
  const int needed = name == "Clip" ? 2 : Activation(name).parameters;
  if (std::ssize(given) < needed) throw ValueError(name, " needs ", needed, " activation_params");
  given.resize(2);
  if (name == "Clip") return castLike(n.sd.clipByValue(widened(y), given[0], given[1]), y);
  Activation function(name);
  function.alpha = given[0];
  function.beta = given[1];
  return function(y);
}

}  // namespace

Lowerings fusedLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"SimplifiedLayerNormalization", simplifiedLayerNormalization},
      {"com.microsoft.BiasGelu",
       [](N n) { return castLike(n.nn.gelu(plusBias(n, widened(n[0]), 1)), n[0]); }},
      {"com.microsoft.EmbedLayerNormalization", embedLayerNormalization},
      {"com.microsoft.FastGelu",
       [](N n) { return castLike(n.nn.tanhGelu(plusBias(n, widened(n[0]), 1)), n[0]); }},
      {"com.microsoft.FusedConv", fusedConv, "1 to 3 spatial axes"},
      {"com.microsoft.FusedGemm", fusedGemm},
      {"com.microsoft.FusedMatMul", fusedMatMul},
      {"com.microsoft.Gelu", [](N n) { return n.nn.gelu(n[0]); }},
      {"com.microsoft.QuickGelu", quickGelu},
      {"com.microsoft.SkipLayerNormalization", skipLayerNormalization},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skipRmsNormalization},
  });
  return kTable;
}

}  // namespace tapeless::onnx
