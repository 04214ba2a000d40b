#include <cmath>

#include "graph/scheduler/growing_array.h"
#include "tests/support/checks.h"
#include "tests/support/profiles.h"

namespace tapeless {
namespace {

NDArray floatsOf(const std::vector<float>& values) { return NDArray::vectorOf(values); }

/// What the last of these rows of 4 takes from them all, as queries, keys and values at once.
std::vector<double> attentionOfLast(const std::vector<double>& rows) {
  std::vector<double> result(4);
  double total = 0;
  for (size_t key = 0; key < rows.size(); key += 4) {
    double score = 0;
    for (size_t i = 0; i < 4; ++i) score += rows[key + i] * rows[rows.size() - 4 + i];
    const double weight = std::exp(score / 2);
    total += weight;
    for (size_t i = 0; i < 4; ++i) result[i] += weight * rows[key + i];
  }
  for (double& value : result) value /= total;
  return result;
}

}  // namespace

TEST_CASE("a state starts as zeros, is handed from call to call, and is copied for a clone") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {2});
  const SDVariable past = sd.placeHolder("past", DataType::FLOAT, {2});
  Function step = sd.compile({x}, {past}, {.state = {{past, 0.5 * past + x}}});
  CHECK(step.run({floatsOf({2, 4})})[0] == floatsOf({0, 0}));
  Function clone = step.clone();
  CHECK(step.run({floatsOf({1, 1})})[0] == floatsOf({2, 4}));
  CHECK(step.state("past") == floatsOf({2, 3}));
  CHECK(clone.state(past) == floatsOf({2, 4}));

  const NDArray given = floatsOf({8, 8});
  step.setState(past, given);
  step.run({floatsOf({0, 1})});
  step.state(past).copyFrom(given);
  step.refresh();
  CHECK(step.state(past) == floatsOf({4, 5}));
  CHECK(given == floatsOf({8, 8}));
}

TEST_CASE("states may swap, stay, share a value and take an input") {
  const SameDiff sd = eachWayToRun();
  const int64_t size = GENERATE(1, -1);
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {size});
  Vars s;
  for (int i = 0; i < 6; ++i) s.push_back(sd.placeHolder(DataType::FLOAT, {size}));
  const SDVariable sum = s[0] + s[3];
  Function step = sd.compile(
      {x}, {sum},
      {.state = {{s[0], s[1]}, {s[1], s[0]}, {s[2], s[2]}, {s[3], sum}, {s[4], sum}, {s[5], x}}});
  for (int i = 0; i < 6; ++i) step.setState(s[i], NDArray::full({1}, DataType::FLOAT, i + 1));
  const NDArray in = floatsOf({9});
  const NDArray out = floatsOf({0});
  for (int call = 0; call < 3; ++call) step.run({in}, {out});
  CHECK(out == floatsOf({8}));
  for (const NDArray& mine : {in, out}) mine.copyFrom(floatsOf({-1}));
  const std::vector<float> expected = {2, 1, 3, 8, 8, 9};
  for (int i = 0; i < 6; ++i) CHECK(step.state(s[i]).item() == expected[i]);
}

TEST_CASE("a call that throws leaves fixed and growing states as they were") {
  const SameDiff sd = eachWayToRun();
  const SDVariable index = sd.placeHolder(DataType::INT32, {1});
  const SDVariable count = sd.placeHolder(DataType::INT32, {1});
  const SDVariable seen = sd.placeHolder(DataType::INT32, {-1});
  const SDVariable all = sd.concat(0, {seen, index});
  Function step = sd.compile({index}, {sd.gather(all, index, 0) + count},
                             {.state = {{count, count + 1}, {seen, all}}});
  step.setState(seen, NDArray::vectorOf({7}));
  step.run({NDArray::vectorOf({0})});
  CHECK_THROWS_AS(step.run({NDArray::vectorOf({5})}), IndexError);
  CHECK_THROWS_AS(step.run({NDArray::vectorOf({1})}, {NDArray::vectorOf({0, 0})}), ShapeError);
  CHECK(step.state(count) == NDArray::vectorOf({1}));
  CHECK(step.state(seen) == NDArray::vectorOf({7, 0}));
  CHECK(step.run({NDArray::vectorOf({2})})[0] == NDArray::vectorOf({3}));
  CHECK(step.state(seen) == NDArray::vectorOf({7, 0, 2}));
}

