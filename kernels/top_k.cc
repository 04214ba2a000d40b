#include "kernels/top_k.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/ranking_rows.h"

namespace tapeless::kernels {
namespace {

/// An element of any type, as an integer that has the same order.
struct Ranked {
  uint64_t key;
  int64_t position;

  /// Whether it comes first in the result.
  bool operator<(const Ranked& other) const {
    return key != other.key ? key > other.key : position < other.position;
  }
};

constexpr uint64_t kTopBit = uint64_t{1} << 63;

uint64_t orderKey(uint64_t x) { return x; }
uint64_t orderKey(int64_t x) { return static_cast<uint64_t>(x) ^ kTopBit; }
uint64_t orderKey(double x) {
  if (std::isnan(x)) return UINT64_MAX;
  const auto bits = std::bit_cast<uint64_t>(x);
  return x < 0 ? ~bits : bits | kTopBit;
}

template <class T>
void rankRow(const std::byte* row, int64_t length, Ranked* out) {
  for (int64_t i = 0; i < length; ++i) out[i] = {orderKey(reinterpret_cast<const T*>(row)[i]), i};
}

auto rankerOf(DataType dtype) {
  if (dtype == DataType::FLOAT) return rankRow<float>;
  if (dtype == DataType::DOUBLE) return rankRow<double>;
  return dtype == DataType::INT64 ? rankRow<int64_t> : rankRow<uint64_t>;
}

}  // namespace

Kernel topIndices(const Operand& rows, int64_t k, const KernelOptions& options) {
  const int64_t length = rows.shape[-1];
  const size_t rowBytes = length * sizeOf(rows.dtype);
  const auto rank = rankerOf(rows.dtype);
  const auto work = [=](const KernelArgs& args, int64_t row, Ranked* ranked) {
    rank(args.in(0) + row * rowBytes, length, ranked);
    std::partial_sort(ranked, ranked + k, ranked + length);
    for (int64_t i = 0; i < k; ++i) args.out<int64_t>()[row * k + i] = ranked[i].position;
  };
  return rankingEachRow<Ranked>(rows.shape, options, work);
}

}  // namespace tapeless::kernels
