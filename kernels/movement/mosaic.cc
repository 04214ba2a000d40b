#include "kernels/movement/mosaic.h"

#include <algorithm>
#include <optional>

#include "kernels/element_types.h"
#include "kernels/movement/copy_run.h"
#include "kernels/routines.h"

namespace tapeless::kernels {

Mosaic::Mosaic(const Shape& shape, std::span<const Piece> pieces)
    : elementBytes_(elementBytes(pieces[0].layout.dtype)) {
  for (const Piece& piece : pieces) boxes_.push_back({piece.input, {}});
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    const int64_t size = shape[axis];
    if (size == 1) continue;
    bool merges = !sizes_.empty();
    for (size_t i = 0; i < pieces.size() && merges; ++i) {
      const Side& outer = boxes_[i].sides.back();
      const Operand& layout = pieces[i].layout;
      merges = layout.shape[axis] == size &&
               (outer.size == 1 || outer.stride == layout.strides[axis] * size);
    }
    if (merges) {
      sizes_.back() *= size;
    } else {
      sizes_.push_back(size);
    }
    for (size_t i = 0; i < pieces.size(); ++i) {
      const auto& [input, start, layout] = pieces[i];
      std::vector<Side>& sides = boxes_[i].sides;
      if (merges) {
        sides.back() = {sides.back().start * size, sides.back().size * size, layout.strides[axis]};
      } else {
        sides.push_back({start[axis], layout.shape[axis], layout.strides[axis]});
      }
    }
  }
  while (sizes_.size() < 2) {
    sizes_.insert(sizes_.begin(), 1);
    for (Box& box : boxes_) box.sides.emplace(box.sides.begin());
  }
  const auto widthOf = [](const Box& box) {
    return box.sides.back().stride == 1 ? box.sides.back().size : 0;
  };
  std::iter_swap(boxes_.begin(), std::ranges::max_element(boxes_, {}, widthOf));
}

template <class T>
const T* Mosaic::readAs(const KernelArgs& args, int64_t first, int64_t count, T* buffer) const {
  const int64_t columns = sizes_.back();
  const int64_t rows = sizes_.end()[-2];
  // A plane is one position of all but the last two axes.
  const auto offsetOfPlane = [&](const Box& box, int64_t plane) -> std::optional<int64_t> {
    int64_t offset = 0;
    for (size_t axis = sizes_.size() - 2; axis-- > 0; plane /= sizes_[axis]) {
      const int64_t position = plane % sizes_[axis] - box.sides[axis].start;
      if (position < 0 || position >= box.sides[axis].size) return std::nullopt;
      offset += position * box.sides[axis].stride;
    }
    return offset;
  };
  for (int64_t done = 0; done < count;) {
    const int64_t line = (first + done) / columns;
    const int64_t column = (first + done) % columns;
    const int64_t row = line % rows;
    const int64_t width = std::min(columns - column, count - done);
    const int64_t height = width < columns ? 1 : std::min(rows - row, (count - done) / columns);
    for (const Box& box : boxes_) {
      const Side& down = box.sides.end()[-2];
      const Side& across = box.sides.back();
      const int64_t top = std::max(row, down.start);
      const int64_t left = std::max(column, across.start);
      const int64_t tall = std::min(row + height, down.start + down.size) - top;
      const int64_t wide = std::min(column + width, across.start + across.size) - left;
      if (tall <= 0 || wide <= 0) continue;
      const std::optional<int64_t> offset = offsetOfPlane(box, line / rows);
      if (!offset) continue;
      const T* from = args.in<T>(box.input) + *offset + (top - down.start) * down.stride +
                      (left - across.start) * across.stride;
      if (wide == count && across.stride == 1) return from;
      T* to = buffer + done + (top - row) * columns + (left - column);
      if (&box == boxes_.data() && across.stride == 1 && down.stride == columns) {
        // What lies between its rows comes along, and the other boxes write over that.
        std::copy_n(from, (tall - 1) * columns + wide, to);
      } else {
        copyRuns(from, down.stride, across.stride, to, columns, tall, wide);
      }
    }
    done += height * width;
  }
  return buffer;
}

const std::byte* Mosaic::read(const KernelArgs& args, int64_t first, int64_t count,
                              std::byte* buffer) const {
  return visitElementSize(elementBytes_, [&]<class T>() {
    return reinterpret_cast<const std::byte*>(
        readAs(args, first, count, reinterpret_cast<T*>(buffer)));
  });
}

std::vector<size_t> Mosaic::inputs() const {
  std::vector<size_t> all(boxes_.size());
  std::ranges::transform(boxes_, all.begin(), &Box::input);
  std::ranges::sort(all);
  return all;
}

}  // namespace tapeless::kernels
