#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "ops/random/keys.h"
#include "tests/ops/sample_distance.h"
#include "tests/support/checks.h"

namespace tapeless {
namespace {

std::vector<double> binomialProbabilities(int trials, double p) {
  std::vector<double> probabilities;
  for (int k = 0; k <= trials; ++k) {
    const double ways = std::lgamma(trials + 1) - std::lgamma(k + 1) - std::lgamma(trials - k + 1);
    probabilities.push_back(std::exp(ways + k * std::log(p) + (trials - k) * std::log1p(-p)));
  }
  return probabilities;
}

}  // namespace

TEST_CASE("log-normal, truncated and exponential numbers have their distributions") {
  const SameDiff sd = eachWayToRun();
  const SDRandom random = sd.random();
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  CHECK(distanceFrom([](double x) { return normalCdf((std::log(x) - 1) / 0.5); },
                     random.logNormal(1, 0.5, dtype, {kDraws}).eval()) < 1.95);
  CHECK(distanceFrom([](double x) { return -std::expm1(-3 * x); },
                     random.exponential(3, dtype, {kDraws}).eval()) < 1.95);
  const NDArray truncated = random.normalTruncated(5, 2, dtype, {kDraws}).eval();
  const auto cdf = [](double x) {
    return (normalCdf((x - 5) / 2) - normalCdf(-2)) / (1 - 2 * normalCdf(-2));
  };
  CHECK(distanceFrom(cdf, truncated) < 1.95);
  CHECK(truncated.dataType() == dtype);
  CHECK(std::ranges::min(truncated.toVector<double>()) >= 1);
  CHECK(std::ranges::max(truncated.toVector<double>()) <= 9);
}

TEST_CASE("binomial numbers have their distribution, for few trials and for many") {
  const SameDiff sd;
  const int trials = GENERATE(1, 10, 65, 1000);
  const double p = GENERATE(0.002, 0.3, 0.97);
  CAPTURE(trials, p);
  CHECK(distanceFrom(binomialProbabilities(trials, p),
                     sd.random().binomial(trials, p, DataType::INT32, {kDraws}).eval()) < 1.95);
}

TEST_CASE("binomial numbers of very many trials are normal, and certain ones are exact") {
  const SameDiff sd;
  constexpr int64_t kTrials = 1'000'000'000'000'000;
  const auto cdf = [](double x) { return normalCdf((x - 0.25e15) / std::sqrt(0.1875e15)); };
  CHECK(distanceFrom(cdf, sd.random().binomial(kTrials, 0.25, DataType::DOUBLE, {2000}).eval()) <
        1.95);
  CHECK(sd.random().binomial(kTrials, 1, DataType::INT64, {}).eval().item<int64_t>() == kTrials);
  CHECK(sd.random().binomial(kTrials, 0, DataType::INT64, {}).eval().item<int64_t>() == 0);
}

TEST_CASE("bernoulli and categorical numbers have their probabilities") {
  const SameDiff sd = eachWayToRun();
  const NDArray flips = sd.random().bernoulli(0.2, DataType::BOOL, {kDraws}).eval();
  CHECK(distanceFrom({0.8, 0.2}, flips.castTo(DataType::INT64)) < 1.95);
  CHECK(sd.random().bernoulli(1, DataType::FLOAT, {100}).eval() == NDArray::ones({100}));

  const double never = -std::numeric_limits<double>::infinity();
  const SDVariable row =
      sd.constant(NDArray::of<double>({{never, 1000, never, 1000 + std::log(3), never}}));
  const SDVariable logits = sd.placeHolder(DataType::DOUBLE, {-1, -1});
  const SDVariable classes = sd.random().categorical(logits);
  const NDArray drawn = classes.eval({{logits, sd.tile(row, {kDraws, 1}).eval()}});
  CHECK(drawn.shape() == Shape{kDraws});
  CHECK(distanceFrom({0, 0.25, 0, 0.75, 0}, drawn) < 1.95);
  CHECK(std::ranges::all_of(drawn.toVector<int64_t>(), [](int64_t k) { return k % 2 == 1; }));
  for (const double bad : {never, -never, std::nan("")}) {
    CHECK_ERROR(ValueError, classes.eval({{logits, NDArray::of<double>({{never, bad}})}}),
                "categorical", "largest logit");
  }
}

TEST_CASE("sampling narrows by the temperature, then to the top k, then to the top p") {
  const SameDiff sd = eachWayToRun();
  const SDVariable row = log(sd.constant(NDArray::of<float>({{1, 4, 0, 2, 2, 1}})));
  const auto checkDraws = [&](const SamplingOptions& options, std::vector<double> weights) {
    CAPTURE(options.temperature, options.topK, options.topP);
    const NDArray drawn = sd.random().categorical(sd.tile(row, {kDraws, 1}), options).eval();
    CHECK(
        std::ranges::all_of(drawn.toVector<int64_t>(), [&](int64_t k) { return weights[k] > 0; }));
    const double total = std::reduce(weights.begin(), weights.end());
    for (double& weight : weights) weight /= total;
    CHECK(distanceFrom(weights, drawn) < 1.95);
  };
  checkDraws({.temperature = 0}, {0, 1, 0, 0, 0, 0});
  checkDraws({.temperature = 0.5}, {1, 16, 0, 4, 4, 1});
  checkDraws({.topK = 2}, {0, 4, 0, 2, 0, 0});
  checkDraws({.topK = 100}, {1, 4, 0, 2, 2, 1});
  checkDraws({.topP = 1e-9}, {0, 1, 0, 0, 0, 0});
  checkDraws({.topP = 0.7}, {0, 4, 0, 2, 2, 0});
  checkDraws({.topP = 0.85}, {1, 4, 0, 2, 2, 0});
  checkDraws({.topK = 3, .topP = 0.7}, {0, 4, 0, 2, 0, 0});
  checkDraws({.temperature = 0.5, .topP = 0.7}, {0, 16, 0, 4, 0, 0});
}

TEST_CASE("top-p sampling of many classes draws all of the nucleus, and no others") {
  const SameDiff sd;
  // Class 37 i mod 200 has the weight i. Those from 190 on make up 9.8% of all, and from 191
  // on 8.8%.
  std::vector<double> logits(200);
  std::set<int64_t> nucleus;
  for (int i = 0; i < 200; ++i) logits[37 * i % 200] = std::log(i);
  for (int i = 190; i < 200; ++i) nucleus.insert(37 * i % 200);
  const SDVariable rows = sd.tile(sd.constant(NDArray::fromFlat({1, 200}, logits)), {1000, 1});
  const auto drawn = sd.random().categorical(rows, {.topP = 0.09}).eval().toVector<int64_t>();
  CHECK(std::set(drawn.begin(), drawn.end()) == nucleus);
}

TEST_CASE("sampling refuses bad options, and rows without a finite largest logit") {
  const SameDiff sd = eachWayToRun();
  const SDVariable logits = sd.placeHolder(DataType::DOUBLE, {-1});
  CHECK_ERROR(ValueError, sd.random().categorical(logits, {.temperature = -1}), "temperature");
  CHECK_ERROR(ValueError, sd.random().categorical(logits, {.topK = -1}), "topK");
  CHECK_ERROR(ValueError, sd.random().categorical(logits, {.topP = 0}), "topP");
  const SamplingOptions options = GENERATE(
      SamplingOptions{.temperature = 0}, SamplingOptions{.topK = 1}, SamplingOptions{.topP = 0.5});
  const SDVariable drawn = sd.random().categorical(logits, options);
  for (const double bad : {-double{INFINITY}, double{INFINITY}, double{NAN}}) {
    CHECK_ERROR(ValueError, drawn.eval({{logits, NDArray::vectorOf({-double{INFINITY}, bad})}}),
                "categorical", "largest logit");
  }
}

TEST_CASE("a distribution that does not exist is refused") {
  const SameDiff sd;
  const SDRandom random = sd.random();
  CHECK_ERROR(ValueError, random.logNormal(0, -1, DataType::FLOAT, {}), "logNormal", "-1");
  CHECK_ERROR(TypeError, random.normalTruncated(0, 1, DataType::INT8, {}), "normalTruncated",
              "int8");
  CHECK_ERROR(ValueError, random.exponential(0, DataType::FLOAT, {}), "exponential", "lambda");
  CHECK_ERROR(ValueError, random.bernoulli(1.5, DataType::FLOAT, {}), "bernoulli", "1.5");
  CHECK_ERROR(ValueError, random.binomial(-1, 0.5, DataType::FLOAT, {}), "binomial", "-1");
  CHECK_ERROR(ValueError, random.binomial(300, 0.5, DataType::UINT8, {}), "binomial", "300");
  CHECK_ERROR(ValueError, random.binomial(70000, 0.5, DataType::HALF, {}), "binomial", "70000");
}

TEST_CASE("uniform and normal numbers have their distributions") {
  const SameDiff sd = eachWayToRun();
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  CHECK(distanceFrom([](double x) { return (x + 1) / 4; },
                     sd.random().uniform(-1, 3, dtype, {kDraws}).eval()) < 1.95);
  const auto normal = [](double x) { return normalCdf((x - 5) / 2); };
  CHECK(distanceFrom(normal, sd.random().normal(5, 2, dtype, {kDraws}).eval()) < 1.95);
}

TEST_CASE("uniform numbers stay in their range however they are rounded") {
  const SameDiff sd;
  const SDVariable x =
      sd.random().uniform(0.1, 1, GENERATE(DataType::HALF, DataType::BFLOAT16), {kDraws});
  const std::vector<double> values = x.eval().toVector<double>();
  CHECK(std::ranges::min(values) >= 0.1);
  CHECK(std::ranges::max(values) < 1);
  CHECK_ERROR(ValueError, sd.random().uniform(1, 1, DataType::FLOAT, {}), "uniform", "[1, 1)");
  CHECK_ERROR(TypeError, sd.random().normal(0, 1, DataType::INT32, {}), "normal", "int32");
}

TEST_CASE("a uniform range that its dtype cannot span is refused, not narrowed") {
  const SDRandom random = SameDiff().random();
  CHECK_ERROR(ValueError, random.uniform(0, 1e5, DataType::HALF, {}), "uniform", "float16");
  CHECK_ERROR(ValueError, random.uniform(-1e300, 0, DataType::FLOAT, {}), "uniform", "too wide");
  CHECK_ERROR(ValueError, random.uniform(-3e38, 3e38, DataType::FLOAT, {}), "uniform", "too wide");
  CHECK(distanceFrom([](double x) { return (x + 6e4) / 12e4; },
                     random.uniform(-6e4, 6e4, DataType::HALF, {kDraws}).eval()) < 1.95);
}

TEST_CASE("functions and trainers draw anew, and a resumed trainer draws what it would have") {
  const SameDiff sd;
  const SDVariable noise = sd.random().normal(0, 1, DataType::DOUBLE, {});
  Function f = sd.compile({}, {noise});
  Function g = f.clone();
  const NDArray first = f.run({})[0];
  CHECK(first != f.run({})[0]);
  CHECK(first != g.run({})[0]);

  (sd.var(DataType::DOUBLE, {}) + noise).markAsLoss();
  const Trainer trainer = sd.trainer("t", {.updater = Sgd(0)});
  const double before = trainer.step({}).loss;
  const SameDiff loaded = reloaded(sd);
  noise.eval();
  const double next = trainer.step({}).loss;
  CHECK(next != before);
  CHECK(loaded.trainer("t").step({}).loss == next);
}

TEST_CASE("the mode reaches into loops, and follows the call") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var(NDArray::ones({1}));
  const SDVariable y = sd.vmap(
      {w}, [&](const Vars& v) { return sd.where(v[0] * 2, v[0], isTraining(sd.graph())); })[0];
  y.markAsLoss();
  CHECK(y.eval().item() == 1);
  CHECK(sd.output({}, {y}, Mode::Training).at(y).item() == 2);
  CHECK(sd.calculateGradients({}, {w}).at(w).item() == 2);
  CHECK(sd.calculateGradients({}, {w}, Mode::Inference).at(w).item() == 1);
}

