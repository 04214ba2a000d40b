// The draws of distributions. Their densities and entropies are in the op harness.

#include <cmath>

#include "tests/ops/sample_distance.h"
#include "tests/support/checks.h"

namespace tapeless {
namespace {

using Wide = long double;
constexpr int kFewerDraws = 4000;

/// The sum of a series that starts at 1, from the ratio of each term to the last.
template <class Ratio>
Wide seriesOf(const Ratio& ratio) {
  Wide sum = 0;
  Wide term = 1;
  for (int k = 0; term > sum * 1e-21L; ++k) {
    sum += term;
    term *= ratio(k);
  }
  return sum;
}

Wide gammaCdf(Wide a, Wide x) {
  return std::exp(a * std::log(x) - x - std::lgamma(a + 1)) *
         seriesOf([&](int k) { return x / (a + k + 1); });
}

Wide betaCdf(Wide a, Wide b, Wide x) {
  if (x > 0.5) return 1 - betaCdf(b, a, 1 - x);
  const Wide logBeta = std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b);
  return std::exp(a * std::log(x) + b * std::log1p(-x) - logBeta) / a *
         seriesOf([&](int k) { return x * (a + b + k) / (a + k + 1); });
}

std::vector<double> poissonProbabilities(double rate) {
  std::vector<double> probabilities;
  for (int k = 0; k < 2 * rate + 50; ++k) {
    probabilities.push_back(std::exp(k * std::log(rate) - rate - std::lgamma(k + 1)));
  }
  return probabilities;
}

NDArray columnOf(const NDArray& matrix, int64_t column) {
  return matrix.slice({indices::all(), indices::at(column)});
}

}  // namespace

TEST_CASE("gamma numbers have their distribution, for small shapes and large") {
  const SameDiff sd;
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const double shape = GENERATE(0.1, 0.9, 1.0, 3.5, 1000.0);
  CAPTURE(shape);
  CHECK(distanceFrom([&](double x) { return gammaCdf(shape, 3 * x); },
                     sd.random().gamma(shape, 3, dtype, {kFewerDraws}).eval()) < 1.95);
}

TEST_CASE("gamma numbers of extreme shapes are above 0, finite, and in the right place") {
  const SameDiff sd;
  const NDArray tiny = sd.random().gamma(1e-30, 1, DataType::FLOAT, {100}).eval();
  CHECK(std::ranges::all_of(tiny.toVector<double>(), [](double x) { return x > 0 && x < 1e-30; }));
  CHECK(distanceFrom([](double x) { return normalCdf((x - 1e16) / 1e8); },
                     sd.random().gamma(1e16, 1, DataType::DOUBLE, {kFewerDraws}).eval()) < 1.95);
  // Nearly all of these lie at an end, a quarter of them at 1.
  const double share = sd.random().beta(1e-9, 3e-9, DataType::FLOAT, {kDraws}).mean().eval().item();
  CHECK(std::abs(share - 0.25) < 0.01);
}

TEST_CASE("beta numbers have their distribution") {
  const SameDiff sd;
  const double a = GENERATE(0.2, 1.0, 40.0);
  const double b = GENERATE(0.5, 7.0);
  CAPTURE(a, b);
  CHECK(distanceFrom([&](double x) { return betaCdf(a, b, x); },
                     sd.random().beta(a, b, DataType::DOUBLE, {kFewerDraws}).eval()) < 1.95);
}

TEST_CASE("Poisson numbers have their distribution, at any rate") {
  const SameDiff sd;
  for (const double rate : {0.01, 1.0, 9.9, 10.0, 47.5, 3000.0}) {
    CAPTURE(rate);
    CHECK(distanceFrom(poissonProbabilities(rate),
                       sd.random().poisson(rate, DataType::INT32, {kDraws}).eval()) < 1.95);
  }
  CHECK(distanceFrom([](double x) { return normalCdf((x - 1e15) / std::sqrt(1e15)); },
                     sd.random().poisson(1e15, DataType::INT64, {kDraws}).eval()) < 1.95);
  CHECK(sd.random().poisson(sd.zero(DataType::FLOAT, {9})).eval() == NDArray::zeros({9}));
}

