#include <cmath>

#include "tests/support/checks.h"

namespace tapeless {

TEST_CASE("inverses and cofactors undo their matrices") {
  const int64_t m = GENERATE(2, 5, 33, 70);
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  CAPTURE(m, dtype);
  const SameDiff sd;
  const SDVariable a = sd.var(normalArray({9, m, m}, m, dtype)) / std::sqrt(m / 2.0);
  const SDVariable determinants = sd.math().matrixDeterminant(a);
  const SDVariable cofactors = sd.gradients(determinants, {a})[0];
  const NDArray identities = sd.math().eye(m, m, dtype, {9}).eval();
  const double tolerance = dtype == DataType::FLOAT ? 1e-3 : 1e-11;
  CHECK_CLOSE(sd.mmul(a, sd.math().matrixInverse(a)).eval(), identities, tolerance);
  const SDVariable products = sd.mmul(a, cofactors, false, true, false);
  CHECK_CLOSE((products / determinants.reshape({9, 1, 1})).eval(), identities, tolerance);
}

TEST_CASE("the cofactors of a large singular matrix are those of its invertible neighbour") {
  // The cofactors of a column do not depend on that column.
  const int64_t column = GENERATE(0, 17, 39);
  const SameDiff sd;
  const SDVariable a = sd.var(normalArray({40, 40}, 3)) / 4;
  const SDVariable isCleared = sd.range(0, 40, 1, DataType::INT64).eq(column);
  const SDVariable singular = sd.where(sd.zerosLike(a), a, isCleared);
  const SDVariable determinant = sd.math().matrixDeterminant(singular);
  const SDVariable ofNeighbour = sd.transpose(sd.math().matrixInverse(a));
  CHECK(determinant.eval().item() == 0);
  CHECK_CLOSE((sd.gradients(determinant, {singular})[0] / sd.math().matrixDeterminant(a)).eval(),
              sd.where(ofNeighbour, sd.zerosLike(a), isCleared).eval(), 1e-10);
}

TEST_CASE("the third derivative of a determinant holds at the zero matrix") {
  const SameDiff sd;
  const SDVariable a = sd.var(DataType::DOUBLE, {3, 3});
  SDVariable y = sd.math().matrixDeterminant(a);
  // The term -a01 a10 a22.
  for (const int cell : {1, 3, 8}) y = sd.gather(sd.gradients(y, {a})[0].reshape({9}), {cell}, 0);
  CHECK(y.eval().item() == -1);
}

}  // namespace tapeless
