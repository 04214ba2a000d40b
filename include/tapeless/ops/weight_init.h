#pragma once

#include <cstdint>

#include "tapeless/core/ndarray.h"
#include "tapeless/core/random.h"

namespace [[gnu::visibility("default")]] tapeless {

struct NormalDistribution {
  double mean = 0;
  double stddev = 1;
};

/// Normal, but drawn again until it lies within two deviations of the mean.
struct TruncatedNormalDistribution {
  double mean = 0;
  double stddev = 1;
};

struct UniformDistribution {
  double min = 0;
  double max = 1;
};

/// How a variable's first values are drawn. For a shape [..., in, out] the fans i and o are `in`
/// and `out` times the leading sizes; for a vector both are its length.
class WeightInit {
 public:
  // NOLINTBEGIN(readability-identifier-naming): these read as the cases of an enum.
  static const WeightInit Zero, One;
  /// Ones on the diagonal of a matrix.
  static const WeightInit Identity;
  static constexpr WeightInit Constant(double value) { return {Law::Constant, Fan::None, value}; }
  /// These take no account of the fans.
  static WeightInit Distribution(const NormalDistribution& normal);
  static WeightInit Distribution(const TruncatedNormalDistribution& normal);
  static WeightInit Distribution(const UniformDistribution& uniform);

  /// Normal, with variances 2/(i+o), 1/i and 2/i.
  static const WeightInit Xavier, XavierFanIn, Relu;
  /// Normal, with variance 1/fan.
  static const WeightInit VarScalingNormalFanIn, VarScalingNormalFanOut, VarScalingNormalFanAvg;
  /// Uniform, with bounds sqrt(1/i), sqrt(6/(i+o)), four times that, sqrt(6/i) and sqrt(3/i).
  static const WeightInit Uniform, XavierUniform, SigmoidUniform, ReluUniform, LecunUniform;
  /// Uniform, with bound sqrt(3/fan).
  static const WeightInit VarScalingUniformFanIn, VarScalingUniformFanOut, VarScalingUniformFanAvg;
  // NOLINTEND(readability-identifier-naming)

  NDArray draw(DataType dtype, const Shape& shape, RandomStream random) const;

 private:
  enum class Law : uint8_t { Constant, Identity, Normal, TruncatedNormal, Uniform };
  enum class Fan : uint8_t { None, In, Out, Average };

  /// `scale` over the fan is the square of the deviation or bound. Without a fan it is that itself.
  constexpr WeightInit(Law law, Fan fan, double scale, double centre = 0)
      : law_(law), fan_(fan), scale_(scale), centre_(centre) {}
  static WeightInit around(Law law, double centre, double spread);
  double drawStandard(RandomStream random, uint64_t position) const;
  double fanOf(const Shape& shape) const;

  Law law_;
  Fan fan_;
  double scale_;
  double centre_;
};

}  // namespace tapeless
