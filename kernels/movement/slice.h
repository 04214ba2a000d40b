#pragma once

#include <cstdint>
#include <vector>

#include "tapeless/kernels/kernel.h"

/// Evenly spaced parts of an array, picked by INT64 lists that may differ from run to run.
namespace tapeless::kernels {

/// How one entry of the lists cuts one axis.
struct AxisCut {
  enum class Kind : uint8_t {
    Range,   ///< Python's begin:end:stride.
    Point,   ///< The position `begin`, which may count from the end.
    Window,  ///< `end` positions from `begin` on, or all the rest for -1.
  };
  struct Positions {
    int64_t first;
    int64_t count;
    int64_t step;
  };

  Kind kind;
  size_t entry;
  int64_t axis;
  int64_t partAxis;  ///< What the axis becomes. A point drops it.
  bool openBegin = false;
  bool openEnd = false;

  /// What it takes of `size` positions. Throws IndexError for a point or a window that is not
  /// among them, and ValueError for a stride of 0.
  Positions resolve(int64_t size, int64_t begin, int64_t end, int64_t stride) const;
};

/// The lists that the cuts refer to. There are no strides if all are windows.
struct CutLists {
  const int64_t* begin = nullptr;
  const int64_t* end = nullptr;
  const int64_t* strides = nullptr;
};

/// Where a part lies in the whole.
struct Region {
  static constexpr int64_t kNewAxis = -1;

  Shape part;
  std::vector<int64_t> sources;  ///< For each axis of the part, that of the whole, or kNewAxis.
  std::vector<AxisCut> cuts;

  /// The distance in elements to the part's first. Throws unless the lists give its shape.
  int64_t offsetIn(const Operand& whole, const CutLists& lists) const;
  Operand layoutIn(const Operand& whole, const int64_t* strides) const;
  bool hasRanges() const;
};

/// (whole, begin, end, strides) copies the part out. The whole may have any strides.
/// If there are ranges, the list of strides must be a constant, given as `strides`.
Kernel copySlice(const Operand& whole, const Region& region, const int64_t* strides,
                 const KernelOptions& options);

/// (whole, begin, end, strides, part) gives the whole with the part added, for FLOAT and DOUBLE.
/// `strides` is that list if it is a constant. The part is input number `partInput`.
Kernel addSlice(const Operand& whole, const Region& region, const int64_t* strides,
                size_t partInput, const KernelOptions& options);

}  // namespace tapeless::kernels
