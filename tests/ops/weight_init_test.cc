#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/checks.h"

namespace tapeless {
namespace {

struct Moments {
  explicit Moments(const WeightInit& init, const Shape& shape) {
    const std::vector<double> values =
        SameDiff().var(init, DataType::FLOAT, shape).getArr().toVector<double>();
    const auto count = static_cast<double>(values.size());
    mean = std::reduce(values.begin(), values.end()) / count;
    for (const double value : values) {
      variance += (value - mean) * (value - mean) / count;
      reach = std::max(reach, std::abs(value));
    }
  }

  double mean = 0;
  double variance = 0;
  double reach = 0;
};

/// Of 40000 normal numbers, the variance has a relative deviation of 0.007.
bool isNear(double found, double wanted) { return std::abs(found / wanted - 1) < 0.03; }

}  // namespace

TEST_CASE("Each initialiser has its variance or bound, for matrices and for filters") {
  const bool isFilter = GENERATE(false, true);
  const Shape shape = isFilter ? Shape{5, 2, 40, 100} : Shape{100, 400};
  const double i = isFilter ? 400 : 100;
  const double o = isFilter ? 1000 : 400;
  using W = WeightInit;
  using Rows = std::vector<std::pair<WeightInit, double>>;
  for (const auto& [init, variance] : Rows{{W::Xavier, 2 / (i + o)},
                                           {W::XavierFanIn, 1 / i},
                                           {W::Relu, 2 / i},
                                           {W::VarScalingNormalFanIn, 1 / i},
                                           {W::VarScalingNormalFanOut, 1 / o},
                                           {W::VarScalingNormalFanAvg, 2 / (i + o)}}) {
    const Moments found(init, shape);
    CAPTURE(variance, found.variance);
    CHECK(isNear(found.variance, variance));
    CHECK(std::abs(found.mean) < 0.02 * std::sqrt(variance));
    CHECK(found.reach > 3 * std::sqrt(variance));
  }
  for (const auto& [init, square] : Rows{{W::Uniform, 1 / i},
                                         {W::XavierUniform, 6 / (i + o)},
                                         {W::SigmoidUniform, 16 * 6 / (i + o)},
                                         {W::ReluUniform, 6 / i},
                                         {W::LecunUniform, 3 / i},
                                         {W::VarScalingUniformFanIn, 3 / i},
                                         {W::VarScalingUniformFanOut, 3 / o},
                                         {W::VarScalingUniformFanAvg, 6 / (i + o)}}) {
    const Moments found(init, shape);
    CAPTURE(square, found.reach);
    CHECK(isNear(found.variance, square / 3));
    CHECK(found.reach <= static_cast<float>(std::sqrt(square)));
    CHECK(found.reach > 0.999 * std::sqrt(square));
  }
}

TEST_CASE("An initialiser by distribution takes no account of the fans") {
  const Shape shape = {100, 400};
  const Moments normal(WeightInit::Distribution(NormalDistribution{3, 0.5}), shape);
  CHECK(isNear(normal.mean, 3));
  CHECK(isNear(normal.variance, 0.25));
  const Moments truncated(WeightInit::Distribution(TruncatedNormalDistribution{0, 2}), shape);
  CHECK(isNear(truncated.variance, 4 * 0.773741));
  CHECK(truncated.reach <= 4);
  const Moments uniform(WeightInit::Distribution(UniformDistribution{1, 7}), shape);
  CHECK(isNear(uniform.mean, 4));
  CHECK(isNear(uniform.variance, 3));
  CHECK(uniform.reach <= 7);
  CHECK_ERROR(ValueError, WeightInit::Distribution(UniformDistribution{1, 0}), "Distribution");
}

TEST_CASE("A first value that would overflow is refused") {
  const SameDiff sd;
  for (const WeightInit& init :
       {WeightInit::Constant(1e5), WeightInit::Distribution(NormalDistribution{1e5, 1})}) {
    CHECK_ERROR(ValueError, sd.var("w", init, DataType::HALF, {2}), "too large for float16");
  }
}

TEST_CASE("The initialisers that draw nothing are exact") {
  const SameDiff sd;
  const auto made = [&](const WeightInit& init) {
    return sd.var(init, DataType::FLOAT, {2, 3}).getArr();
  };
  CHECK(made(WeightInit::Zero) == NDArray::zeros({2, 3}));
  CHECK(made(WeightInit::One) == NDArray::ones({2, 3}));
  CHECK(made(WeightInit::Constant(0.5)) == NDArray::full({2, 3}, DataType::FLOAT, 0.5));
  CHECK(made(WeightInit::Identity) == NDArray::of<float>({{1, 0, 0}, {0, 1, 0}}));
}

}  // namespace tapeless
