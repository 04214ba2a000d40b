#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/axis_map.h"
#include "tapeless/core/indices.h"
#include "tapeless/core/shape.h"

namespace tapeless::detail {

/// Where the elements of a view lie in a row-major source, as offsets counted in elements. The
/// source is a buffer for a dense array, and the imagined dense form for a sparse one.
class ArrayLayout {
 public:
  struct Axis {
    AxisMap map;
    int64_t sourceSize;
    int64_t sourceStride;

    int64_t size() const { return map.size(); }
    int64_t offsetOf(int64_t index) const { return map(index) * sourceStride; }
  };

  /// Half-open.
  struct Bounds {
    int64_t begin = 0;
    int64_t end = 0;
  };

  /// The whole of a source. Throws ShapeError unless `shape` is fully known.
  explicit ArrayLayout(const Shape& shape);
  /// `origin` is the offset due to the axes of the source that the view has dropped.
  ArrayLayout(std::vector<Axis> axes, int64_t origin);

  const Shape& shape() const { return shape_; }
  const std::vector<Axis>& axes() const { return axes_; }
  int64_t origin() const { return origin_; }
  /// Whether the elements, in row-major order, are exactly those within `bounds()`.
  bool isContiguous() const { return contiguous_; }
  /// Holds every element. Along an axis that is not linear it spans the whole source.
  Bounds bounds() const { return bounds_; }

  /// Throws RankError unless there is a coordinate for each axis, and IndexError for a bad one.
  int64_t offsetOf(std::span<const int64_t> coordinates) const;
  /// The offset of the only element. Throws ShapeError if there are more, or none.
  int64_t offsetOfItem() const;
  /// The sub-array at these leading coordinates.
  ArrayLayout subArray(std::span<const int64_t> coordinates) const;
  ArrayLayout slice(std::span<const Index> indices) const;

 private:
  int64_t offsetOfLeading(std::span<const int64_t> coordinates) const;

  Shape shape_;
  std::vector<Axis> axes_;
  int64_t origin_ = 0;
  Bounds bounds_;
  bool contiguous_ = true;
};

}  // namespace tapeless::detail
