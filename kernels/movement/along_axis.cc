#include "kernels/movement/along_axis.h"

#include <cstring>
#include <numeric>

#include "kernels/element_types.h"
#include "kernels/movement/checked_index.h"
#include "kernels/movement/strided_walk.h"
#include "kernels/routines.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

/// Pairs each row-major position of `shape` with the offset in x that its index picks.
class IndexedWalk {
 public:
  IndexedWalk(const Operand& x, const Operand& indices, int64_t axis, const Shape& shape)
      : size_(shape.size()),
        axisSize_(x.shape[axis]),
        axisStride_(x.strides[axis]),
        indices_(indices.broadcastTo(shape)) {
    Operand start = x.broadcastTo(shape);
    start.strides[axis] = 0;
    starts_ = StridedWalk(start);
  }

  template <class Visit>
  void forEach(const int64_t* indices, const Visit& visit) const {
    const int64_t run = std::gcd(starts_.inner().size, indices_.inner().size);
    for (int64_t first = 0; first < size_; first += run) {
      const int64_t* index = indices + indices_.offsetOf(first);
      const int64_t start = starts_.offsetOf(first);
      for (int64_t i = 0; i < run; ++i) {
        const int64_t along = checkedIndex(index[i * indices_.inner().stride], axisSize_);
        visit(first + i, start + i * starts_.inner().stride + along * axisStride_);
      }
    }
  }

 private:
  int64_t size_;
  int64_t axisSize_;
  int64_t axisStride_;
  StridedWalk indices_;
  StridedWalk starts_;
};

template <class T>
Kernel addAt(const IndexedWalk& walk, size_t bytes) {
  const auto run = [walk, bytes](const KernelArgs& args) {
    if (args.in(0) != args.out() && bytes > 0) std::memcpy(args.out(), args.in(0), bytes);
    walk.forEach(args.in<int64_t>(1), [&](int64_t position, int64_t offset) {
      args.out<T>()[offset] += args.in<T>(2)[position];
    });
  };
  return {.run = run, .inPlace = {{0, 0}}};
}

}  // namespace

Kernel takeAlongAxis(const Operand& x, const Operand& indices, int64_t axis, const Shape& result) {
  const IndexedWalk walk(x, indices, axis, result);
  return visitElementSize(elementBytes(x.dtype), [&]<class T>() {
    return Kernel{.run = [walk](const KernelArgs& args) {
      walk.forEach(args.in<int64_t>(1), [&](int64_t position, int64_t offset) {
        args.out<T>()[position] = args.in<T>(0)[offset];
      });
    }};
  });
}

Kernel addAlongAxis(const Operand& x, const Operand& indices, const Shape& updates, int64_t axis) {
  const IndexedWalk walk(x, indices, axis, updates);
  return visitReal(x.dtype, [&]<class T>() { return addAt<T>(walk, x.denseBytes()); });
}

}  // namespace tapeless::kernels
