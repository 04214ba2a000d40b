#pragma once

#include <complex>
#include <cstdint>

#include "tapeless/kernels/kernel.h"

/// Fourier transforms of FLOAT or DOUBLE data whose real and imaginary parts are separate arrays.
namespace tapeless::kernels {

enum class FourierKind : uint8_t {
  Complex,   ///< (re, im) gives (re, im).
  FromReal,  ///< (x) gives (re, im) of the bins up to the middle.
  ToReal,    ///< The transpose of that: (re, im) gives (x).
};

/// Transforms along the middle axis of [outer, length, inner].
struct FourierProblem {
  FourierKind kind;
  int64_t outer, length, inner;
  /// Whether it divides by the length, and doubles the bins that stand for their mirrors too.
  bool isScaled;

  bool isReal() const { return kind != FourierKind::Complex; }
  int64_t bins() const { return isReal() ? length / 2 + 1 : length; }
  /// A real transform is made of a complex one of half its length.
  int64_t complexLength() const { return isReal() ? length / 2 : length; }
};

/// exp(-2 pi i k / n) for k from 0 on. It is as accurate at any angle as at a small one.
std::complex<double> unitRoot(int64_t k, int64_t n);

/// Whether the prime factors of `length` are small enough for `fourier`.
bool hasSmallFactors(int64_t length);

/// Does one transform in each lane of a vector. A real one needs an even length.
Kernel fourier(const FourierProblem& problem, DataType dtype, const KernelOptions& options);

}  // namespace tapeless::kernels
