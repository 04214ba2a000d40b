// Ops that draw random numbers.

#include <array>

#include "serialization/onnx/node.h"
#include "tapeless/ops/sd_random.h"

namespace tapeless::onnx {
namespace {

/// ONNX fixes no generator, so a seed promises only that runs can be repeated, as ours all can.
SDRandom generatorOf(N n) {
  n.ignore({"seed"});
  return SDRandom(n.sd.graph());
}

SDVariable uniformOf(N n, const Sizes& shape, DataType fallback) {
  return generatorOf(n).uniform(n.real("low", 0), n.real("high", 1), n.dataType("dtype", fallback),
                                shape);
}

SDVariable normalOf(N n, const Sizes& shape, DataType fallback) {
  return generatorOf(n).normal(n.real("mean", 0), n.real("scale", 1), n.dataType("dtype", fallback),
                               shape);
}

/// For each element of `like`, true with that chance.
SDVariable coinsOf(N n, V like, V chance) {
  const SDVariable wide = widened(chance);
  return generatorOf(n).uniform(0, 1, wide.dataType(), n.sd.shape(like)) < wide;
}

Vars dropout(N n) {
  n.ignore({"seed", "ratio"});
  const SDVariable ratio = n.has(1) ? asScalar(n[1]) : n.sd.constant(0.5F);
  if (!n.has(2) || uniformValue(n[2]) == 0) {
    return {n[0], n.wants(1) ? filledLike(n[0], n.opset < 10 ? n[0].dataType() : DataType::BOOL, 1)
                             : SDVariable()};
  }
  const SDVariable share = n.sd.where(1 - ratio, numberLike(ratio, 1), asScalar(n[2]));
  const SDVariable kept = coinsOf(n, n[0], share);
  return {n.sd.where(n[0] / castLike(share, n[0]), numberLike(n[0], 0), kept), kept};
}

}  // namespace

Lowerings randomLowerings() {
  constexpr std::string_view kOwnNumbers = "draws from the graph's seed";
  static constexpr auto kTable = std::to_array<Lowering>({
      {"Bernoulli",
       [](N n) {
         return n.sd.castTo(coinsOf(n, n[0], n[0]), n.dataType("dtype", n[0].dataType()));
       },
       kOwnNumbers},
      {"Dropout", dropout, kOwnNumbers},
      {"RandomNormal", [](N n) { return normalOf(n, n.integers("shape"), DataType::FLOAT); },
       kOwnNumbers},
      {"RandomNormalLike", [](N n) { return normalOf(n, n.sd.shape(n[0]), n[0].dataType()); },
       kOwnNumbers},
      {"RandomUniform", [](N n) { return uniformOf(n, n.integers("shape"), DataType::FLOAT); },
       kOwnNumbers},
      {"RandomUniformLike", [](N n) { return uniformOf(n, n.sd.shape(n[0]), n[0].dataType()); },
       kOwnNumbers},
  });
  return kTable;
}

}  // namespace tapeless::onnx