TEST_CASE("attention over a growing cache is right, and no step copies the cache") {
  const SameDiff sd;
  const SDVariable token = sd.placeHolder(DataType::DOUBLE, {1, 2, 1, 4});
  const SDVariable past = sd.placeHolder(DataType::DOUBLE, {1, 2, -1, 4});
  const SDVariable present = sd.concat(2, {past, token});
  Function step = sd.compile({token}, {sd.nn().dotProductAttention(token, present, present)},
                             {.state = {{past, present}}});
  for (int restart = 0; restart < 2; ++restart) {
    step.setState(past, NDArray::zeros({1, 2, 0, 4}, DataType::DOUBLE));
    std::array<std::vector<double>, 2> heads;
    for (int position = 0; position < 40; ++position) {
      const NDArray in = normalArray({1, 2, 1, 4}, 100 * restart + position);
      std::vector<double> expected;
      for (size_t head = 0; head < 2; ++head) {
        const auto row = in.data<double>().subspan(4 * head, 4);
        heads[head].insert(heads[head].end(), row.begin(), row.end());
        std::ranges::copy(attentionOfLast(heads[head]), std::back_inserter(expected));
      }
      if (position == 20) step = step.clone();
      CHECK_CLOSE(step.run({in})[0].withShape({8}), NDArray::vectorOf(expected), 1e-12);
    }
  }
  const Profile profile = profileOf(step, {normalArray({1, 2, 1, 4}, 1)});
  CAPTURE(profile.table());
  CHECK(callsOf("append", profile) == 1);
  CHECK(callsOf("copy", profile) + callsOf("concat", profile) == 0);
}

TEST_CASE("a deep decoder that is fed in pieces gives what it gives for the whole text") {
  const auto decode = [](const std::vector<int64_t>& cuts, bool optimize) {
    const SameDiff sd;
    sd.setOptimize(optimize);
    const SDVariable x = sd.placeHolder(DataType::DOUBLE, {1, -1, 6});
    std::vector<StateLink> caches;
    SDVariable y = x;
    for (uint64_t layer = 0; layer < 20; ++layer) {
      const auto project = [&](const SDVariable& h, uint64_t which) {
        return sd.mmul(h, sd.var(normalArray({6, 6}, 4 * layer + which) * 0.3));
      };
      const auto cached = [&](const SDVariable& rows) {
        const SDVariable past = sd.placeHolder(DataType::DOUBLE, {1, -1, 6});
        const SDVariable present = sd.concat(1, {past, rows});
        caches.push_back({past, present});
        return present;
      };
      const SDVariable h = sd.nn().layerNorm(y, sd.var(normalArray({6}, layer)));
      const SDVariable keys = cached(project(h, 0));
      const SDVariable values = cached(project(h, 1));
      const auto positionsOf = [&](const SDVariable& rows) {
        return sd.cumsum(sd.onesLike(sd.sum(rows, {0, 2})), false, false, 0);
      };
      const SDVariable seen = sd.max(positionsOf(keys)) - sd.max(positionsOf(h)) + positionsOf(h);
      const SDVariable scores = sd.mmul(project(h, 2), keys, false, true, false);
      const SDVariable isVisible = positionsOf(keys) <= sd.expandDims(seen, 1);
      y = y + sd.mmul(sd.nn().softmax(scores - 1e9 * (1 - sd.castTo(isVisible, DataType::DOUBLE))),
                      values);
      y = y + tanh(project(y, 3));
    }
    Function step = sd.compile({x}, {y}, {.state = caches});
    for (const StateLink& cache : caches) {
      step.setState(cache.past, NDArray::zeros({1, 0, 6}, DataType::DOUBLE));
    }
    const NDArray text = normalArray({1, cuts.back(), 6}, 99);
    const NDArray result = text.dup();
    for (size_t i = 1; i < cuts.size(); ++i) {
      const std::vector<Index> rows = {indices::all(), indices::range(cuts[i - 1], cuts[i])};
      step.run({text.slice(rows)}, {result.slice(rows)});
    }
    return result;
  };
  CHECK_CLOSE(decode({0, 3, 4, 5, 6, 7, 11, 12, 13}, true), decode({0, 13}, false), 1e-9);
}

