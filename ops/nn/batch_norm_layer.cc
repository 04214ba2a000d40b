// Batch normalisation with running statistics of its own.

#include "graph/dependencies.h"
#include "ops/building/families.h"
#include "ops/building/toolkit.h"
#include "ops/nn/normalization.h"
#include "ops/queries/query.h"
#include "ops/random/keys.h"
#include "tapeless/ops/control/control_flow.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// (x, variable, next, settled) is x. See `OpTraits::Kind::Track`. `settled` is where many steps on
/// this batch would lead; files of version 1 lack it.
struct Track {
  static constexpr std::string_view kName = "track";

  static OpTraits traits() { return {OpTraits::Kind::Track}; }
  static TensorType infer(const InferContext& c) {
    if (c.inputCount() != 3 && c.inputCount() != 4) {
      throw ValueError("it takes 3 or 4 inputs, not ", c.inputCount());
    }
    for (size_t i = 2; i < c.inputCount(); ++i) {
      c.requireSameType(1, i);
      if (c.shape(i).isCompatibleWith(c.shape(1))) continue;
      throw ShapeError(c.describe(1), " cannot become ", c.describe(i));
    }
    return c.input(0);
  }
  static Rewrite::Result decompose(const Rewrite& r) { return r.input(0); }
  static void gradient(GradContext& g) { g.set(0, g.dy()); }
};

/// Has `statistic` follow `sample`, except where that is not finite, as that of an empty batch.
SDVariable tracking(V y, V statistic, V sample, double decay) {
  const SDVariable own = reshapeLike(sample, statistic);
  return addNode(Track{}, {y, statistic, finiteOr(decay * statistic + (1 - decay) * own, statistic),
                           decay == 1 ? statistic : finiteOr(own, statistic)});
}

/// It is FLOAT for the half types, which would round small changes away and overflow early.
SDVariable addStatistic(V like, std::string_view role, double start) {
  Graph& graph = like.graph();
  if (like.getShape().hasUnknownDimension()) {
    throw ShapeError("every size of ", like, " must be known");
  }
  const SDVariable statistic =
      like.sd().var(NDArray::full(like.getShape(), computeType(like.dataType()), start));
  const SharedName& layer = graph.currentCall->result;
  const std::string name = layer ? message(*layer, "/", role) : graph.names().generate(role);
  graph.setName(statistic.id(), name);
  return statistic;
}

bool dependsOnVariable(V x) {
  bool found = false;
  neededNodes(x.graph(), ValueIds{x.graph().behindSwitches(x.id())}, [&](ValueId id) {
    found |= x.graph().value(id).kind == VariableType::VARIABLE;
    return found;
  });
  return found;
}

}  // namespace

SDVariable SDNN::batchNormLayerImpl(V x, V gamma, V beta, const Axes& axes, double decay,
                                    double epsilon) const {
  requireSameType(require(x, kFloating), gamma);
  if (!(decay >= 0 && decay <= 1)) throw ValueError("the decay must lie in [0, 1], but is ", decay);
  const SDBase sd = x.sd();
  const SDVariable mean = addStatistic(gamma, "running_mean", 0);
  const SDVariable variance = addStatistic(gamma, "running_variance", 1);
  const auto byBatch = [&] {
    const NormalizedBatch batch = normalizeByBatch(x, gamma, beta, axes.values, epsilon);
    return tracking(tracking(batch.y, mean, batch.mean, decay), variance, batch.variance, decay);
  };
  const auto byHistory = [&] {
    return castLike(batchNorm(widened(x), sd.stopGradient(mean), sd.stopGradient(variance),
                              widened(gamma), widened(beta), epsilon, axes),
                    x);
  };
  const bool hasWeights = dependsOnVariable(gamma) || dependsOnVariable(beta);
  return control::choose(isBeingTrained(hasWeights ? Vars{gamma, beta} : Vars{mean, variance}),
                         byBatch, byHistory)[0];
}

void registerBatchNormLayerOps(OpRegistry& ops) { ops.add<Track>(); }

}  // namespace tapeless
