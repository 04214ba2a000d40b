#include "tapeless/ops/weight_init.h"

#include <algorithm>
#include <cmath>

#include "core/rounding.h"
#include "kernels/random.h"

namespace tapeless {
namespace {

/// Returns `value`. Throws ValueError if it is finite, and would be infinite in `dtype`.
double fitting(double value, DataType dtype) {
  if (isFloating(dtype) && std::isfinite(value) && std::abs(value) > largestFinite(dtype)) {
    throw ValueError("the first value ", value, " is too large for ", dtype);
  }
  return value;
}

}  // namespace

constinit const WeightInit WeightInit::Zero = Constant(0);
constinit const WeightInit WeightInit::One = Constant(1);
constinit const WeightInit WeightInit::Identity{Law::Identity, Fan::None, 1};
constinit const WeightInit WeightInit::Xavier{Law::Normal, Fan::Average, 1};
constinit const WeightInit WeightInit::XavierFanIn{Law::Normal, Fan::In, 1};
constinit const WeightInit WeightInit::Relu{Law::Normal, Fan::In, 2};
constinit const WeightInit WeightInit::VarScalingNormalFanIn{Law::Normal, Fan::In, 1};
constinit const WeightInit WeightInit::VarScalingNormalFanOut{Law::Normal, Fan::Out, 1};
constinit const WeightInit WeightInit::VarScalingNormalFanAvg{Law::Normal, Fan::Average, 1};
constinit const WeightInit WeightInit::Uniform{Law::Uniform, Fan::In, 1};
constinit const WeightInit WeightInit::XavierUniform{Law::Uniform, Fan::Average, 3};
constinit const WeightInit WeightInit::SigmoidUniform{Law::Uniform, Fan::Average, 48};
constinit const WeightInit WeightInit::ReluUniform{Law::Uniform, Fan::In, 6};
constinit const WeightInit WeightInit::LecunUniform{Law::Uniform, Fan::In, 3};
constinit const WeightInit WeightInit::VarScalingUniformFanIn{Law::Uniform, Fan::In, 3};
constinit const WeightInit WeightInit::VarScalingUniformFanOut{Law::Uniform, Fan::Out, 3};
constinit const WeightInit WeightInit::VarScalingUniformFanAvg{Law::Uniform, Fan::Average, 3};

WeightInit WeightInit::Distribution(const NormalDistribution& normal) {
  return around(Law::Normal, normal.mean, normal.stddev);
}

WeightInit WeightInit::Distribution(const TruncatedNormalDistribution& normal) {
  return around(Law::TruncatedNormal, normal.mean, normal.stddev);
}

WeightInit WeightInit::Distribution(const UniformDistribution& uniform) {
  return around(Law::Uniform, uniform.min / 2 + uniform.max / 2, uniform.max / 2 - uniform.min / 2);
}

WeightInit WeightInit::around(Law law, double centre, double spread) {
  if (std::isfinite(centre) && std::isfinite(spread) && spread >= 0) {
    return {law, Fan::None, spread, centre};
  }
  throw ValueError("WeightInit::Distribution: none has the centre ", centre, " and the spread ",
                   spread);
}

double WeightInit::drawStandard(RandomStream random, uint64_t position) const {
  if (law_ == Law::TruncatedNormal) return kernels::truncatedNormal(random.branch(position));
  return law_ == Law::Normal ? random.normal(position) : 2 * random.uniform(position) - 1;
}

double WeightInit::fanOf(const Shape& shape) const {
  const auto size = static_cast<double>(shape.size());
  if (shape.rank() < 2) return size;
  const double in = size / static_cast<double>(shape[-1]);
  const double out = size / static_cast<double>(shape[-2]);
  if (fan_ == Fan::Average) return (in + out) / 2;
  return fan_ == Fan::In ? in : out;
}

NDArray WeightInit::draw(DataType dtype, const Shape& shape, RandomStream random) const {
  if (law_ == Law::Constant) return NDArray::full(shape, dtype, fitting(scale_, dtype));
  if (law_ == Law::Identity) {
    if (!shape.isMatrix()) throw RankError("WeightInit::Identity needs a matrix, not ", shape);
    NDArray matrix = NDArray::zeros(shape, dtype);
    for (int64_t i = 0; i < std::min(shape[0], shape[1]); ++i) matrix.setScalar(1, {i, i});
    return matrix;
  }
  const NDArray values = NDArray::uninitialized(shape, DataType::DOUBLE);
  const double spread = fan_ == Fan::None ? scale_ : std::sqrt(scale_ / fanOf(shape));
  uint64_t position = 0;
  for (double& value : values.data<double>()) {
    value = fitting(centre_ + spread * drawStandard(random, position++), dtype);
  }
  return values.castTo(dtype);
}

}  // namespace tapeless
