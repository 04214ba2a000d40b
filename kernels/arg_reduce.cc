#include "kernels/arg_reduce.h"

#include <cmath>

#include "core/visit_data_type.h"
#include "kernels/movement/strided_walk.h"
#include "kernels/parallel.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

template <class T, bool kLargest>
int64_t findBest(const std::byte* data, int64_t start, const StridedWalk& slice, int64_t size) {
  const T* first = reinterpret_cast<const T*>(data) + start;
  const auto [length, stride] = slice.inner();
  T best = *first;
  int64_t position = 0;
  for (int64_t run = 0; run < size; run += length) {
    const T* values = first + slice.offsetOf(run);
    for (int64_t i = 0; i < length; ++i) {
      const T value = values[i * stride];
      if (std::isnan(value)) return run + i;
      if (kLargest ? value > best : value < best) {
        best = value;
        position = run + i;
      }
    }
  }
  return position;
}

}  // namespace

Kernel argReduce(bool largest, const Operand& input, const std::vector<bool>& reduced,
                 const KernelOptions& options) {
  const auto axesWhere = [&](bool wanted) {
    std::vector<int64_t> sizes = input.shape.dims();
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (reduced[axis] != wanted) sizes[axis] = 1;
    }
    return Operand{input.dtype, sizes, input.strides};
  };
  const Operand kept = axesWhere(false);
  const Operand slice = axesWhere(true);
  const auto find = visitDataType(input.dtype, [&]<class T>() -> decltype(&findBest<float, true>) {
    if constexpr (Integer<T> || std::floating_point<T>) {
      return largest ? findBest<T, true> : findBest<T, false>;
    } else {
      throw TypeError("cannot order ", input.dtype, " data");
    }
  });
  const int tasks = taskCount(input.shape.size() * 8, options.threads);
  return {.run = [=, slices = kept.shape.size(), size = slice.shape.size(),
                  across = StridedWalk(kept), within = StridedWalk(slice)](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const TaskRange range(slices, task, tasks);
      for (int64_t i = range.begin; i < range.end; ++i) {
        args.out<int64_t>()[i] = find(args.in(0), across.offsetOf(i), within, size);
      }
    });
  }};
}

}  // namespace tapeless::kernels
