// Distributions over real numbers.

#include <numbers>

#include "ops/distributions/family.h"
#include "ops/random/draws.h"
#include "ops/statistics/squares.h"

namespace tapeless::dist {
namespace {

using V = const SDVariable&;

using P = const Vars&;

/// (mean, stddev)
constexpr Family kNormal{
    .isInvalid = [](P p) { return p[1] <= 0; },
    .ranges = "the standard deviation must be above 0",
    .logProb =
        [](P p, V x, DataType) {
          return -0.5 * square((x - p[0]) / p[1]) - (log(p[1]) + kLogTwoPi / 2);
        },
    .sample =
        [](P p, V shape, DataType dtype) {
          const Vars each = repeated(p, shape);
          return (each[0] + each[1] * noiseLike(each[0])).castTo(dtype);
        },
    .entropy = [](P p) { return broadcastLike(log(p[1]) + (1 + kLogTwoPi) / 2, p[0] + p[1]); },
};

/// The logarithm of the peak of Student's standard density. Its terms cancel, so it is in DOUBLE.
SDVariable logPeakOfT(V degrees) {
  const SDVariable n = inDouble(degrees);
  return castLike(lgamma((n + 1) / 2) - lgamma(n / 2) - log(n * std::numbers::pi) / 2, degrees);
}

/// (degrees of freedom, location, scale)
constexpr Family kStudentT{
    .isInvalid = [](P p) { return p[0] <= 0 || p[2] <= 0; },
    .ranges = "the degrees of freedom and the scale must be above 0",
    .logProb =
        [](P p, V x, DataType) {
          return logPeakOfT(p[0]) - log(p[2]) -
                 (p[0] + 1) / 2 * log1p(square((x - p[1]) / p[2]) / p[0]);
        },
    .sample =
        [](P p, V shape, DataType dtype) {
          const Vars each = repeated(p, shape);
          const SDVariable half = inDouble(each[0]) / 2;
          const SDVariable stretch = castLike(exp((log(half) - drawLogGamma(half)) / 2), p[0]);
          return (each[1] + each[2] * noiseLike(stretch) * stretch).castTo(dtype);
        },
    .entropy =
        [](P p) {
          const SDVariable power = (p[0] + 1) / 2;
          const SDVariable standard =
              power * (digamma(power) - digamma(p[0] / 2)) - logPeakOfT(p[0]);
          return broadcastLike(standard + log(p[2]), p[0] + p[1] + p[2]);
        },
};

SDVariable eitherIsNotPositive(P p) { return p[0] <= 0 || p[1] <= 0; }

/// `x` for each distribution of the batch. In an empty one, no infinite slope of x is then left.
SDVariable forEach(P p, V x) { return broadcastLike(x, x + p[0] + p[1]); }

/// (shape, rate)
constexpr Family kGamma{
    .isInvalid = eitherIsNotPositive,
    .ranges = "the shape and the rate must be above 0",
    .logProb =
        [](P p, V given, DataType) {
          const SDVariable x = forEach(p, given);
          return onSupport(gated(p[0] - 1, log(x)) - p[1] * x, x, x >= 0) +
                 (p[0] * log(p[1]) - lgamma(p[0]));
        },
    .sample =
        [](P p, V shape, DataType dtype) {
          const Vars each = repeated(p, shape);
          return drawGamma(each[0], each[1], dtype);
        },
    .entropy = [](P p) { return p[0] + lgamma(p[0]) + (1 - p[0]) * digamma(p[0]) - log(p[1]); },
};

SDVariable logBeta(V a, V b) { return lgamma(a) + lgamma(b) - lgamma(a + b); }

constexpr Family kBeta{
    .isInvalid = eitherIsNotPositive,
    .ranges = "a and b must be above 0",
    .logProb =
        [](P p, V given, DataType) {
          const SDVariable x = forEach(p, given);
          const SDVariable powers = gated(p[0] - 1, log(x)) + gated(p[1] - 1, log1p(-x));
          return onSupport(powers, x, x >= 0 && x <= 1) -
                 castLike(logBeta(inDouble(p[0]), inDouble(p[1])), x);
        },
    .sample =
        [](P p, V shape, DataType dtype) {
          const Vars each = repeated(p, shape);
          return drawBeta(each[0], each[1], dtype);
        },
    .entropy =
        [](P p) {
          const SDVariable whole = digamma(p[0] + p[1]);
          return logBeta(p[0], p[1]) + (p[0] - 1) * (whole - digamma(p[0])) +
                 (p[1] - 1) * (whole - digamma(p[1]));
        },
};

}  // namespace

Normal::Normal(const Parameter& mean, const Parameter& stddev)
    : Distribution(kNormal, {mean, stddev}) {}

StudentT::StudentT(const Parameter& degreesOfFreedom, const Parameter& location,
                   const Parameter& scale)
    : Distribution(kStudentT, {degreesOfFreedom, location, scale}) {}

Gamma::Gamma(const Parameter& shape, const Parameter& rate) : Distribution(kGamma, {shape, rate}) {}

Beta::Beta(const Parameter& a, const Parameter& b) : Distribution(kBeta, {a, b}) {}

}  // namespace tapeless::dist
