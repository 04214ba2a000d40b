#pragma once

#include "tapeless/core/random.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// Fills a FLOAT or DOUBLE output uniformly from [0, 1), as a function of the UINT64 key in input
/// 0, the stream and each element's position.
Kernel randomUnit(const Operand& output, int64_t stream, const KernelOptions& options);

/// The same for a DOUBLE output of `truncatedNormal` numbers.
Kernel randomTruncatedNormal(const Operand& output, int64_t stream, const KernelOptions& options);

/// The same for an INT64 output of binomial numbers, each in a time of about log(trials).
Kernel randomBinomial(const Operand& output, int64_t stream, int64_t trials, double p,
                      const KernelOptions& options);

/// The same for the DOUBLE logarithms of gamma numbers, whose shapes are the DOUBLE input 1. A
/// shape below 1 gives NaN.
Kernel randomLogGamma(const Operand& output, int64_t stream, const KernelOptions& options);

/// The same for INT64 Poisson numbers with such rates, each of which it checks.
Kernel randomPoisson(const Operand& output, int64_t stream, const KernelOptions& options);

/// Throws ValueError unless it lies in [0, 2^53].
void requirePoissonRate(double rate);

/// The first standard normal number of `random` that lies in [-2, 2].
double truncatedNormal(RandomStream random);

}  // namespace tapeless::kernels
