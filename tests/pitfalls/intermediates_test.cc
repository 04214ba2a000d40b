// Results that a careless intermediate would overflow or round away.

#include <cmath>

#include "tests/pitfalls/pitfall.h"

namespace tapeless::testing {
namespace {

TEST_CASE("Normalising equal numbers gives 0") {
  FedGraph g;
  const auto [count, value] =
      GENERATE(std::pair(3, 1000.1), std::pair(768, 3000.7), std::pair(7, 1.1e30));
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const SDVariable x = g.input(NDArray::full({2, count}, dtype, value));
  const SDVariable ones = g.sd.one(dtype, {count});
  CHECK(g.value(g.sd.nn().layerNorm(x, ones)) == NDArray::zeros({2, count}, dtype));
  const SDVariable two = g.sd.one(dtype, {2});
  const SDVariable byBatch =
      g.sd.nn().batchNormLayer(g.sd.transpose(x), g.sd.var(g.value(two)), g.sd.var(dtype, {2}), 1);
  CHECK(g.sd.output(g.feeds, {byBatch}, Mode::Training).at(byBatch) ==
        NDArray::zeros({count, 2}, dtype));
}

TEST_CASE("Normalisations and their gradients hold at every scale") {
  FedGraph g;
  const auto [dtype, scale] =
      GENERATE(std::pair(DataType::FLOAT, 2e19), std::pair(DataType::FLOAT, 1e38),
               std::pair(DataType::FLOAT, 1e-30), std::pair(DataType::DOUBLE, 1e200),
               std::pair(DataType::DOUBLE, 5e307), std::pair(DataType::DOUBLE, 1e-200));
  CAPTURE(dtype, scale);
  const auto scaled = [type = dtype](const NestedList<double>& values, double by) {
    return (NDArray::of<double>(values) * by).castTo(type);
  };
  const SDVariable x = g.input(scaled({3, 3, -3, 3}, scale));
  const SDVariable gain = g.sd.one(dtype, {4});
  const SDVariable centred = g.sd.nn().layerNorm(x, gain, -1, 0);
  const SDVariable plain = g.sd.nn().rmsNorm(x, gain, -1, 0);
  const double root = std::sqrt(3.0);
  CHECK_ARRAY(g.value(centred), scaled({1, 1, -3, 1}, 1 / root));
  CHECK_ARRAY(g.value(plain), scaled({1, 1, -1, 1}, 1));
  // (dy - mean(dy) - y * mean(dy * y)) / deviation, and the same without the mean.
  const SDVariable dy = g.input(scaled({1, -1, 0, 0}, 1));
  CHECK_ARRAY(g.gradient(centred * dy, x), scaled({1, -1, 0, 0}, 2 / (3 * root) / scale));
  CHECK_ARRAY(g.gradient(plain * dy, x), scaled({1, -1, 0, 0}, 1.0 / 3 / scale));
}

TEST_CASE("Means, variances and clipped norms overflow only if their results do") {
  FedGraph g;
  const SDVariable large = g.input(floats({3e38, 3e38, 3e38}));
  CHECK_ARRAY(g.value(g.sd.mean(large)), scalar(3e38));
  CHECK_ARRAY(g.value(g.sd.math().mergeAvg({large, large})), g.value(large));
  CHECK_ARRAY(g.value(g.sd.loss().absoluteDifference(g.sd.zerosLike(large), large)), scalar(3e38));
  CHECK_ARRAY(g.value(g.sd.loss().l2Loss(g.input(floats({2e19})))), scalar(2e38));
  CHECK_ARRAY(g.value(g.sd.math().clipByNorm(g.input(floats({3e38, 0})), 1e-10)),
              floats({1e-10, 0}));
  const SDVariable huge = g.input(NDArray::vectorOf({1.5e308, 1.5e308}));
  CHECK_ARRAY(g.value(g.sd.mean(huge)), NDArray::scalarOf(1.5e308));
  CHECK_ARRAY(g.value(g.sd.math().clipByNorm(huge, 2)),
              NDArray::full({2}, DataType::DOUBLE, std::sqrt(2.0)));
  const SDVariable outlier = g.input(floats({2e19, 0}));
  CHECK_ARRAY(g.value(g.sd.loss().meanSquaredError(g.sd.zerosLike(outlier), outlier)),
              scalar(2e38));
  const SDVariable spread = g.input(NDArray::vectorOf({1.2e154, -1.2e154}));
  CHECK_ARRAY(g.value(g.sd.variance(spread, false)), NDArray::scalarOf(1.44e308));
}

TEST_CASE("A gradient is divided by a tiny number, not multiplied by its reciprocal") {
  FedGraph g;
  const SDVariable x = g.input(scalar(1e-39F));
  CHECK_ARRAY(g.gradient(x * log(x), x), scalar(std::log(1e-39F) + 1));
  const SDVariable y = g.input(scalar(1e-25F));
  CHECK_ARRAY(g.gradient(1e-25F * (2 / y), y), scalar(-2e25));
  const SDVariable logits = g.input(floats({0, -90}));
  const NDArray slopes = g.gradient(g.sd.math().entropy(g.sd.nn().softmax(logits, 0)), logits);
  CHECK(difference(slopes, floats({0, 0}), {1e-30, 1}) == "");
}

TEST_CASE("The gradients of products do not overflow on one side of an element") {
  FedGraph g;
  const SDVariable x = g.input(floats({1e20, 1e20, 1e-20, 0}));
  CHECK_ARRAY(g.gradient(g.sd.prod(x), x), floats({0, 0, 0, 1e20}));
  const SDVariable last = g.sd.slice(g.sd.cumprod(x, {0}), {3}, {1});
  CHECK_ARRAY(g.gradient(last, x), floats({0, 0, 0, 1e20}));
}

TEST_CASE("A number beside a variable is not first rounded to infinity or 0") {
  FedGraph g;
  const auto half = [](double value) { return NDArray::full({}, DataType::HALF, value); };
  const SDVariable x = g.input(half(49984));
  CHECK(g.value(x / 99968) == half(0.5));
  CHECK(g.value(99968 - x) == half(49984));
  CHECK(g.value(x * 0x1p-30) == half(49984 * 0x1p-30));
  CHECK(g.value(g.input(half(INFINITY)) > 1e5).item<bool>());
  CHECK_FALSE(g.value(g.input(half(0)) >= 1e-10).item<bool>());
  CHECK_ARRAY(g.value(g.input(scalar(1e30)) / 1e50), scalar(1e-20));
}

TEST_CASE("A cosine similarity is at most 1, and keeps its curvature there") {
  FedGraph g;
  const int64_t size = GENERATE(2, 3, 6, 7);
  const SDVariable x = g.input(NDArray::ones({size}, DataType::DOUBLE));
  const SDVariable ones = g.sd.one(DataType::DOUBLE, {size});
  const SDVariable same = g.sd.math().cosineSimilarity(x, ones);
  CHECK(g.value(same).item() == 1);
  CHECK(g.value(g.sd.math().cosineSimilarity(x, -ones)).item() == -1);
  CHECK(g.value(g.sd.math().cosineSimilarity(x, 3 * ones)).item() <= 1);
  checkGradient(g.sd.gradients(same, {x})[0], {x}, {.feeds = g.feeds});
}

TEST_CASE("A range excludes its end, however its numbers round") {
  FedGraph g;
  for (int from = -3; from <= 12; from += 5) {
    for (int count = 1; count <= 9; ++count) {
      for (const int step : {1, 3, -7}) {
        CAPTURE(from, count, step);
        const double end = (from + count * step) / 10.0;
        CHECK(g.sd.range(from / 10.0, end, step / 10.0, DataType::DOUBLE).getShape() ==
              Shape{count});
      }
    }
  }
  const auto fed = [&](float from, float to, float step) {
    return g.value(g.sd.range(g.input(scalar(from)), g.input(scalar(to)), g.input(scalar(step)),
                              DataType::FLOAT));
  };
  CHECK(fed(0, 0.6F, 0.1F).size() == 6);
  CHECK(fed(0, 2.1F, 0.7F).size() == 3);
  CHECK_ARRAY(fed(1, 1.31F, 0.1F), floats({1, 1.1, 1.2, 1.3}));
}

TEST_CASE("A range has gradients by its start and step") {
  FedGraph g;
  const SDVariable from = g.input(scalar(1));
  const SDVariable step = g.input(scalar(0.5));
  const SDVariable loss = square(g.sd.range(from, g.input(scalar(2.2)), step, DataType::FLOAT));
  CHECK_ARRAY(g.gradient(loss, from), scalar(2 * (1 + 1.5 + 2)));
  CHECK_ARRAY(g.gradient(loss, step), scalar(2 * (1.5 + 2 * 2)));
}

TEST_CASE("A class that dominates leaves the others' share in the logarithm") {
  FedGraph g;
  const SDVariable x = g.input(floats({{0, -10}, {0, -39}}));
  const NDArray small = floats({std::log1p(std::exp(-10.F)), std::exp(-39.F)});
  const SDVariable first = g.input(NDArray::of<int64_t>({0, 0}));
  CHECK_ARRAY(g.value(-g.sd.unstack(g.sd.nn().logSoftmax(x + 5, 1), 1, 2)[0]), small);
  CHECK_ARRAY(g.value(g.sd.math().logSumExp(x, 1)), small);
  CHECK_ARRAY(g.value(g.sd.loss().sparseSoftmaxCrossEntropy(x, first)), small);
}

TEST_CASE("The gradient of a half type adds up in float32") {
  FedGraph g;
  constexpr int kReads = 600;  // 256 + 1 is 256 in bfloat16.
  const auto bfloats = [](const Shape& shape, double value) {
    return NDArray::full(shape, DataType::BFLOAT16, value);
  };
  const SDVariable w = g.input(bfloats({2}, 1));
  const SDVariable xs = g.input(bfloats({kReads, 2}, 1));
  const SDVariable looped = g.sd.vmap({xs}, [&](const Vars& x) { return x[0] * w; })[0];
  const SDVariable carried = g.sd.scan({w}, {xs},
                                       [](const Vars& c, const Vars& x) {
                                         return ScanResult{{c[0] + 0 * x[0]}, {c[0] * x[0]}};
                                       })
                                 .outputs[0];
  const SDVariable nested = g.sd.vmap({g.sd.reshape(xs, {-1, 1, 2})}, [&](const Vars& block) {
    return g.sd.vmap({block[0]}, [&](const Vars& x) { return x[0] * w; });
  })[0];
  Vars products;
  Vars parts;
  for (int i = 0; i < kReads; ++i) {
    products.push_back(w * w / 2);
    parts.push_back(g.sd.slice(w, {0}, {2}));
  }
  for (const SDVariable& y :
       {looped, carried, nested, g.sd.stack(0, products), g.sd.stack(0, parts)}) {
    CHECK(g.gradient(y, w) == bfloats({2}, kReads));
  }
}

TEST_CASE("A loop's sum of products overflows no sooner than its terms") {
  FedGraph g;
  const SDVariable w = g.input(floats({{1e-10}}));
  const ScanResult run = g.sd.scan(
      {g.sd.zerosLike(w)}, {g.input(NDArray::full({4, 1, 1}, 2e38F))},
      [&](const Vars& c, const Vars& x) { return ScanResult{{c[0] + g.sd.mmul(x[0], w)}}; });
  CHECK_ARRAY(g.value(run.carry[0]), floats({{8e28}}));
}

}  // namespace
}  // namespace tapeless::testing
