// Distributions over vectors, which lie along the last axis.

#include <algorithm>

#include "core/rounding.h"
#include "ops/distributions/family.h"
#include "ops/linalg/diagonal.h"
#include "ops/linalg/matrix_tools.h"
#include "ops/random/draws.h"
#include "ops/shape/checks.h"
#include "ops/statistics/squares.h"
#include "tapeless/ops/sd_linalg.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless::dist {
namespace {

using V = const SDVariable&;

using P = const Vars&;

/// `x`, whose last axis must have that of `like`: a size of 1 would broadcast silently.
SDVariable withLengthOf(V x, V like) {
  const SDBase sd = x.sd();
  return requireNone(x, sd.neq(sd.sizeAt(x, -1), sd.sizeAt(like, -1)),
                     ShapeError("the vectors must all have one length"));
}

SDVariable logBeta(V concentrations) {
  const SDVariable a = inDouble(concentrations);
  return castLike(lgamma(a).sum(-1) - lgamma(a.sum(-1)), concentrations);
}

constexpr Family kDirichlet{
    .isInvalid = [](P p) { return p[0].sd().any(p[0] <= 0, -1); },
    .ranges = "the concentrations must be above 0",
    .logProb =
        [](P p, V given, DataType dtype) {
          const SDVariable x = withLengthOf(given, p[0]);
          const SDVariable total = x.sum(-1);
          const SDVariable isInside = x.sd().all(x >= 0, -1) &&
                                      abs(total - 1) <= std::max(1e-4, 2 * spacingAboveOne(dtype));
          return onSupport(gated(p[0] - 1, log(x)).sum(-1), total, isInside) - logBeta(p[0]);
        },
    .sample =
        [](P p, V shape, DataType dtype) {
          return keptPositive(SDNN(shape.graph()).softmax(drawLogGamma(repeated(p, shape)[0])),
                              dtype, 2);
        },
    .entropy =
        [](P p) {
          return logBeta(p[0]) +
                 ((p[0] - 1) * (digamma(p[0].sum(true, -1)) - digamma(p[0]))).sum(-1);
        },
};

/// Applies `product`, of matrices and columns, to the vectors `x`. One matrix meets all at once.
template <class Product>
SDVariable onVectors(V matrices, V x, const Product& product) {
  if (!matrices.getShape().isMatrix()) {
    return dropAxes(product(matrices, insertAxes(x, {-1})), {-1});
  }
  const SDVariable columns = transposeMatrices(x.reshape({-1, x.sd().sizeAt(x, -1)}));
  return reshapeLike(transposeMatrices(product(matrices, columns)), x);
}

SDVariable diagonalsOf(V factors) { return keptWhere(factors, diagonalMask(factors)).sum(-1); }

SDVariable entropyOfFactor(V factor, double perAxis) {
  return (log(diagonalsOf(factor)) + perAxis).sum(-1);
}

/// (mean, a matrix from which kFactor gives the lower triangular factor of the covariance)
template <SDVariable (*kFactor)(V)>
constexpr Family kMultivariateNormal{
    .isInvalid = [](P p) { return p[1].sd().any(diagonalsOf(p[1]) <= 0, -1); },
    .ranges = "the diagonal of the matrix must be above 0",
    .logProb =
        [](P p, V x, DataType) {
          const SDVariable factor = kFactor(p[1]);
          const SDVariable offsets = withLengthOf(x, factor) - withLengthOf(p[0], factor);
          const SDVariable standard = onVectors(
              factor, offsets, [](V a, V b) { return SDLinalg(a.graph()).triangularSolve(a, b); });
          return -0.5 * square(standard).sum(-1) - entropyOfFactor(factor, kLogTwoPi / 2);
        },
    .sample =
        [](P p, V shape, DataType dtype) {
          const SDVariable factor = kFactor(p[1]);
          const SDVariable means =
              repeated({withLengthOf(p[0], factor), diagonalsOf(factor)}, shape)[0];
          return (means + onVectors(factor, noiseLike(means), [](V a, V b) { return a.mmul(b); }))
              .castTo(dtype);
        },
    .entropy =
        [](P p) {
          const SDVariable entropy = entropyOfFactor(kFactor(p[1]), (1 + kLogTwoPi) / 2);
          return entropy + p[0].sd().zerosLike(withLengthOf(p[0], p[1]).sum(-1));
        },
};

SDVariable factorOfCovariance(V covariance) {
  return SDLinalg(covariance.graph()).cholesky(covariance);
}

SDVariable lowerTriangleOf(V factor) {
  return SDLinalg(factor.graph())
      .matrixBandPart(requireShapeOf(factor, transposeMatrices(factor)), -1, 0);
}

}  // namespace

Dirichlet::Dirichlet(V concentrations) : Distribution(kDirichlet, {concentrations}) {}

MultivariateNormal::MultivariateNormal(const Family& family, V mean, V matrix)
    : Distribution(family, {mean, matrix}) {}

MultivariateNormal::MultivariateNormal(V mean, V covariance)
    : MultivariateNormal(kMultivariateNormal<factorOfCovariance>, mean, covariance) {}

MultivariateNormal MultivariateNormal::fromCholesky(V mean, V factor) {
  return {kMultivariateNormal<lowerTriangleOf>, mean, factor};
}

}  // namespace tapeless::dist
