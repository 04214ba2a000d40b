#include "kernels/movement/slice.h"

#include <algorithm>
#include <optional>

#include "core/slice_range.h"
#include "kernels/element_types.h"
#include "kernels/movement/strided_copy.h"
#include "kernels/movement/strided_walk.h"
#include "kernels/parallel.h"
#include "kernels/routines.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

CutLists listsOf(const KernelArgs& args, bool hasRanges) {
  return {args.in<int64_t>(1), args.in<int64_t>(2), hasRanges ? args.in<int64_t>(3) : nullptr};
}

/// Adds a dense part to the elements that a layout picks.
class StridedAdd {
 public:
  StridedAdd(const Operand& place, int threads)
      : walk_(place),
        size_(place.shape.size()),
        tasks_(taskCount(size_, threads)),
        add_(findMap(Routine::Add, place.dtype)) {}

  template <class T>
  void run(const T* part, T* place) const {
    constexpr int64_t kShortestVectorRun = 8;
    const StridedWalk::Axis inner = walk_.inner();
    parallelFor(tasks_, [&](int task) {
      const TaskRange range(size_, task, tasks_);
      for (int64_t first = range.begin; first < range.end;) {
        const int64_t count = std::min(inner.size - first % inner.size, range.end - first);
        T* target = place + walk_.offsetOf(first);
        if (inner.stride == 1 && count >= kShortestVectorRun) {
          applyMap(add_, target, part + first, target, count);
        } else {
          for (int64_t i = 0; i < count; ++i) target[i * inner.stride] += part[first + i];
        }
        first += count;
      }
    });
  }

 private:
  StridedWalk walk_;
  int64_t size_;
  int tasks_;
  MapRoutine add_;
};

}  // namespace

AxisCut::Positions AxisCut::resolve(int64_t size, int64_t begin, int64_t end,
                                    int64_t stride) const {
  if (kind == Kind::Point) {
    if (begin >= -size && begin < size) return {begin < 0 ? begin + size : begin, 1, 1};
    throw IndexError("axis ", axis, ", of size ", size, ", has no position ", begin);
  }
  if (kind == Kind::Window) {
    if (begin >= 0 && begin <= size && end >= -1 && end <= size - begin) {
      return {begin, end == -1 ? size - begin : end, 1};
    }
    throw IndexError("a slice of size ", end, " from ", begin, " does not lie in axis ", axis,
                     ", of size ", size);
  }
  if (stride == 0) throw ValueError("the stride along axis ", axis, " cannot be 0");
  const auto [first, count] = SliceRange::of(size, openBegin ? std::nullopt : std::optional(begin),
                                             openEnd ? std::nullopt : std::optional(end), stride);
  if (count == 0) return {0, 0, 1};
  return {first, count, stride};
}

int64_t Region::offsetIn(const Operand& whole, const CutLists& lists) const {
  int64_t offset = 0;
  for (const AxisCut& cut : cuts) {
    const AxisCut::Positions taken =
        cut.resolve(whole.shape[cut.axis], lists.begin[cut.entry], lists.end[cut.entry],
                    cut.kind == AxisCut::Kind::Range ? lists.strides[cut.entry] : 1);
    if (cut.kind != AxisCut::Kind::Point && taken.count != part[cut.partAxis]) {
      throw ShapeError("the slice has ", taken.count, " positions along axis ", cut.axis, ", not ",
                       part[cut.partAxis]);
    }
    // An empty part may start past the end of every axis, and the sum would overflow.
    if (part.size() > 0) offset += taken.first * whole.strides[cut.axis];
  }
  return offset;
}

Operand Region::layoutIn(const Operand& whole, const int64_t* strides) const {
  Operand layout{whole.dtype, part, {}};
  for (const int64_t axis : sources) {
    layout.strides.push_back(axis == kNewAxis ? 1 : whole.strides[axis]);
  }
  for (const AxisCut& cut : cuts) {
    // Only a stride that is never taken can be large enough to overflow.
    if (cut.kind == AxisCut::Kind::Range && part[cut.partAxis] > 1) {
      const int64_t size = whole.shape[cut.axis];
      layout.strides[cut.partAxis] *= std::clamp(strides[cut.entry], -size, size);
    }
  }
  return layout;
}

bool Region::hasRanges() const {
  return std::ranges::count(cuts, AxisCut::Kind::Range, &AxisCut::kind) > 0;
}

Kernel copySlice(const Operand& whole, const Region& region, const int64_t* strides,
                 const KernelOptions& options) {
  const StridedCopy copy(region.layoutIn(whole, strides), Operand::dense(whole.dtype, region.part),
                         options.threads);
  const auto bytes = static_cast<int64_t>(elementBytes(whole.dtype));
  return {.run = [=, hasRanges = region.hasRanges()](const KernelArgs& args) {
    copy(args.in(0) + region.offsetIn(whole, listsOf(args, hasRanges)) * bytes, args.out());
  }};
}

Kernel addSlice(const Operand& whole, const Region& region, const int64_t* strides,
                size_t partInput, const KernelOptions& options) {
  const Operand result = Operand::dense(whole.dtype, whole.shape);
  const StridedCopy copy(whole, result, options.threads);
  const bool hasRanges = region.hasRanges();
  const auto addFor = [=](const int64_t* steps) {
    return StridedAdd(region.layoutIn(result, steps), options.threads);
  };
  std::optional<StridedAdd> bound;
  if (!hasRanges || strides != nullptr) bound = addFor(strides);

  const auto run = [=](const KernelArgs& args) {
    const CutLists lists = listsOf(args, hasRanges);
    const int64_t offset = region.offsetIn(result, lists);
    if (args.in(0) != args.out()) copy(args.in(0), args.out());
    const auto addWith = [&](const StridedAdd& add) {
      visitReal(result.dtype,
                [&]<class T>() { add.run(args.in<T>(partInput), args.out<T>() + offset); });
    };
    bound ? addWith(*bound) : addWith(addFor(lists.strides));
  };
  return {.run = run, .inPlace = {{0, 0}}, .allocates = !bound};
}

}  // namespace tapeless::kernels
