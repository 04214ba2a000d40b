// Distributions over counts and classes.

#include <array>
#include <limits>
#include <ranges>

#include "ops/distributions/family.h"
#include "ops/random/draws.h"
#include "ops/shape/checks.h"
#include "tapeless/ops/sd_nn.h"
#include "tapeless/ops/sd_random.h"

namespace tapeless::dist {
namespace {

using V = const SDVariable&;

using P = const Vars&;

constexpr double kNever = -std::numeric_limits<double>::infinity();

/// -q log q, from log q. What is impossible adds nothing, to the gradient either.
SDVariable shareOfEntropy(V logProbability) {
  const SDVariable safe = keptWhere(logProbability, logProbability.neq(kNever));
  return 0 - exp(safe) * safe;
}

SDVariable logOfPoisson(V rate, V k) { return gated(k, log(rate)) - rate - lgamma(k + 1); }

/// It has no closed form. Small rates take the sum, and large ones its asymptotic series.
SDVariable entropyOfPoisson(P p) {
  constexpr double kLargeRate = 64;
  constexpr int64_t kCounts = 160;
  constexpr std::array kSeries = {1.0 / 12,     1.0 / 24,      19.0 / 360,    9.0 / 80,
                                  863.0 / 2520, 1375.0 / 1008, 33953.0 / 5040};
  const SDBase sd = p[0].sd();
  const SDVariable counts = sd.range(0, kCounts, 1, DataType::DOUBLE);
  const SDVariable sum = shareOfEntropy(logOfPoisson(insertAxes(p[0], {-1}), counts)).sum(-1);
  SDVariable series = numberLike(sum, 0);
  for (const double weight : kSeries | std::views::reverse) series = (series + weight) / p[0];
  return sd.where((log(p[0]) + 1 + kLogTwoPi) / 2 - series, sum, p[0] > kLargeRate);
}

constexpr Family kPoisson{
    .isInvalid = [](P p) { return p[0] < 0; },
    .ranges = "the rate cannot be negative",
    .logProb =
        [](P p, V k, DataType) {
          return onSupport(logOfPoisson(p[0], k), k, k >= 0 && k.eq(floor(k)));
        },
    .sample =
        [](P p, V shape, DataType dtype) {
          return SDRandom(shape.graph()).poisson(repeated(p, shape)[0].castTo(dtype));
        },
    .entropy = entropyOfPoisson,
    .values = Family::Values::Counts,
};

/// The two ways to give a Bernoulli or a categorical distribution.
struct ByProbabilities {
  static constexpr std::string_view kRanges = "a probability must lie in [0, 1]";
  static SDVariable isInvalid(V q) { return q < 0 || q > 1; }
  static SDVariable logOfOne(V q) { return log(q); }
  static SDVariable logOfZero(V q) { return log1p(-q); }

  static SDVariable isInvalidRow(V q) { return q.sd().any(q < 0, -1) || q.sum(-1) <= 0; }
  static SDVariable logsOfRow(V q) { return log(q) - log(q.sum(true, -1)); }
};

struct ByLogits {
  static constexpr std::string_view kRanges = "a logit cannot be NaN";
  static SDVariable isInvalid(V logit) { return logit.math().isNaN(logit); }
  static SDVariable logOfOne(V logit) { return logOfZero(-logit); }
  static SDVariable logOfZero(V logit) { return 0 - elementwise(Routine::Softplus, {logit}); }

  static SDVariable isInvalidRow(V logits) {
    return !logits.math().isFinite(logits.sd().max(logits, -1));
  }
  static SDVariable logsOfRow(V logits) { return SDNN(logits.graph()).logSoftmax(logits); }
};

template <class By>
constexpr Family kBernoulli{
    .isInvalid = [](P p) { return By::isInvalid(p[0]) || p[0].math().isNaN(p[0]); },
    .ranges = By::kRanges,
    .logProb =
        [](P p, V x, DataType) {
          return onSupport(x.sd().where(By::logOfOne(p[0]), By::logOfZero(p[0]), x.eq(1)), x,
                           x.eq(0) || x.eq(1));
        },
    .sample =
        [](P p, V shape, DataType dtype) {
          const SDVariable chances =
              exp(By::logOfOne(repeated(p, shape)[0].castTo(DataType::DOUBLE)));
          return (drawUnit(shape.graph(), DataType::DOUBLE, chances.shape()) < chances)
              .castTo(dtype);
        },
    .entropy =
        [](P p) {
          return shareOfEntropy(By::logOfOne(p[0])) + shareOfEntropy(By::logOfZero(p[0]));
        },
    .values = Family::Values::Counts,
};

/// Element `classes` of each row, and -inf if it has none. The two broadcast, at any ranks.
SDVariable pickedFrom(V rows, V classes) {
  const SDBase sd = rows.sd();
  const SDVariable count = sd.sizeAt(rows, -1);
  const SDVariable batch = rows.sum(-1);
  const SDVariable starts = reshapeLike(positionsBelow(sd.size(batch)), batch) * count;
  const SDVariable exists = classes >= 0 && classes < count;
  return sd.where(sd.gather(flattened(rows), starts + keptWhere(classes, exists), 0), kNever,
                  exists);
}

template <class By>
constexpr Family kCategorical{
    .isInvalid = [](P p) { return By::isInvalidRow(p[0]); },
    .ranges = "each row must give some class a chance, and none a negative or infinite one",
    .logProb = [](P p, V x, DataType) { return pickedFrom(By::logsOfRow(p[0]), x); },
    .sample =
        [](P p, V shape, DataType) {
          return SDRandom(shape.graph()).categorical(repeated({By::logsOfRow(p[0])}, shape)[0]);
        },
    .entropy = [](P p) { return shareOfEntropy(By::logsOfRow(p[0])).sum(-1); },
    .values = Family::Values::Classes,
};

}  // namespace

Poisson::Poisson(const Parameter& rate) : Distribution(kPoisson, {rate}) {}

Bernoulli::Bernoulli(const Family& family, const Parameter& parameter)
    : Distribution(family, {parameter}) {}
Bernoulli::Bernoulli(const Parameter& probability)
    : Bernoulli(kBernoulli<ByProbabilities>, probability) {}
Bernoulli Bernoulli::fromLogits(const Parameter& logit) { return {kBernoulli<ByLogits>, logit}; }

Categorical::Categorical(const Family& family, V parameter) : Distribution(family, {parameter}) {}
Categorical::Categorical(V probabilities)
    : Categorical(kCategorical<ByProbabilities>, probabilities) {}
Categorical Categorical::fromLogits(V logits) { return {kCategorical<ByLogits>, logits}; }

}  // namespace tapeless::dist
