#include "tapeless/kernels/kernel.h"

#include <algorithm>

#include "kernels/routines.h"
#include "tapeless/core/errors.h"

namespace tapeless {

Operand Operand::dense(DataType dtype, const Shape& shape) {
  return {dtype, shape, rowMajorStrides(shape)};
}

bool Operand::isDense() const {
  int64_t expected = 1;
  for (int64_t axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return shape.size() == 0;
    expected *= shape[axis];
  }
  return true;
}

Operand Operand::broadcastTo(const Shape& target) const {
  std::vector<int64_t> repeated(target.rank(), 0);
  const int64_t added = target.rank() - shape.rank();
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) repeated[added + axis] = strides[axis];
  }
  return {dtype, target, std::move(repeated)};
}

size_t Operand::denseBytes() const {
  constexpr int64_t kMaxElements = int64_t{1} << 44;  // Keeps sums of sizes from overflowing.
  if (shape.size() > kMaxElements) throw MemoryError("no memory can hold ", dtype, shape);
  return shape.size() * kernels::elementBytes(dtype);
}

Kernel Kernel::zeros(size_t bytes) {
  return {.run = [bytes](const KernelArgs& args) { std::fill_n(args.out(), bytes, std::byte{}); }};
}

}  // namespace tapeless
