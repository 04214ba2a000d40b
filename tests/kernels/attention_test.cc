#include <algorithm>
#include <cmath>

#include "instruction_set.h"
#include "ops/building/toolkit.h"
#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {
namespace {

/// The definition, from other ops.
SDVariable spelledOut(const SameDiff& sd, const Vars& qkv, const SDVariable& keeps,
                      const SDVariable& bias) {
  const SDVariable scores =
      sd.mmul(qkv[0], qkv[1], false, true, false) / std::sqrt(qkv[0].getShape()[-1]);
  const SDVariable weights = exp(scores + bias) * sd.castTo(keeps, scores.dataType());
  return sd.mmul(weights / sd.scalarMax(sd.sum(weights, true, -1), 1e-30), qkv[2]);
}

/// The part of `y` that is read, and its derivatives of three orders by each of `leaves`.
std::vector<NDArray> derivativesOf(const SDVariable& y, const Vars& leaves, const SameDiff& sd) {
  std::vector<NDArray> results = {y.eval()};
  SDVariable loss = sd.sum(sin(y));
  for (int order = 1; order <= 3; ++order) {
    const Vars gradients = sd.gradients(loss, leaves);
    const Values values = sd.output({}, gradients);
    loss = sd.zero(y.dataType(), {});
    for (const SDVariable& gradient : gradients) {
      results.push_back(values.at(gradient));
      loss += sd.sum(sin(gradient));
    }
  }
  return results;
}

void fillRow(const SDVariable& x, int64_t row, double value) {
  NDArray array = x.getArr().dup();
  array.slice({indices::all(), indices::at(row)}).fill(value);
  x.setArray(array);
}

bool isFinite(const NDArray& array) {
  return std::ranges::all_of(array.toVector<double>(), [](double x) { return std::isfinite(x); });
}

}  // namespace

TEST_CASE("what attention hides has no effect on its result or on any derivative") {
  const bool causal = GENERATE(false, true);
  const bool hasHeads = GENERATE(false, true);
  const SameDiff sd = eachWayToRun();
  Vars leaves = {sd.var(normalArray({2, 40, 4}, 1)), sd.var(normalArray({2, 37, 4}, 2)),
                 sd.var(normalArray({2, 37, 4}, 3))};
  // Query 9 sees nothing, and nothing sees key 5. With `causal`, nor do the first three queries.
  const SDVariable queries = sd.expandDims(sd.range(0, 40, 1, DataType::INT64), 1);
  const SDVariable mask =
      sd.math().logicalAnd(queries.neq(9), sd.range(0, 37, 1, DataType::INT64).neq(5));
  AttentionOptions options{.mask = mask, .causal = causal};
  if (GENERATE(false, true)) {
    options.bias = sd.where(leaves.emplace_back(sd.var(normalArray({40, 37}, 8))),
                            sd.constant(-double{INFINITY}), std::exchange(options.mask, {}));
  }
  const size_t w = leaves.size();
  for (int i = 0; i < (hasHeads ? 4 : 0); ++i) {
    leaves.push_back(sd.var(normalArray({4, 4}, 4 + i) / 2));
  }
  const SDVariable y =
      hasHeads ? sd.nn().multiHeadDotProductAttention(leaves[0], leaves[1], leaves[2], leaves[w],
                                                      leaves[w + 1], leaves[w + 2], leaves[w + 3],
                                                      2, options)
               : sd.nn().dotProductAttention(leaves[0], leaves[1], leaves[2], options);
  const std::vector<NDArray> clean = derivativesOf(y, leaves, sd);
  REQUIRE(std::ranges::all_of(clean, isFinite));

  for (const double odd : {double{NAN}, double{INFINITY}, 1e308}) {
    fillRow(leaves[0], causal ? 1 : 9, odd);
    fillRow(leaves[1], 5, odd);
    fillRow(leaves[2], 5, -odd);
    CAPTURE(causal, hasHeads, odd);
    CHECK((derivativesOf(y, leaves, sd) == clean));
  }
}

TEST_CASE("a NaN in causal attention reaches the queries that see it, and only those") {
  const size_t spoiled = GENERATE(1, 2);
  const double odd = GENERATE(NAN, INFINITY);
  const SameDiff sd;
  const Vars qkv = {sd.var(normalArray({1, 40, 3}, 1)), sd.var(normalArray({1, 40, 3}, 2)),
                    sd.var(normalArray({1, 40, 3}, 3))};
  const SDVariable y = sd.nn().dotProductAttention(qkv[0], qkv[1], qkv[2], {.causal = true});
  const auto times = [&](const SDVariable& x, int64_t begin, int64_t end) {
    return sd.slice(x, {0, begin, 0}, {1, end - begin, 3});
  };
  const std::vector<NDArray> clean = derivativesOf(times(y, 0, 35), qkv, sd);
  fillRow(qkv[spoiled], 35, odd);
  CHECK((derivativesOf(times(y, 0, 35), qkv, sd) == clean));

  const SDVariable dq = sd.gradients(y, {qkv[0]})[0];
  for (const SDVariable& x : {y, dq, sd.gradients(dq, {qkv[0]})[0]}) {
    CHECK(isFinite(times(x, 0, 35).eval()));
    if (std::isnan(odd)) {
      CHECK_FALSE(sd.any(sd.math().isFinite(times(x, 35, 40))).eval().item<bool>());
    }
  }
}