TEST_CASE("a gamma number moves with its shape so that its quantile stays") {
  const SameDiff sd = eachWayToRun();
  const SDVariable shapes = sd.tile(sd.var(NDArray::vectorOf({1.0, 1.3, 6.0, 200.0})), {200});
  const SDVariable rate = sd.var(NDArray::ones({800}, DataType::DOUBLE));
  const SDVariable drawn = sd.random().gamma(shapes, rate);
  const Vars slopes = sd.gradients(drawn, {shapes, rate});
  const Values values = sd.output({}, {shapes, drawn, slopes[0], slopes[1]});
  std::vector<double> expected;
  for (int64_t i = 0; i < 800; ++i) {
    constexpr Wide kStep = 1e-5;
    const Wide a = values.at(shapes).data<double>()[i];
    const Wide x = values.at(drawn).data<double>()[i];
    const Wide density = std::exp((a - 1) * std::log(x) - x - std::lgamma(a));
    expected.push_back(static_cast<double>((gammaCdf(a - kStep, x) - gammaCdf(a + kStep, x)) /
                                           (2 * kStep * density)));
  }
  CHECK_CLOSE(values.at(slopes[0]), NDArray::vectorOf(expected), 1e-7);
  CHECK_CLOSE(values.at(slopes[1]), values.at(drawn) * -1, 1e-12);
}

TEST_CASE("first and second derivatives of draws average to those of their means") {
  const SameDiff sd;
  const double at = GENERATE(0.4, 2.5);
  const SDVariable a = sd.var(NDArray::scalarOf(at));
  const auto check = [&](const SDVariable& draws, double slope, double curvature,
                         double tolerance) {
    const SDVariable first = sd.gradients(draws.mean(), {a})[0];
    CHECK(std::abs(first.eval().item() - slope) < tolerance);
    CHECK(std::abs(sd.gradients(first, {a})[0].eval().item() - curvature) < tolerance);
  };
  check(square(dist::Gamma(a, 2).sample({kDraws})), (2 * at + 1) / 4, 0.5, 0.04);
  check(dist::Beta(a, 2).sample({kDraws}), 2 / std::pow(at + 2, 2), -4 / std::pow(at + 2, 3), 0.02);
}

TEST_CASE("each distribution of a batch draws by its own parameters") {
  const SameDiff sd = eachWayToRun();
  const SDVariable p = sd.placeHolder(DataType::FLOAT, {-1});
  const std::vector<float> each = {0.25, 0.75};
  const auto check = [&](const dist::Distribution& batch, const auto& truthFor) {
    const NDArray draws = batch.sample({kFewerDraws}).eval({{p, NDArray::vectorOf(each)}});
    REQUIRE(draws.shape() == Shape{kFewerDraws, 2});
    for (const int i : {0, 1}) CHECK(distanceFrom(truthFor(each[i]), columnOf(draws, i)) < 1.95);
  };
  check(dist::Normal(1, p),
        [](double s) { return [s](double x) { return normalCdf((x - 1) / s); }; });
  check(dist::Gamma(2, p), [](double r) { return [r](double x) { return gammaCdf(2, r * x); }; });
  check(dist::Beta(p, 3), [](double a) { return [a](double x) { return betaCdf(a, 3, x); }; });
  check(dist::StudentT(4 * p, 1, 2), [](double q) {
    return [n = 4 * q](double x) {
      const Wide tail = betaCdf(n / 2, 0.5, n / (n + std::pow((x - 1) / 2, 2))) / 2;
      return x < 1 ? tail : 1 - tail;
    };
  });
  check(dist::Poisson(20 * p), [](double q) { return poissonProbabilities(20 * q); });
  const auto coin = [](double q) { return std::vector{1 - q, q}; };
  check(dist::Bernoulli(p), coin);
  check(dist::Bernoulli::fromLogits(log(p / (1 - p))), coin);
  const SDVariable rows = sd.stack(1, {p, 0 * p, 2 - p});
  const auto die = [](double q) { return std::vector{q / 2, 0.0, 1 - q / 2}; };
  check(dist::Categorical(rows), die);
  check(dist::Categorical::fromLogits(log(rows)), die);
}

