#include "kernels/movement/strided_copy.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "kernels/element_types.h"
#include "kernels/movement/copy_run.h"
#include "kernels/movement/transpose.h"
#include "kernels/parallel.h"
#include "kernels/routines.h"

namespace tapeless::kernels {
namespace {

/// The side of a transposing block, whose rows are then a few whole cache lines.
constexpr int64_t kBlockSide = 64;
/// Fewer columns than this are copied column by column, in longer blocks.
constexpr int64_t kFewColumns = 8;

/// Goes through a tile, so that each cache line on either side is visited once. Lines that are a
/// power of 2 apart would otherwise evict each other before they are finished.
template <class T>
void transposeBlock(const T* from, int64_t fromStride, T* to, int64_t toStride, int64_t rows,
                    int64_t columns) {
  alignas(kAlignment) std::array<T, kBlockSide * kBlockSide> tile;
  const int64_t quadRows = rows / 4 * 4;
  const int64_t quadColumns = columns / 4 * 4;
  for (int64_t column = 0; column < quadColumns; column += 4) {
    for (int64_t row = 0; row < quadRows; row += 4) {
      transposeQuad(from + column * fromStride + row, fromStride, &tile[row * kBlockSide + column],
                    kBlockSide);
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t done = row < quadRows ? quadColumns : 0;
    T* target = to + row * toStride;
    std::memcpy(target, &tile[row * kBlockSide], done * sizeof(T));
    for (int64_t i = done; i < columns; ++i) target[i] = from[i * fromStride + row];
  }
}

}  // namespace

StridedCopy::StridedCopy(const Operand& from, const Operand& to, int threads)
    : copyBlock_(visitElementSize(elementBytes(from.dtype),
                                  []<class T>() { return &StridedCopy::copyBlock<T>; })) {
  if (from.shape.size() == 0) return;
  for (int64_t axis = 0; axis < from.shape.rank(); ++axis) {
    const Axis next{from.shape[axis], from.strides[axis], to.strides[axis]};
    if (next.size == 1) continue;
    if (!outer_.empty() && outer_.back().from == next.from * next.size &&
        outer_.back().to == next.to * next.size) {
      outer_.back() = {outer_.back().size * next.size, next.from, next.to};
    } else {
      outer_.push_back(next);
    }
  }
  if (!outer_.empty()) {
    columns_ = outer_.back();
    outer_.pop_back();
  }
  // A transposing block pairs the axis that is dense on one side with the one on the other.
  const auto dense = std::ranges::find_if(outer_, [&](const Axis& axis) {
    return (axis.from == 1 && std::abs(columns_.from) > 1) || (axis.to == 1 && columns_.to != 1);
  });
  blockColumns_ = dense == outer_.end() ? 8192 : kBlockSide;
  blockRows_ = columns_.size < kFewColumns ? 8 * kBlockSide : kBlockSide;
  if (!outer_.empty()) {
    const auto chosen = dense == outer_.end() ? outer_.end() - 1 : dense;
    rows_ = *chosen;
    outer_.erase(chosen);
  }
  blocks_ = from.shape.size() / (rows_.size * columns_.size) * ceilDiv(rows_.size, blockRows_) *
            ceilDiv(columns_.size, blockColumns_);
  tasks_ = taskCount(from.shape.size(), static_cast<int>(std::min<int64_t>(threads, blocks_)));
}

template <class T>
void StridedCopy::copyBlock(const std::byte* from, std::byte* to, int64_t block) const {
  const auto* source = reinterpret_cast<const T*>(from);
  auto* target = reinterpret_cast<T*>(to);
  const auto advance = [&](const Axis& axis, int64_t blockSize) {
    const int64_t blocks = ceilDiv(axis.size, blockSize);
    const int64_t first = block % blocks * blockSize;
    block /= blocks;
    source += first * axis.from;
    target += first * axis.to;
    return std::min(blockSize, axis.size - first);
  };
  const int64_t columns = advance(columns_, blockColumns_);
  const int64_t rows = advance(rows_, blockRows_);
  for (auto axis = outer_.rbegin(); axis != outer_.rend(); ++axis) advance(*axis, 1);
  if (columns_.size == 4 && rows_.from == 1 && columns_.to == 1 && rows % 4 == 0) {
    for (int64_t row = 0; row < rows; row += 4) {
      transposeQuad(source + row, columns_.from, target + row * rows_.to, rows_.to);
    }
  } else if (columns_.size < kFewColumns) {
    for (int64_t column = 0; column < columns; ++column) {
      copyRun(source + column * columns_.from, rows_.from, target + column * columns_.to, rows_.to,
              rows);
    }
  } else if (blockColumns_ == kBlockSide && rows_.from == 1 && columns_.to == 1) {
    transposeBlock(source, columns_.from, target, rows_.to, rows, columns);
  } else {
    for (int64_t row = 0; row < rows; ++row) {
      copyRun(source + row * rows_.from, columns_.from, target + row * rows_.to, columns_.to,
              columns);
    }
  }
}

void StridedCopy::operator()(const std::byte* from, std::byte* to) const {
  parallelFor(tasks_, [&](int task) {
    const TaskRange range(blocks_, task, tasks_);
    for (int64_t block = range.begin; block < range.end; ++block) {
      (this->*copyBlock_)(from, to, block);
    }
  });
}

Kernel denseCopy(const Operand& from, const KernelOptions& options) {
  const StridedCopy copy(from, Operand::dense(from.dtype, from.shape), options.threads);
  return {.run = [copy](const KernelArgs& args) { copy(args.in(0), args.out()); }};
}

}  // namespace tapeless::kernels
