#include "kernels/random.h"

#include <cmath>
#include <concepts>
#include <limits>

#include "kernels/parallel.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

/// Sets each element to `draw(random, position)`, or to `draw(random, position, parameter)` with
/// that element of the DOUBLE input 1.
template <class Draw>
Kernel drawingKernel(const Operand& output, int64_t stream, int64_t workPerNumber,
                     const KernelOptions& options, Draw draw) {
  const int64_t size = output.shape.size();
  const int tasks = taskCount(size * workPerNumber, options.threads);
  return {.run = [=](const KernelArgs& args) {
    // Loops branch the same key by their index, so streams take the negative numbers.
    const RandomStream random = RandomStream(*args.in<uint64_t>(0)).branch(~stream);
    parallelFor(tasks, [&](int task) {
      const auto at = [&](int64_t i) {
        if constexpr (std::invocable<Draw, RandomStream, int64_t>) {
          return draw(random, i);
        } else {
          return draw(random, i, args.in<double>(1)[i]);
        }
      };
      auto* out = args.out<decltype(at(0))>();
      const TaskRange range(size, task, tasks);
      for (int64_t i = range.begin; i < range.end; ++i) out[i] = at(i);
    });
  }};
}

/// Marsaglia and Tsang's method, for a shape of 1 or more.
double gammaNumber(RandomStream random, double shape) {
  const double d = shape - 1.0 / 3;
  for (uint64_t attempt = 0;; ++attempt) {
    const double x = random.normal(2 * attempt);
    const double t = x / std::sqrt(9 * d);
    if (t <= -1) continue;
    const double growth = t * (3 + t * (3 + t));  // (1 + t)^3 - 1
    const double u = random.uniform(4 * attempt + 2);
    if (std::log(u) < x * x / 2 + d * (3 * std::log1p(t) - growth)) return d + d * growth;
  }
}

/// How many of `trials` uniform numbers lie below `p`. Their median has a beta distribution, and
/// drawing it settles half of them at once.
int64_t binomialNumber(RandomStream random, int64_t trials, double p) {
  constexpr int64_t kFewTrials = 64;
  int64_t successes = 0;
  for (uint64_t round = 0; trials > kFewTrials; round += 2) {
    const int64_t half = trials / 2;
    const double below = gammaNumber(random.branch(round), static_cast<double>(half));
    const double above =
        gammaNumber(random.branch(round + 1), static_cast<double>(trials - half + 1));
    const double median = below / (below + above);
    if (median < p) {
      successes += half;
      trials -= half;
      p = (p - median) / (1 - median);
    } else {
      trials = half - 1;
      p /= median;
    }
  }
  for (int64_t trial = 0; trial < trials; ++trial) successes += random.uniform(trial) < p ? 1 : 0;
  return successes;
}

/// How many events of a process with rate 1 come before the time `rate`. The time of a given event
/// has a gamma distribution, and drawing it settles most of them at once.
int64_t poissonNumber(RandomStream random, double rate) {
  constexpr double kFewEvents = 32;
  requirePoissonRate(rate);
  int64_t events = 0;
  for (uint64_t round = 0; rate > kFewEvents; round += 2) {
    const auto most = static_cast<int64_t>(rate - 2 * std::sqrt(rate));
    const double time = gammaNumber(random.branch(round), static_cast<double>(most));
    if (time >= rate) {
      return events + binomialNumber(random.branch(round + 1), most - 1, rate / time);
    }
    events += most;
    rate -= time;
  }
  const double end = std::exp(-rate);
  double product = random.uniform(0);
  for (uint64_t position = 1; product > end; ++events) product *= random.uniform(position++);
  return events;
}

}  // namespace

double truncatedNormal(RandomStream random) {
  for (uint64_t attempt = 0;; ++attempt) {
    const double x = random.normal(attempt);
    if (std::abs(x) <= 2) return x;
  }
}

Kernel randomUnit(const Operand& output, int64_t stream, const KernelOptions& options) {
  constexpr int64_t kWork = 32;
  if (output.dtype == DataType::DOUBLE) {
    return drawingKernel(output, stream, kWork, options,
                         [](RandomStream random, int64_t i) { return random.uniform(i); });
  }
  return drawingKernel(output, stream, kWork, options, [](RandomStream random, int64_t i) {
    return static_cast<float>(static_cast<int32_t>(random.bits(i) >> 40)) * 0x1p-24F;
  });
}

Kernel randomTruncatedNormal(const Operand& output, int64_t stream, const KernelOptions& options) {
  constexpr int64_t kWork = 256;
  return drawingKernel(output, stream, kWork, options, [](RandomStream random, int64_t i) {
    return truncatedNormal(random.branch(i));
  });
}

Kernel randomBinomial(const Operand& output, int64_t stream, int64_t trials, double p,
                      const KernelOptions& options) {
  constexpr int64_t kWork = 1024;
  return drawingKernel(output, stream, kWork, options, [=](RandomStream random, int64_t i) {
    return binomialNumber(random.branch(i), trials, p);
  });
}

Kernel randomLogGamma(const Operand& output, int64_t stream, const KernelOptions& options) {
  constexpr int64_t kWork = 512;
  const auto draw = [](RandomStream random, int64_t i, double shape) {
    if (!(shape >= 1)) return std::numeric_limits<double>::quiet_NaN();
    return std::isinf(shape) ? shape : std::log(gammaNumber(random.branch(i), shape));
  };
  return drawingKernel(output, stream, kWork, options, draw);
}

void requirePoissonRate(double rate) {
  if (!(rate >= 0 && rate <= 0x1p53)) throw ValueError("a rate must be from 0 to 2^53, not ", rate);
}

Kernel randomPoisson(const Operand& output, int64_t stream, const KernelOptions& options) {
  constexpr int64_t kWork = 512;
  const auto draw = [](RandomStream random, int64_t i, double rate) {
    return poissonNumber(random.branch(i), rate);
  };
  return drawingKernel(output, stream, kWork, options, draw);
}

}  // namespace tapeless::kernels
