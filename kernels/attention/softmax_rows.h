#pragma once

#include <cstdint>

namespace tapeless::kernels {

/// The two passes of a softmax over a row of scores, for float and double. They go by whole
/// vectors: `length` is a multiple of `kVectorBytes`, in elements, and a row has room for so many.
template <class T>
struct SoftmaxRows {
  static SoftmaxRows find();

  /// Makes each of the first `seen` scores score * scale + addend, or -inf if its addend is that,
  /// and the others -inf. Gives the largest that is not NaN. `addends` may be null.
  T (*adjust)(T* row, int64_t seen, int64_t length, T scale, const T* addends);
  /// Makes each score exp(score - peak), and gives their sum.
  double (*exponentiate)(T* row, int64_t length, T peak);
};

}  // namespace tapeless::kernels
