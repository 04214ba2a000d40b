#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// The way through an operand's elements in row-major order, with axes of size 1 dropped and
/// neighbouring axes merged wherever their strides allow. It keeps at least one axis.
class StridedWalk {
 public:
  struct Axis {
    int64_t size;
    int64_t stride;
    bool operator==(const Axis&) const = default;
  };

  StridedWalk() = default;
  explicit StridedWalk(const Operand& operand);

  const std::vector<Axis>& axes() const { return axes_; }
  const Axis& inner() const { return axes_.back(); }
  int64_t size() const;
  /// The offset, in elements, of the element at a row-major position.
  int64_t offsetOf(int64_t position) const;
  /// Copies `count` elements, from row-major position `first` on, to the dense `out`.
  void gather(const std::byte* data, int64_t first, int64_t count, std::byte* out) const;

  bool operator==(const StridedWalk&) const = default;

 private:
  std::vector<Axis> axes_;
  size_t elementBytes_ = 0;
};

}  // namespace tapeless::kernels