TEST_CASE("a thousand appends move the earlier rows fewer than ten times") {
  GrowingArray memory;
  NDArray all = NDArray::zeros({2, 0}, DataType::INT32);
  int moves = 0;
  for (int count = 1; count <= 1000; ++count) {
    const NDArray joined =
        memory.join(std::vector{all, NDArray::full({2, 1}, count)}, 1, {2, count});
    moves += all.size() > 0 && !joined.overlaps(all) ? 1 : 0;
    all = joined;
  }
  CHECK(moves < 10);
  std::vector<int32_t> expected(2000);
  for (int i = 0; i < 2000; ++i) expected[i] = i % 1000 + 1;
  CHECK(all.toVector<int32_t>() == expected);
}

TEST_CASE("a cache that is also an output, or is cut to a window, is the caller's to keep") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {1});
  const SDVariable past = sd.placeHolder(DataType::FLOAT, {-1});
  const SDVariable window = sd.placeHolder(DataType::FLOAT, {-1});
  const SDVariable present = sd.concat(0, {past, x});
  const SDVariable slid = sd.slice(sd.concat(0, {window, x}), {1}, {-1});
  Function step =
      sd.compile({x}, {present, past, slid}, {.state = {{past, present}, {window, slid}}});
  step.setState(past, floatsOf({}));
  step.setState(window, floatsOf({0, 0}));
  std::vector<std::vector<NDArray>> results;
  for (const float value : {1, 2, 3, 4}) {
    results.push_back(step.run({floatsOf({value})}));
    for (const NDArray& result : results[0]) result.copyFrom(result * 0);
  }
  CHECK(results[2] == std::vector{floatsOf({1, 2, 3}), floatsOf({1, 2}), floatsOf({2, 3})});
  CHECK(step.state(past) == floatsOf({1, 2, 3, 4}));
}

TEST_CASE("a state that is wrong or missing is refused by name") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1});
  const SDVariable past = sd.placeHolder("past", DataType::FLOAT, {-1});
  const SDVariable pair = sd.placeHolder("pair", DataType::FLOAT, {2});
  const auto compile = [&](const std::vector<StateLink>& state) {
    return sd.compile({x}, {-x}, {.state = state});
  };
  CHECK_ERROR(ValueError, compile({{x, x}}), "'x'", "listed once");
  CHECK_ERROR(ValueError, compile({{past, x}, {past, x}}), "'past'", "listed once");
  CHECK_ERROR(ValueError, compile({{sd.var("w", DataType::FLOAT, {2}), x}}), "'w'", "placeholder");
  CHECK_ERROR(TypeError, compile({{past, x > 0}}), "'past'", "cannot become");
  CHECK_ERROR(ShapeError, compile({{pair, sd.sum(x)}}), "'pair'", "cannot become");

  Function open = compile({{past, x}});
  CHECK_ERROR(ValueError, open.run({floatsOf({1})}), "'past'", "setState");
  CHECK_ERROR(ValueError, open.state(past), "'past'", "setState");
  CHECK_ERROR(ValueError, open.state(x), "no state 'x'");
  CHECK_ERROR(ShapeError, open.setState(past, NDArray::ones({1, 1})), "'past'");

  Function fixed = compile({{pair, x}});
  CHECK_ERROR(ShapeError, fixed.run({floatsOf({1, 2, 3})}), "'pair'", "cannot become");
  CHECK(fixed.state(pair) == floatsOf({0, 0}));
}

}  // namespace tapeless