TEST_CASE("a unit number of 0 gives no draw whose logarithm is infinite") {
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::HALF, DataType::BFLOAT16);
  constexpr uint64_t kSeedOfZero = 321;  // As the first check shows.
  const auto least = [&](const std::function<SDVariable(const SDRandom&)>& draw) {
    const SameDiff sd(Seed{kSeedOfZero});
    return sd.min(draw(sd.random())).eval().item();
  };
  REQUIRE(least([](const SDRandom& r) { return r.uniform(1, 1e6, DataType::FLOAT, {kDraws}); }) ==
          1);
  CHECK(least([&](const SDRandom& r) { return r.uniform(0, 1, dtype, {kDraws}); }) > 0);
  CHECK(least([&](const SDRandom& r) { return r.exponential(1, dtype, {kDraws}); }) > 0);
}

TEST_CASE("no draw rounds out of its distribution's range, in any dtype") {
  const auto range =
      GENERATE(std::pair(DataType::HALF, 65504.0), std::pair(DataType::BFLOAT16, 3.38e38),
               std::pair(DataType::FLOAT, 3.4e38), std::pair(DataType::DOUBLE, 1.79e308));
  const DataType dtype = range.first;
  const double largest = range.second;
  CAPTURE(dtype);
  const SameDiff sd;
  const SDRandom random = sd.random();
  const auto isWithin = [&](const SDVariable& x, double low, double high) {
    return std::ranges::all_of(x.eval().toVector<double>(),
                               [&](double value) { return value >= low && value <= high; });
  };
  constexpr double kPositive = std::numeric_limits<double>::denorm_min();
  constexpr double kFinite = std::numeric_limits<double>::max();
  constexpr int kMany = 200000;
  CHECK(isWithin(random.normal(0, largest / 4.01, dtype, {kMany}), -kFinite, kFinite));
  CHECK(isWithin(random.exponential(10.01 / largest, dtype, {kMany}), kPositive, kFinite));
  CHECK(isWithin(random.exponential(largest, dtype, {kDraws}), kPositive, kFinite));
  CHECK(
      isWithin(random.logNormal(std::log(largest) - 4.01, 1, dtype, {kMany}), kPositive, kFinite));
  CHECK(isWithin(random.logNormal(-2 * std::log(largest), 1, dtype, {kDraws}), kPositive, kFinite));
  CHECK(isWithin(random.normalTruncated(100.1, 0.37, dtype, {kDraws}), 100.1 - 0.74, 100.1 + 0.74));
  for (const int64_t trials : {259, 2051, dtype == DataType::HALF ? 1 : (1 << 24) + 3}) {
    CHECK(isWithin(random.binomial(trials, 1, dtype, {}), 1, static_cast<double>(trials)));
  }
  CHECK_ERROR(ValueError, random.normal(0, largest / 2, dtype, {}), "normal", "too wide");
  CHECK_ERROR(ValueError, random.normalTruncated(0, largest, dtype, {}), "too wide");
  CHECK_ERROR(ValueError, random.logNormal(0, 200, dtype, {}), "logNormal", "too wide");
  CHECK_ERROR(ValueError, random.exponential(1 / largest, dtype, {}), "exponential", "too wide");
}

}  // namespace tapeless