TEST_CASE("attention gives the mean of values whose sum would overflow") {
  const SameDiff sd;
  const SDVariable keys = sd.var(NDArray::zeros({4, 1}));
  const NDArray values = NDArray::full({4, 1}, DataType::FLOAT, 3e38);
  CHECK_CLOSE(sd.nn().dotProductAttention(keys, keys, sd.var(values)).eval(), values, 1e-6);
}

TEST_CASE("attention over many blocks of queries agrees with its definition") {
  const kernels::EachInstructionSet set;
  const auto [queries, keys] = GENERATE(
      table<int, int>({{70, 70}, {45, 300}, {101, 37}, {1, 90}, {2, 300}, {5, 21}, {12, 12}}));
  const bool causal = GENERATE(false, true);
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const SameDiff sd;
  // The queries and the bias are strided views, and the keys and values are shared by three heads.
  const Vars leaves = {sd.var(normalArray({2, queries, 3, 20}, 1, dtype)),
                       sd.var(normalArray({2, 1, keys, 20}, 2, dtype)),
                       sd.var(normalArray({2, 1, keys, 13}, 3, dtype)),
                       sd.var(normalArray({3, keys, queries}, 6, dtype))};
  const SDVariable bias = sd.permute(leaves[3], {0, 2, 1});
  const Vars qkv = {sd.permute(leaves[0], {0, 2, 1, 3}), leaves[1], leaves[2]};
  const SDVariable mask = sd.constant(normalArray({2, 1, 1, keys}, 4)) > -1;
  const SDVariable lastSeen = sd.range(keys - queries, keys, 1, DataType::INT64);
  const SDVariable isPast = sd.range(0, keys, 1, DataType::INT64) <= sd.expandDims(lastSeen, 1);
  const SDVariable fused = sd.nn().dotProductAttention(
      qkv[0], qkv[1], qkv[2], {.mask = mask, .causal = causal, .bias = bias});
  const SDVariable plain =
      spelledOut(sd, qkv, causal ? sd.math().logicalAnd(mask, isPast) : mask, bias);

  const double tolerance = dtype == DataType::FLOAT ? 2e-5 : 1e-12;
  const SDVariable weights = sd.constant(normalArray(fused.getShape(), 5, dtype));
  CHECK_CLOSE(fused.eval(), plain.eval(), tolerance);
  for (const SDVariable& leaf : leaves) {
    CHECK_CLOSE(sd.gradients(fused * weights, {leaf})[0].eval(),
                sd.gradients(plain * weights, {leaf})[0].eval(), tolerance);
  }
}

TEST_CASE("one query is not spoilt by a hidden key or value") {
  const SameDiff sd;
  const Vars qkv = {sd.var(normalArray({3, 1, 16}, 1)), sd.var(normalArray({1, 70, 16}, 2)),
                    sd.var(normalArray({1, 70, 16}, 3))};
  const SDVariable mask = sd.range(0, 70, 1, DataType::INT64).neq(5);
  const SDVariable y = sd.nn().dotProductAttention(qkv[0], qkv[1], qkv[2], {.mask = mask});
  const std::vector<NDArray> clean = derivativesOf(y, qkv, sd);
  fillRow(qkv[1], 5, NAN);
  fillRow(qkv[2], 5, INFINITY);
  CHECK((derivativesOf(y, qkv, sd) == clean));
}

TEST_CASE("grouped heads read a cache where it lies, even if they were repeated") {
  const int64_t heads = GENERATE(4, 80);
  const SameDiff sd;
  const SDVariable q = sd.placeHolder(DataType::DOUBLE, {2, heads, 1, 8});
  const SDVariable cache = sd.placeHolder(DataType::DOUBLE, {2, 2, 50, 16});
  const SDVariable bias = sd.placeHolder(DataType::DOUBLE, {heads, 1, 30});
  const Feeds feeds = {{q, normalArray(q.getShape(), 1)},
                       {cache, normalArray(cache.getShape(), 2)},
                       {bias, normalArray(bias.getShape(), 3)}};
  const SDVariable k = sd.slice(cache, {0, 0, 0, 0}, {2, 2, 30, 8});
  const SDVariable v = sd.slice(cache, {0, 0, 0, 8}, {2, 2, 30, 8});
  const auto repeated = [&](const SDVariable& x) {
    const SDVariable spread = sd.constant(NDArray::vectorOf<int64_t>({2, 2, heads / 2, 30, 8}));
    return sd.reshape(broadcastTo(sd.expandDims(x, 2), spread), {2, heads, 30, 8});
  };
  const NDArray expected =
      spelledOut(sd, {q, repeated(k), repeated(v)}, sd.constant(true), bias).eval(feeds);
  for (const SDVariable& y :
       {sd.nn().groupedQueryAttention(q, k, v, {.bias = bias}),
        sd.nn().dotProductAttention(q, repeated(k), repeated(v), {.bias = bias})}) {
    CHECK_CLOSE(y.eval(feeds), expected, 1e-12);
    CHECK(kindsOf(scheduleOf({y})) == StepKinds{StepKind::Attention});
  }
}

TEST_CASE("the memory of attention and its gradient is linear in the length") {
  const auto bytesFor = [](int64_t length) {
    const SameDiff sd;
    const SDVariable x = sd.placeHolder(DataType::FLOAT, {length, 32});
    const AttentionOptions options{.causal = true,
                                   .bias = sd.placeHolder(DataType::FLOAT, {length})};
    return planOf(sd.gradients(sd.nn().dotProductAttention(x, x, x, options), {x})).arenaBytes;
  };
  CHECK(bytesFor(40000) <= 10 * bytesFor(4000));
}

}  // namespace tapeless
