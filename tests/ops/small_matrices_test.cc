// Properties of linear algebra at each size that has kernels of its own, and just beyond.

#include <cmath>

#include <catch2/generators/catch_generators_range.hpp>

#include "tests/support/checks.h"

namespace tapeless {

TEST_CASE("Small matrices are solved and factorised, each as if it were alone") {
  const int64_t n = GENERATE(range(1, 19));
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const double tolerance = dtype == DataType::FLOAT ? 1e-4 : 1e-12;
  CAPTURE(n, dtype);
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(dtype, {-1, n, n});
  const SDVariable identity = sd.math().eye(n, n, dtype);
  const SDVariable definite = x.mmul(x, true, false, false) / n + identity;
  const SDVariable needsPivots = sd.reverse(definite, {1});
  const SDVariable lower = sd.linalg().cholesky(definite);
  const Vars qr = sd.linalg().qr(x, false);
  const Vars svd = sd.linalg().svd(x, false);
  const Vars eigh = sd.linalg().eigh(definite);
  const auto scaled = [&](const SDVariable& u, const SDVariable& s, const SDVariable& v) {
    return (u * sd.expandDims(s, 1)).mmul(v, false, true, false);
  };
  const SDVariable determinant = sd.math().matrixDeterminant(needsPivots);
  const Vars zeros = {
      lower.mmul(lower, false, true, false) - definite,
      lower.mmul(sd.linalg().triangularSolve(lower, x, true, false)) - x,
      needsPivots.mmul(sd.linalg().solve(needsPivots, x)) - x,
      needsPivots.mmul(sd.math().matrixInverse(needsPivots)) - identity,
      determinant / sd.prod(eigh[0], 1) - (n / 2 % 2 == 0 ? 1 : -1),
      qr[0].mmul(qr[1]) - x,
      qr[0].mmul(qr[0], true, false, false) - identity,
      scaled(svd[1], svd[0], svd[2]) - x,
      svd[1].mmul(svd[1], true, false, false) - identity,
      scaled(eigh[1], eigh[0], eigh[1]) - definite,
  };
  const NDArray batch = normalArray({11, n, n}, n, dtype);
  for (size_t i = 0; i < zeros.size(); ++i) {
    CAPTURE(i);
    CHECK(sd.max(abs(zeros[i])).eval({{x, batch}}).item() < tolerance);
  }
  for (const SDVariable& result : {qr[0], svd[1], sd.math().matrixInverse(x)}) {
    CHECK(result.eval({{x, batch}}).get({6}) ==
          result.eval({{x, batch.slice({indices::range(6, 7)})}}).get({0}));
  }
}

TEST_CASE("A large Cholesky factor has the gradient that its determinant must have") {
  const int64_t n = GENERATE(17, 97, 300);
  const SameDiff sd;
  const SDVariable x = sd.constant(normalArray({n, n}, 1));
  const SDVariable identity = sd.math().eye(n, n, DataType::DOUBLE);
  const SDVariable a = sd.var((x.mmul(x, true, false, false) / n + identity).eval());
  CHECK_CLOSE(a.mmul(sd.gradients(sd.linalg().logdet(a), {a})[0]).eval(), identity.eval(), 1e-11);
  const SDVariable along = sd.var(NDArray::vectorOf({0.1, 0.0}));
  const Vars t = sd.unstack(along, 0, 2);
  checkGradient((sd.linalg().cholesky(a + t[0] * identity + t[1] * x / n) * x).mean(), {along});
}

TEST_CASE("A matrix without a Cholesky factor spoils no other's value or gradient") {
  const int64_t n = GENERATE(2, 40);
  const SameDiff sd = eachWayToRun();
  const SDVariable scales = sd.var(NDArray::vectorOf({4.0, -1.0, 9.0}));
  const Vars tried =
      sd.linalg().tryCholesky(scales.reshape({3, 1, 1}) * sd.math().eye(n, n, DataType::DOUBLE));
  CHECK(tried[1].eval() == NDArray::vectorOf({true, false, true}));
  const SDVariable roots = tried[0].sum({1, 2}) / n;
  CHECK(std::isnan(roots.eval().get({1}).item()));
  CHECK(roots.eval().get({2}).item() == 3);
  CHECK_CLOSE(sd.gradients(roots, {scales})[0].eval(), NDArray::vectorOf({0.25, 0.0, 1.0 / 6}),
              1e-14);
}

}  // namespace tapeless
