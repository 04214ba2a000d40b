#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "tapeless/core/coordinates.h"

namespace [[gnu::visibility("default")]] tapeless {

class NDArray;

/// One selector for `NDArray::slice`. The functions in `tapeless::indices` make them.
struct Index {
  struct Point {
    int64_t position;
    bool keepDim;
  };
  struct Range {
    std::optional<int64_t> start;
    std::optional<int64_t> end;
    int64_t stride;
  };
  struct List {
    std::vector<int64_t> positions;
  };
  struct Hyperslab {
    int64_t start;
    int64_t stride;
    int64_t count;
    int64_t block;
  };
  struct NewAxis {};
  struct Ellipsis {};

  std::variant<Point, Range, List, Hyperslab, NewAxis, Ellipsis> selector;
};

/// A list of selectors as an argument. A plain vector would take `{2, all()}` as two of `all()`.
struct Selectors {
  Selectors(std::initializer_list<Index> list);
  Selectors(std::vector<Index> list);

  std::vector<Index> values;
};

/// In `at`, `seq` and the slices, a negative position counts from the end. Positions are checked
/// against the axis when the view is made.
namespace indices {

/// One position. The axis is dropped unless `keepDim`.
Index at(int64_t position, bool keepDim = false);
/// `position` is an integer array of rank 0.
Index at(const NDArray& position, bool keepDim = false);

/// Python's `start:end:stride`: `end` is left out, bounds clamp, `std::nullopt` is an open bound,
/// and a negative stride walks backwards. Throws ValueError for a stride of 0.
Index slice(std::optional<int64_t> start, std::optional<int64_t> end, int64_t stride = 1);
Index range(std::optional<int64_t> start, std::optional<int64_t> end);  ///< `start:end`
Index sliceFrom(int64_t start, int64_t stride = 1);                     ///< `start::stride`
Index sliceTo(int64_t end, int64_t stride = 1);                         ///< `:end:stride`
Index step(int64_t stride);                                             ///< `::stride`
Index all();                                                            ///< `:`
Index even();                                                           ///< `::2`
Index odd();                                                            ///< `1::2`
Index flip();                                                           ///< `::-1`

/// These positions, in this order. Of the writes to a repeated one, the last wins. Several `seq`
/// act on their axes independently, unlike index arrays in NumPy.
Index seq(const Coordinates& positions);
Index seq(std::initializer_list<Shape::Size> positions);
/// `positions` is an integer array of rank 1, which is copied.
Index seq(const NDArray& positions);

/// `count` runs of `block` neighbours, starting `stride` apart: (1, 4, 2, 2) is 1, 2, 5, 6.
/// Throws ValueError unless `start` and `count` are at least 0, and `stride` and `block` at
/// least 1.
Index hyperslab(int64_t start, int64_t stride, int64_t count, int64_t block);

/// Inserts an axis of size 1, and uses none up.
Index newAxis();
/// As many whole axes as the other selectors leave. At most one may be given.
Index ellipsis();

}  // namespace indices
}  // namespace tapeless
