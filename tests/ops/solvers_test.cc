// Singular, nearly singular and badly scaled systems.

#include <cmath>

#include "tests/support/checks.h"

namespace tapeless {
namespace {

using Matrix = std::vector<std::vector<double>>;

SDVariable matrixIn(const SameDiff& sd, DataType dtype, const Matrix& rows) {
  std::vector<double> values;
  for (const std::vector<double>& row : rows) values.insert(values.end(), row.begin(), row.end());
  return sd.var(NDArray::vectorOf(values).withShape({rows.size(), rows[0].size()}).castTo(dtype));
}

/// Whether each element is right to a few digits less than its dtype has.
bool isNearly(const SDVariable& x, const std::vector<double>& expected) {
  const NDArray values = x.eval().castTo(DataType::DOUBLE).withShape({-1});
  UNSCOPED_INFO(values);
  return values.allClose(NDArray::vectorOf(expected),
                         x.dataType() == DataType::FLOAT ? 1e-5 : 1e-13, 0);
}

}  // namespace

TEST_CASE("lstsq gives the shortest solution of a system without full rank") {
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const bool fast = GENERATE(true, false);
  const SameDiff sd = eachWayToRun();
  const auto solution = [&](const Matrix& a, const Matrix& b, double l2 = 0) {
    return sd.linalg().lstsq(matrixIn(sd, dtype, a), matrixIn(sd, dtype, b), l2, fast);
  };
  CAPTURE(dtype, fast);
  CHECK(isNearly(solution({{1, 1}, {1, 1}}, {{1}, {3}}), {1, 1}));
  CHECK(isNearly(solution({{1, 1}, {1, 1}}, {{1}, {3}}, 1e-40), {1, 1}));
  CHECK(isNearly(solution({{1, 2, 2}, {2, 4, 4}}, {{9}, {18}}), {1, 2, 2}));
  CHECK(isNearly(solution({{0, 0}, {0, 0}}, {{1}, {3}}), {0, 0}));
  // Rounding has made these columns independent, but only just.
  CHECK(isNearly(solution({{0.1, 0.3}, {0.7, 2.1}, {0.9, 2.7}}, {{1}, {7}, {9}}), {1, 3}));
  const double huge = dtype == DataType::FLOAT ? 3e38 : 1.5e308;
  CHECK(isNearly(solution({{huge, huge}, {huge, huge}}, {{huge}, {huge}}), {0.5, 0.5}));
}

TEST_CASE("lstsq takes each matrix of a batch for itself, whatever the scales of its columns") {
  const SameDiff sd;
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const SDVariable a = sd.stack(0, {matrixIn(sd, dtype, {{1e20, 0}, {1e20, 1e-20}, {0, 1e-20}}),
                                    matrixIn(sd, dtype, {{1, 1}, {1, 1}, {1, 1}})});
  CHECK(isNearly(sd.linalg().lstsq(a, matrixIn(sd, dtype, {{1}, {3}, {2}})), {1e-20, 2e20, 1, 1}));
}

TEST_CASE("lstsq does not square the condition of a system") {
  const SameDiff sd;
  const double small = 0x1p-30;
  const SDVariable a = matrixIn(sd, DataType::DOUBLE, {{1, 1}, {small, 0}, {0, small}});
  const SDVariable b = matrixIn(sd, DataType::DOUBLE, {{3}, {small}, {2 * small}});
  CHECK_CLOSE(sd.linalg().lstsq(a, b).eval().withShape({2}), NDArray::vectorOf({1.0, 2.0}), 1e-6);
}

TEST_CASE("the gradient of lstsq holds along matrices of one deficient rank") {
  const SameDiff sd;
  const SDVariable left = sd.var(normalArray({4, 2}, 1));
  const SDVariable right = sd.var(normalArray({2, 3}, 2));
  const SDVariable b = sd.var(normalArray({4, 1}, 3));
  CHECK_NOTHROW(checkGradient(sd.linalg().lstsq(sd.mmul(left, right), b), {left, right, b}));
}

TEST_CASE("a singular matrix is refused though rounding leaves it a pivot") {
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const SameDiff sd;
  for (const Matrix& rows : {Matrix{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}},
                             Matrix{{0.1, 0.2, 0.3}, {0.4, 0.5, 0.6}, {0.7, 0.8, 0.9}},
                             Matrix{{3, 7, 10}, {11, 2, 13}, {14e20, 9e20, 23e20}}}) {
    const SDVariable a = matrixIn(sd, dtype, rows);
    CHECK_ERROR(ValueError, sd.math().matrixInverse(a).eval(), "matrixInverse", "singular");
    CHECK_ERROR(ValueError, sd.linalg().solve(a, a).eval(), "solve", "singular");
  }
  const double gap = dtype == DataType::FLOAT ? 0x1p-23 : 0x1p-52;
  CHECK(isNearly(sd.math().matrixInverse(matrixIn(sd, dtype, {{1, 1}, {1, 1 + gap}})),
                 {1 / gap + 1, -1 / gap, -1 / gap, 1 / gap}));
}

TEST_CASE("badly scaled systems are solved") {
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const SameDiff sd;
  const auto of = [&](const Matrix& rows) { return matrixIn(sd, dtype, rows); };
  // The first row would be the pivot for its scale alone.
  CHECK(isNearly(sd.linalg().solve(of({{2, 2e20}, {1, 1}}), of({{2e20}, {2}})), {1, 1}));
  CHECK(isNearly(sd.linalg().solve(of({{2, 1}, {2e20, 1}}), of({{2e20}, {2}}), true), {1, 1}));

  const double huge = dtype == DataType::FLOAT ? 0x1p127 : 0x1p1023;
  CHECK(isNearly(sd.linalg().solve(of({{huge, huge}, {-huge, huge}}), of({{huge}, {0}})),
                 {0.5, 0.5}));
  CHECK(isNearly(
      sd.math().matrixDeterminant(of({{huge, huge, 0}, {-huge, huge, 0}, {0, 0, 0.25 / huge}})),
      {huge / 2}));
  const double root = std::sqrt(huge / 2) * 0x1p20;
  CHECK(isNearly(sd.math().matrixInverse(of({{root, 1 / root}, {root, 2 / root}})),
                 {2 / root, -1 / root, -root, root}));

  const double tiny = 0x1p-8 / huge;
  const SDVariable triangle = of({{tiny, 0}, {tiny, 2 * tiny}});
  CHECK(isNearly(sd.linalg().solve(triangle, of({{tiny}, {5 * tiny}})), {1, 2}));
  CHECK(isNearly(sd.linalg().triangularSolve(triangle, of({{tiny}, {5 * tiny}})), {1, 2}));
  CHECK(isNearly(sd.linalg().triangularSolve(triangle, of({{3 * tiny}, {4 * tiny}}), true, true),
                 {1, 2}));
}

}  // namespace tapeless
