#pragma once

#include <cstdint>

namespace tapeless::kernels::attending {

/// Rows of numbers, with gaps between them.
template <class T>
struct Rows {
  const T* data;
  int64_t count, width, stride;

  const T* operator[](int64_t row) const { return data + row * stride; }
};

/// The vector code of attention, for float and double. Scores go by whole vectors: the `pitch` of
/// their rows is a multiple of `kVectorBytes`, in elements.
template <class T>
struct RowRoutines {
  static RowRoutines find();

  /// The dot product of each row of `q` with each of `k`, which is read once and where it lies.
  void (*dots)(const Rows<T>& q, const Rows<T>& k, T* scores, int64_t pitch);
  /// Makes each of the first `seen` scores score * scale + addend, or -inf if its addend is that,
  /// and the others -inf. Gives the largest that is not NaN. `addends` may be null.
  T (*adjust)(T* row, int64_t seen, int64_t pitch, T scale, const T* addends);
  /// Makes each score exp(score - peak), and gives their sum.
  double (*exponentiate)(T* row, int64_t pitch, T peak);

  // These take runs of any length.
  bool (*isFinite)(const T* run, int64_t count);
  void (*scale)(T* run, int64_t count, T factor);
};

}  // namespace tapeless::kernels::attending
