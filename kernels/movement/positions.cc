#include "kernels/movement/positions.h"

#include <algorithm>

#include "core/scalar_math.h"

namespace tapeless::kernels {
namespace {

template <class T>
Kernel sequenceOf(int64_t count) {
  return {.run = [count](const KernelArgs& args) {
    const T from = *args.in<T>(0);
    const T step = *args.in<T>(2);
    T* out = args.out<T>();
    for (int64_t i = 0; i < count; ++i) {
      out[i] = scalar::add(from, scalar::mul(static_cast<T>(i), step));
    }
  }};
}

/// Writes each row-major position as often as it is counted.
void listPositions(const int64_t* counts, int64_t size, int64_t* out, int64_t total) {
  for (int64_t i = 0; i < size; ++i) {
    const int64_t count = std::clamp<int64_t>(counts[i], 0, total);
    out = std::fill_n(out, count, i);
    total -= count;
  }
}

/// Without a branch on the mask, which could not be predicted.
void listPositions(const bool* mask, int64_t size, int64_t* out, int64_t total) {
  for (int64_t i = 0, found = 0; i < size && found < total; ++i) {
    out[found] = i;
    found += mask[i] ? 1 : 0;
  }
}

}  // namespace

Kernel arithmeticSequence(const Operand& result) {
  const int64_t count = result.shape.size();
  return result.dtype == DataType::INT64 ? sequenceOf<int64_t>(count) : sequenceOf<double>(count);
}

Kernel repeatCoordinates(const Operand& counts, int64_t total) {
  return {.run = [counts, total](const KernelArgs& args) {
    const std::vector<int64_t>& sizes = counts.shape.dims();
    const int64_t rank = std::ssize(sizes);
    auto* out = args.out<int64_t>();
    if (rank == 0) return;
    if (counts.dtype == DataType::BOOL) {
      listPositions(args.in<bool>(0), counts.shape.size(), out, total);
    } else {
      listPositions(args.in<int64_t>(0), counts.shape.size(), out, total);
    }
    // From the back, so that no position is overwritten before it is spread out.
    for (int64_t row = total - 1; rank > 1 && row >= 0; --row) {
      int64_t position = out[row];
      for (int64_t axis = rank - 1; axis > 0; --axis) {
        out[row * rank + axis] = position % sizes[axis];
        position /= sizes[axis];
      }
      out[row * rank] = position;
    }
  }};
}

}  // namespace tapeless::kernels
