#include "kernels/fourier/fourier.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <numbers>

#include "kernels/element_types.h"
#include "kernels/fourier/fourier_plan.h"
#include "kernels/shared_units.h"

namespace tapeless::kernels {
namespace {

template <class T>
std::vector<std::complex<T>> firstRoots(int64_t count, int64_t n) {
  std::vector<std::complex<T>> roots;
  for (int64_t k = 0; k < count; ++k) roots.emplace_back(unitRoot(k, n));
  return roots;
}

template <class T>
Kernel fourierOf(const FourierProblem& problem, const KernelOptions& options) {
  const auto [lanes, transform] = LaneTransform<T>::find();
  const auto [kind, outer, length, inner, isScaled] = problem;
  const int64_t groups = inner == 1 ? ceilDiv(outer, lanes) : outer * ceilDiv(inner, lanes);
  const int64_t slots = problem.complexLength() + 1;
  const int64_t work = groups * lanes * slots * std::bit_width(static_cast<uint64_t>(length));
  const int tasks = static_cast<int>(std::min<int64_t>(groups, taskCount(work, options.threads)));
  const size_t taskBytes = alignUp(slots * 2 * lanes * sizeof(T));
  const auto run = [=, transform = transform,
                    plan =
                        std::make_shared<const FourierPlan<T>>(problem)](const KernelArgs& args) {
    SharedUnits units(groups, tasks);
    parallelFor(tasks, [&](int task) {
      T* own = reinterpret_cast<T*>(args.scratch + task * taskBytes);
      units.take(task, [&](int64_t group) { transform(*plan, args, group, own); });
    });
  };
  return {.run = run, .scratchBytes = taskBytes * tasks};
}

}  // namespace

template <class T>
FourierPlan<T>::FourierPlan(const FourierProblem& of) : problem(of) {
  const int64_t length = problem.complexLength();
  int64_t span = length;
  for (const int64_t radix : kRadices) {
    while (span % radix == 0) {
      span /= radix;
      Pass& pass = passes.emplace_back(Pass{radix, span, firstRoots<T>(radix, radix), {}});
      for (int64_t j = 0; j < span; ++j) {
        for (int64_t i = 1; i < radix; ++i) {
          pass.twiddles.emplace_back(unitRoot(i * j, radix * span));
        }
      }
    }
  }
  for (int64_t bin = 0; bin < length; ++bin) {
    int64_t slot = 0;
    for (int64_t digits = bin; const Pass& pass : passes) {
      slot += digits % pass.radix * pass.span;
      digits /= pass.radix;
    }
    // Two samples come from each slot, whose parts the inverse transform has swapped.
    if (problem.kind == FourierKind::ToReal) places.push_back(static_cast<int32_t>(2 * slot + 1));
    places.push_back(static_cast<int32_t>(2 * slot));
  }
  if (problem.kind == FourierKind::FromReal) places.push_back(static_cast<int32_t>(2 * length));
  if (problem.isReal()) halfTurns = firstRoots<T>(length / 2 + 1, problem.length);
}

std::complex<double> unitRoot(int64_t k, int64_t n) {
  // The nearest quarter turn is taken out exactly.
  k %= n;
  const int64_t quarters = (4 * k + n / 2) / n;
  const auto angle = static_cast<double>(std::numbers::pi_v<long double> / 2 *
                                         static_cast<long double>(4 * k - quarters * n) / n);
  const double c = std::cos(angle);
  const double s = std::sin(angle);
  const std::array<std::complex<double>, 4> turned = {{{c, -s}, {-s, -c}, {-c, s}, {s, c}}};
  return turned[quarters % 4];
}

bool hasSmallFactors(int64_t length) {
  for (const int64_t radix : kRadices) {
    while (length > 1 && length % radix == 0) length /= radix;
  }
  return length == 1;
}

Kernel fourier(const FourierProblem& problem, DataType dtype, const KernelOptions& options) {
  return visitReal(dtype, [&]<class T>() { return fourierOf<T>(problem, options); });
}

}  // namespace tapeless::kernels
