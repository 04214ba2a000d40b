#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/rounding.h"
#include "kernels/nucleus.h"
#include "kernels/random.h"
#include "ops/building/families.h"
#include "ops/random/draws.h"
#include "ops/random/keys.h"
#include "ops/shape/checks.h"
#include "tapeless/ops/control/control_flow.h"
#include "tapeless/ops/sd_nn.h"
#include "tapeless/ops/sd_random.h"

namespace tapeless {
namespace {

void requireProbability(double p) {
  if (!(p >= 0 && p <= 1)) throw ValueError("a probability must lie in [0, 1], not be ", p);
}

void requireNormal(double mean, double stddev, DataType dtype) {
  requireDtype(dtype, kFloating);
  if (std::isfinite(mean) && std::isfinite(stddev) && stddev >= 0) return;
  throw ValueError("there is no normal distribution with mean ", mean, " and deviation ", stddev);
}

struct RandomTruncatedNormal : RandomOp {
  static constexpr std::string_view kName = "random_truncated_normal";

  void fields(FieldVisitor& v) { v("stream", stream); }
  static TensorType infer(const InferContext& c) { return drawnType(c, DataType::DOUBLE); }
  Kernel bind(const BindContext& c) const {
    return kernels::randomTruncatedNormal(c.output(), stream, c.options);
  }
};

struct RandomBinomial : RandomOp {
  static constexpr std::string_view kName = "random_binomial";
  int64_t trials = 0;
  double p = 0;

  void fields(FieldVisitor& v) {
    v("trials", trials);
    v("p", p);
    v("stream", stream);
  }
  TensorType infer(const InferContext& c) const {
    if (trials < 0 || trials > int64_t{1} << 53) {
      throw ValueError("the number of trials must be from 0 to 2^53, not ", trials);
    }
    requireProbability(p);
    return drawnType(c, DataType::INT64);
  }
  Kernel bind(const BindContext& c) const {
    return kernels::randomBinomial(c.output(), stream, trials, p, c.options);
  }
};

/// (key, rates)
struct RandomPoisson : RandomOp {
  static constexpr std::string_view kName = "random_poisson";

  void fields(FieldVisitor& v) { v("stream", stream); }
  static OpTraits traits() { return {.canFail = true}; }
  static TensorType infer(const InferContext& c) { return {DataType::INT64, parameterShape(c)}; }
  Kernel bind(const BindContext& c) const {
    return kernels::randomPoisson(c.output(), stream, c.options);
  }
};

/// Counts in `dtype`, which they must not wrap round or overflow.
SDVariable poissonCounts(const SDVariable& rates, DataType dtype) {
  const SDVariable counts = drawn(RandomPoisson{}, rates);
  const SDVariable cast = counts.castTo(dtype);
  const SDVariable isLost =
      isFloating(dtype) ? cast.math().isInfinite(cast) : castLike(cast, counts).neq(counts);
  return requireNone(cast, isLost, ValueError("a count is too large for ", dtype));
}

/// Keeps the fewest of the largest weights of each row that make up `share` of its sum.
struct Nucleus {
  static constexpr std::string_view kName = "nucleus";
  static constexpr size_t kInputs = 1;
  double share = 1;

