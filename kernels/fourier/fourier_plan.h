#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <vector>

#include "kernels/fourier/fourier.h"

namespace tapeless::kernels {

/// In the order in which they are used. Only the last pass has no twiddles, and 2 gains most by
/// that.
inline constexpr std::array<int64_t, 7> kRadices = {13, 11, 7, 5, 3, 4, 2};

/// The tables of a transform by decimation in frequency. It works in place, on *slots* that each
/// hold a vector of real parts and one of imaginary parts, and leaves the bins out of order.
template <class T>
struct FourierPlan {
  /// Turns each block of radix * span slots into `radix` blocks that are transformed apart.
  struct Pass {
    int64_t radix, span;
    std::vector<std::complex<T>> roots;     ///< Of unity, `radix` of them.
    std::vector<std::complex<T>> twiddles;  ///< [span, radix - 1].
  };

  explicit FourierPlan(const FourierProblem& of);

  FourierProblem problem;
  std::vector<Pass> passes;
  /// For each element of the first result, the number of the vector that holds it in the end.
  std::vector<int32_t> places;
  /// For a real transform, the roots of unity of its whole length, up to a quarter turn.
  std::vector<std::complex<T>> halfTurns;
};

/// Transforms as many lines as a vector has lanes.
template <class T>
struct LaneTransform {
  static LaneTransform find();

  int64_t lanes;
  /// `group` counts the lines by so many. If `inner` is above 1, no group spans two outer
  /// positions.
  void (*run)(const FourierPlan<T>& plan, const KernelArgs& args, int64_t group, T* slots);
};

template <>
LaneTransform<float> LaneTransform<float>::find();
template <>
LaneTransform<double> LaneTransform<double>::find();

}  // namespace tapeless::kernels
