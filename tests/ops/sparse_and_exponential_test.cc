// Sparse products and matrix exponentials at sizes that the op harness does not reach.

#include <cmath>

#include "tests/support/checks.h"

namespace tapeless {

TEST_CASE("A sparse product and its gradients are those of the dense matrix") {
  constexpr int64_t kRows = 301;
  constexpr int64_t kColumns = 157;
  constexpr int64_t kEntries = 9000;
  const int64_t width = GENERATE(1, 3, 8, 45);
  const bool isFed = GENERATE(false, true);
  CAPTURE(width, isFed);
  // Unsorted, with repeats, with empty rows, and with a third of the entries in one row.
  std::vector<int64_t> coordinates;
  for (int64_t i = 0; i < kEntries; ++i) {
    coordinates.insert(coordinates.end(), {i % 3 == 0 ? 7 : i * i % kRows, i * 31 % kColumns});
  }
  const NDArray places = NDArray::fromFlat({kEntries, 2}, coordinates);
  const SameDiff sd;
  const SDVariable indices = isFed ? sd.placeHolder(DataType::INT64, {-1, 2}) : sd.constant(places);
  Feeds feeds;
  if (isFed) feeds.set(indices, places);
  const SDVariable values = sd.var(normalArray({kEntries}, 1));
  const SDVariable x = sd.var(normalArray({kColumns, width}, 2));
  const SDVariable sparse = sd.linalg().sparseMmul(indices, values, {kRows, kColumns}, x);
  const SDVariable dense =
      sd.scatterNdAdd(sd.zero(DataType::DOUBLE, {kRows, kColumns}), indices, values).mmul(x);
  for (const uint64_t seed : {3, 4}) {
    sd.setArrayForVariable(values, normalArray({kEntries}, seed));
    CHECK_CLOSE(sparse.eval(feeds), dense.eval(feeds), 1e-11);
  }
  for (const SDVariable& by : {values, x}) {
    CHECK_CLOSE(sd.gradients(sin(sparse), {by})[0].eval(feeds),
                sd.gradients(sin(dense), {by})[0].eval(feeds), 1e-9);
  }
}

TEST_CASE("A compiled sparse product follows its indices from run to run") {
  const SameDiff sd;
  const SDVariable indices = sd.placeHolder("indices", DataType::INT64, {1, 2});
  const SDVariable y = sd.linalg().sparseMmul(indices, sd.constant(NDArray::vectorOf({2.0})),
                                              {2, 2}, sd.constant(NDArray::vectorOf({3.0, 5.0})));
  Function product = sd.compile({indices}, {y});
  const NDArray place = NDArray::of<int64_t>({{0, 1}});
  const NDArray out = NDArray::zeros({2}, DataType::DOUBLE);
  product.run({place}, {out});
  CHECK(out == NDArray::vectorOf({10.0, 0.0}));
  place.data<int64_t>()[0] = 2;
  CHECK_ERROR(IndexError, product.run({place}, {out}), "sparseMmul", "2");
  place.data<int64_t>()[0] = 1;
  product.run({place}, {out});
  CHECK(out == NDArray::vectorOf({0.0, 10.0}));
}

TEST_CASE("The exponential of a matrix with a known eigenbasis is right at any size and norm") {
  const int64_t n = GENERATE(2, 17, 70);
  const double scale = GENERATE(1e-9, 0.3, 40.0);
  CAPTURE(n, scale);
  const SameDiff sd;
  const SDVariable basis = sd.linalg().qr(sd.constant(normalArray({3, n, n}, 1)), false)[0];
  const SDVariable rates = sd.var(normalArray({3, 1, n}, 2));
  const SDVariable exponents = -scale * abs(rates);
  const auto withEigenvalues = [&](const SDVariable& each) {
    return (basis * each).mmul(basis, false, true, false);
  };
  const SDVariable found = sd.linalg().expm(withEigenvalues(exponents));
  const SDVariable expected = withEigenvalues(exp(exponents));
  CHECK_CLOSE(found.eval(), expected.eval(), 1e-12);
  CHECK_CLOSE(sd.gradients(sin(found), {rates})[0].eval(),
              sd.gradients(sin(expected), {rates})[0].eval(), 1e-10);
}

}  // namespace tapeless
