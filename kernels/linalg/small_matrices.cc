#include "kernels/linalg/small_matrices.h"

#include <algorithm>
#include <cmath>
#include <concepts>

#define HWY_TARGET_INCLUDE "kernels/linalg/small_matrices.cc"
#include "kernels/linalg/lane_elimination-inl.h"
#include "kernels/linalg/lane_rotations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

template <uint32_t (*kAlgorithm)(LaneGroup&)>
uint32_t inLanes(const SmallProblem& problem, const KernelArgs& args, int64_t first, int64_t count,
                 std::byte* scratch) {
  LaneGroup group(problem, args, first, count, scratch);
  return kAlgorithm(group) & ((uint32_t{1} << count) - 1);
}

/// By the rule of Sarrus, or its like for 2 by 2. For FLOAT that is more accurate than elimination,
/// as it is done in DOUBLE. For DOUBLE it serves where the terms neither cancel nor leave the
/// range.
template <class T, int kSide>
uint32_t byFormula(const SmallProblem& /*problem*/, const KernelArgs& args, int64_t first,
                   int64_t count, std::byte* /*scratch*/) {
  constexpr double kMostCancellation = 32;
  const T* x = args.in<T>(0) + first * kSide * kSide;
  T* out = args.out<T>() + first;
  uint32_t left = 0;
  for (int64_t i = 0; i < count; ++i, x += kSide * kSide) {
    double sum = 0;
    double sizes = 0;
    double factors = 0;
    HWY_UNROLL(3)
    for (int j = 0; j < (kSide == 2 ? 1 : 3); ++j) {
      const T* lower = x + (kSide - 2) * kSide;
      const int a = (j + kSide - 2) % kSide;
      const int b = (j + kSide - 1) % kSide;
      const double factor = kSide == 2 ? 1 : x[j];
      const double plus = double{lower[a]} * lower[kSide + b];
      const double minus = double{lower[b]} * lower[kSide + a];
      sum += factor * (plus - minus);
      sizes += std::abs(factor) * (std::abs(plus) + std::abs(minus));
      factors += std::abs(factor);
    }
    out[i] = static_cast<T>(sum);
    const double underflow = (factors + 1) * 0x1p-960;
    const bool serves = std::same_as<T, float>
                            ? std::isfinite(sum)
                            : sizes + underflow < std::abs(sum) * kMostCancellation;
    if (!serves) [[unlikely]] {
      left |= uint32_t{1} << i;
    }
  }
  return left;
}

SmallRoutine smallRoutine(const SmallProblem& p) {
  using enum SmallProblem::Kind;
  const bool isFloat = p.dtype == DataType::FLOAT;
  if (p.kind == Determinant && p.m == 2) {
    return {isFloat ? byFormula<float, 2> : byFormula<double, 2>, 32, 0};
  }
  if (p.kind == Determinant && p.m == 3) {
    return {isFloat ? byFormula<float, 3> : byFormula<double, 3>, 32, 0};
  }
  const int64_t side = std::max(p.m, p.n);
  SmallRoutine routine{inLanes<choleskyInLanes>, kMatricesAtOnce,
                       LaneGroup::kMostMatrices * side * side * sizeof(Lanes)};
  if (p.kind == Determinant) routine.run = inLanes<determinantInLanes>;
  if (p.kind == Inverse || p.kind == Solve) routine.run = inLanes<solveInLanes>;
  if (p.kind == TriangularSolve) routine.run = inLanes<triangularSolveInLanes>;
  if (p.kind == Qr) routine.run = inLanes<qrInLanes>;
  if (p.kind == Eigh) routine.run = inLanes<eighInLanes>;
  if (p.kind == Svd) routine.run = inLanes<svdInLanes>;
  return routine;
}

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(smallRoutine);

SmallRoutine SmallRoutine::find(const SmallProblem& problem) {
  return HWY_DYNAMIC_DISPATCH(smallRoutine)(problem);
}

}  // namespace tapeless::kernels
#endif