TEST_CASE("distributions over vectors have their marginals") {
  const SameDiff sd = eachWayToRun();
  const SDVariable shares =
      dist::Dirichlet(sd.var(NDArray::vectorOf({0.3, 2.0, 5.0}))).sample({kFewerDraws});
  CHECK_CLOSE(shares.sum(1).eval(), NDArray::ones({kFewerDraws}, DataType::DOUBLE), 1e-14);
  CHECK(distanceFrom([](double x) { return betaCdf(0.3, 7, x); }, columnOf(shares.eval(), 0)) <
        1.95);
  CHECK(distanceFrom([](double x) { return betaCdf(5, 2.3, x); }, columnOf(shares.eval(), 2)) <
        1.95);

  const dist::MultivariateNormal normal(sd.var(NDArray::vectorOf({1.0, -2.0})),
                                        sd.var(NDArray::of<double>({{4, -1.5}, {-1.5, 1}})));
  const SDVariable points = normal.sample({kDraws});
  CHECK(distanceFrom([](double x) { return normalCdf((x - 1) / 2); }, columnOf(points.eval(), 0)) <
        1.95);
  CHECK(distanceFrom([](double x) { return normalCdf(x + 2); }, columnOf(points.eval(), 1)) < 1.95);
  CHECK(distanceFrom([](double x) { return normalCdf((x + 1) / std::sqrt(2)); },
                     points.sum(1).eval()) < 1.95);
}

TEST_CASE("draws repeat under a seed, and differ between the steps of vmap") {
  SameDiff sd;
  const SDVariable rates = sd.constant(NDArray::full({kFewerDraws}, DataType::DOUBLE, 3));
  const Vars drawn = sd.vmap({rates}, [&](const Vars& r) {
    return Vars{sd.random().gamma(r[0], r[0]), sd.random().poisson(r[0])};
  });
  const SameDiff copy = reloaded(sd);
  const Values values = sd.output({}, drawn);
  CHECK(distanceFrom([](double x) { return gammaCdf(3, 3 * x); }, values.at(drawn[0])) < 1.95);
  CHECK(distanceFrom(poissonProbabilities(3), values.at(drawn[1])) < 1.95);
  CHECK(copy.outputSingle({}, drawn[0].name()) == values.at(drawn[0]));
}

TEST_CASE("a parameter outside its range stops a draw") {
  const SameDiff sd = eachWayToRun();
  const SDRandom random = sd.random();
  CHECK_ERROR(ValueError, random.gamma(0, 1, DataType::FLOAT, {}), "gamma", "cannot be 0");
  CHECK_ERROR(ValueError, random.beta(1, NAN, DataType::FLOAT, {}), "beta", "nan");
  CHECK_ERROR(TypeError, random.gamma(1, 1, DataType::INT32, {}), "gamma", "int32");
  CHECK_ERROR(ValueError, random.poisson(-1, DataType::INT32, {}), "poisson", "-1");

  const SDVariable p = sd.placeHolder("p", DataType::FLOAT, {-1});
  const Feeds negative = {{p, NDArray::vectorOf({1.0F, -1.0F})}};
  CHECK_ERROR(ValueError, random.gamma(p, p).eval(negative), "gamma", "not above 0");
  CHECK_ERROR(ValueError, random.beta(abs(p), p).eval(negative), "beta", "not above 0");
  CHECK_ERROR(ValueError, random.poisson(p).eval(negative), "poisson", "-1");
  CHECK_ERROR(ValueError, dist::Normal(0, p).sample().eval(negative), "sample",
              "standard deviation");
  CHECK_ERROR(ValueError, dist::StudentT(p).sample().eval(negative), "sample",
              "degrees of freedom");
  CHECK_ERROR(ValueError, dist::Dirichlet(p).sample().eval(negative), "sample", "concentration");
  CHECK_ERROR(ValueError, dist::Bernoulli(p).sample().eval(negative), "sample", "[0, 1]");
  CHECK_ERROR(ValueError, dist::Categorical(p).sample().eval(negative), "sample", "negative");
  CHECK_ERROR(ValueError, dist::Normal(0, 1).sample(), "sample", "variable");

  // The rejection loops must end on these too.
  const Feeds unusual = {{p, NDArray::vectorOf<float>({NAN, INFINITY})}};
  CHECK(std::isnan(random.gamma(p, sd.onesLike(p)).eval(unusual).data<float>()[0]));
  CHECK_ERROR(ValueError, random.poisson(p).eval(unusual), "poisson", "rate");
}

}  // namespace tapeless