  void fields(FieldVisitor& v) { v("share", share); }
  TensorType infer(const InferContext& c) const {
    requireProbability(share);
    if (c.dataType(0) != DataType::DOUBLE) throw TypeError(c.describe(0), " must be float64");
    c.requireRankAtLeast(0, 1);
    return c.input(0);
  }
  SDVariable overSteps(const OverSteps& s) const { return addNode(*this, {s.input(0)}); }
  Kernel bind(const BindContext& c) const { return kernels::nucleus(c.input(0), share, c.options); }
};

void requireSampling(const SamplingOptions& options) {
  if (!(options.temperature >= 0 && std::isfinite(options.temperature))) {
    throw ValueError("the temperature cannot be ", options.temperature);
  }
  if (options.topK < 0) throw ValueError("topK cannot be ", options.topK);
  if (!(options.topP > 0 && options.topP <= 1)) {
    throw ValueError("topP must lie in (0, 1], not be ", options.topP);
  }
}

bool isFiniteIn(DataType dtype, Num number) {
  return std::isfinite(NDArray::full({}, dtype, number).item());
}

/// What stands for a unit number of 0: the middle between that and the next.
double leastUnit(DataType dtype) { return dtype == DataType::DOUBLE ? 0x1p-54 : 0x1p-25; }

/// Throws unless `dtype` holds `usual`, which hardly one draw in 10,000 passes in size.
void requireRoom(DataType dtype, double usual) {
  if (usual <= largestFinite(dtype)) return;
  throw ValueError("the distribution is too wide for ", dtype, ": it reaches ", usual);
}

/// `x` in `dtype`, where it stays finite. `reach` is a size that no draw passes.
SDVariable keptFinite(const SDVariable& x, DataType dtype, double reach) {
  const SDBase sd = x.sd();
  if (reach <= largestFinite(dtype)) return sd.castTo(x, dtype);
  const SDVariable most = numberLike(x, largestFinite(dtype));
  return sd.castTo(sd.min(sd.max(x, -most), most), dtype);
}

/// In standard deviations: a size that normal draws seldom pass, and one that `drawNormal` cannot.
constexpr double kUsualNormal = 4;
constexpr double kFarthestNormal = 9;

/// A class for each row of `logits`, whose largest are `peaks`, by the temperature and `topP`.
SDVariable drawClasses(const SDVariable& logits, const SDVariable& peaks,
                       const SamplingOptions& options) {
  const SDBase sd = logits.sd();
  const SDVariable shifted = logits.castTo(DataType::DOUBLE) - peaks.castTo(DataType::DOUBLE);
  SDVariable weights = exp(options.temperature == 1 ? shifted : shifted / options.temperature);
  if (options.topP < 1) weights = addNode(Nucleus{options.topP}, {weights});
  const SDVariable bounds = sd.cumsum(weights, -1);
  const SDVariable point =
      sd.max(bounds, true, -1) * drawUnit(logits.graph(), DataType::DOUBLE, sd.shape(peaks));
  return sd.sum((bounds <= point).castTo(DataType::INT64), -1);
}

}  // namespace

SDVariable SDRandom::uniformImpl(double min, double max, DataType dtype, const Sizes& shape) const {
  if (!(min < max) || !std::isfinite(max - min)) {
    throw ValueError("[", min, ", ", max, ") is not a finite range with something in it");
  }
  requireDtype(dtype, kFloating);
  if (!isFiniteIn(dtype, min) || !isFiniteIn(dtype, max) ||
      !isFiniteIn(computeType(dtype), max - min)) {
    throw ValueError("[", min, ", ", max, ") is too wide for ", dtype);
  }
  const SDBase sd(graph());
  const SDVariable value = sd.castTo(min + (max - min) * drawUnit(graph(), dtype, shape), dtype);
  // Rounding may have carried a value over either end.
  const NDArray lowest =
      min == 0 ? nearestInside(
                     std::max(max * leastUnit(dtype), std::numeric_limits<double>::denorm_min()),
                     dtype, true)
               : nearestInside(min, dtype, true);
  const NDArray highest = nearestInside(max, dtype, false);
  if (lowest.item() > highest.item()) {
    throw ValueError("no ", dtype, " lies in [", min, ", ", max, ")");
  }
  return sd.min(sd.max(value, sd.constant(lowest)), sd.constant(highest));
}

SDVariable SDRandom::normalImpl(double mean, double stddev, DataType dtype,
                                const Sizes& shape) const {
  requireNormal(mean, stddev, dtype);
  requireRoom(dtype, std::abs(mean) + kUsualNormal * stddev);
  return keptFinite(drawNormal(graph(), mean, stddev, dtype, shape), dtype,
                    std::abs(mean) + kFarthestNormal * stddev);
}

SDVariable SDRandom::logNormalImpl(double mean, double stddev, DataType dtype,
                                   const Sizes& shape) const {
  requireNormal(mean, stddev, dtype);
  requireRoom(dtype, std::exp(mean + kUsualNormal * stddev));
  const SDBase sd(graph());
  const SDVariable value = keptFinite(exp(normal(mean, stddev, computeType(dtype), shape)), dtype,
                                      std::exp(mean + kFarthestNormal * stddev));
  return sd.max(value, sd.constant(positiveAtLeast(0, dtype)));
}

SDVariable SDRandom::normalTruncatedImpl(double mean, double stddev, DataType dtype,
                                         const Sizes& shape) const {
  requireNormal(mean, stddev, dtype);
  requireRoom(dtype, std::abs(mean) + 2 * stddev);
  const SDBase sd(graph());
  SDVariable value =
      (mean + stddev * drawn(RandomTruncatedNormal{}, shape.toVariable(graph()))).castTo(dtype);
  const NDArray lowest = nearestInside(mean - 2 * stddev, dtype, true);
  const NDArray highest = atMost(mean + 2 * stddev, dtype);
  if (lowest.item() > highest.item()) return value;  // It is all but a constant.
  return sd.min(sd.max(value, sd.constant(lowest)), sd.constant(highest));
}

SDVariable SDRandom::exponentialImpl(double lambda, DataType dtype, const Sizes& shape) const {
  if (!(lambda > 0 && std::isfinite(lambda))) throw ValueError("lambda cannot be ", lambda);
  constexpr double kUsual = 10;  // In means.
  constexpr double kFarthest = 37;
  requireDtype(dtype, kFloating);
  requireRoom(dtype, kUsual / lambda);
  const SDBase sd(graph());
  const SDVariable value =
      keptFinite(log1p(-drawUnit(graph(), dtype, shape)) / -lambda, dtype, kFarthest / lambda);
  return sd.max(value, sd.constant(positiveAtLeast(leastUnit(dtype) / lambda, dtype)));
}

SDVariable SDRandom::bernoulliImpl(double p, DataType dtype, const Sizes& shape) const {
  requireDtype(dtype, kNumericOrBool);
  requireProbability(p);
  return (drawUnit(graph(), DataType::DOUBLE, shape) < p).castTo(dtype);
}

SDVariable SDRandom::binomialImpl(int64_t trials, double p, DataType dtype,
                                  const Sizes& shape) const {
  requireDtype(dtype, kNumeric);
  const SDVariable counts = drawn(RandomBinomial{{}, trials, p}, shape.toVariable(graph()));
  if (!isFiniteIn(dtype, trials)) throw ValueError("the dtype ", dtype, " cannot hold ", trials);
  if (!isFloating(dtype)) return counts.castTo(dtype);
  const SDBase sd(graph());
  return sd.min(counts.castTo(dtype), sd.constant(atMost(static_cast<double>(trials), dtype)));
}

SDVariable SDRandom::poissonImpl(const SDVariable& rate) const {
  return poissonCounts(require(rate, kFloating).castTo(DataType::DOUBLE), rate.dataType());
}

SDVariable SDRandom::poissonImpl(double rate, DataType dtype, const Sizes& shape) const {
  requireDtype(dtype, kNumeric);
  kernels::requirePoissonRate(rate);
  return poissonCounts(SDBase(graph()).fill(shape, DataType::DOUBLE, rate), dtype);
}

SDVariable SDRandom::categoricalImpl(const SDVariable& logits) const {
  return categorical(logits, SamplingOptions());
}

SDVariable SDRandom::categoricalImpl(const SDVariable& logits,
                                     const SamplingOptions& options) const {
  requireSampling(options);
  const SDBase sd(graph());
  const SDVariable x = widened(require(logits, kFloating));
  const SDVariable peaks = sd.max(x, true, -1);
  const auto checked = [&](const SDVariable& classes) {
    return requireNonNegative(classes, x.math().isFinite(peaks).castTo(DataType::INT64) - 1,
                              ValueError("the largest logit of a row is NaN or infinite"));
  };
  if (options.temperature == 0) return checked(sd.argmax(x, -1));
  if (options.topK == 0) return checked(drawClasses(x, peaks, options));
  const Vars top = SDNN(graph()).topK(x, sd.scalarMin(sd.sizeAt(x, -1), options.topK));
  const SDVariable ranks = insertAxes(checked(drawClasses(top[0], peaks, options)), {-1});
  return dropAxes(x.math().takeAlongAxis(top[1], ranks, -1), {-1});
}

SDVariable SDNN::dropoutImpl(const SDVariable& x, DropRate rate) const {
  const SDBase sd = require(x, kFloating).sd();
  requireProbability(rate.value);
  if (rate.value == 0) return x;
  const auto dropping = [&] {
    const SDVariable isDropped = drawUnit(graph(), DataType::FLOAT, sd.shape(x)) < rate.value;
    return sd.where(numberLike(x, 0), castLike(widened(x) * (1 / (1 - rate.value)), x), isDropped);
  };
  return control::choose(isTraining(graph()), dropping, [&] { return x; })[0];
}

void registerRandomOps(OpRegistry& ops) {
  ops.add<RandomTruncatedNormal>();
  ops.add<RandomBinomial>();
  ops.add<RandomPoisson>();
  ops.add<Nucleus>();
}

}  // namespace tapeless
