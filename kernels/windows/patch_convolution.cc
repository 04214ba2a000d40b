#include <algorithm>

#include "kernels/element_types.h"
#include "kernels/matmul/product.h"
#include "kernels/shared_units.h"
#include "kernels/task_sums.h"
#include "kernels/windows/convolution.h"
#include "kernels/windows/patches.h"
#include "kernels/windows/window_tasks.h"

namespace tapeless::kernels {
namespace {

/// A task's scratch memory holds one block of patches, and then what the product needs.
template <class T>
class PatchConvolution {
 public:
  PatchConvolution(const Convolution& problem, const KernelOptions& options)
      : c_(problem),
        product_(VectorProduct::find(problem.dtype, options.bfloat16)),
        tasks_(taskCountOfProducts(problem.multiplications(), options.threads)),
        packs_(problem.groups == 1) {
    constexpr int64_t kCachedBytes = int64_t{96} * 1024;
    constexpr int64_t kGranule = 48;
    // The filters' gradient is read and written once for each block, which must pay for that.
    const int64_t least = c_.result == Convolution::Result::FilterGradient ? 4 : 1;
    const int64_t fitting = kCachedBytes / kSize / c_.patchSize() / kGranule;
    block_ = std::min(std::max(fitting, least) * kGranule, c_.outputPixels());
    patchBytes_ = alignUp(block_ * c_.patchSize() * kSize);
  }

  Kernel output() const {
    const ProductShape whole{c_.dtype,
                             block_,
                             c_.groupFilters(),
                             c_.patchSize(),
                             c_.patchSize(),
                             1,
                             c_.filters,
                             1,
                             c_.filters,
                             false,
                             packs_ ? c_.patchSize() : 0};
    // With few pixels, reading the filters is the larger part, so the tasks share out those.
    const bool splitsFilters = packs_ && c_.outputPixels() < c_.filters;
    const size_t taskBytes = patchBytes_ + product_.scratchBytes(whole);
    const auto run = [=, *this](const KernelArgs& args) {
      const auto parts = static_cast<int>(
          splitsFilters ? tasks_ : roundUp(ceilDiv(c_.outputPixels(), block_), tasks_));
      const auto computePart = [&](int part, std::byte* scratch) {
        const int64_t width = product_.panelColumns;
        const TaskRange pixels(c_.outputPixels(), splitsFilters ? 0 : part,
                               splitsFilters ? 1 : parts);
        const TaskRange panels(ceilDiv(whole.n, width), splitsFilters ? part : 0,
                               splitsFilters ? parts : 1);
        const int64_t column = panels.begin * width;
        ProductShape s = whole;
        s.n = std::min(panels.end * width, whole.n) - column;
        if (s.n <= 0) return;
        forEachBlock(pixels.begin, pixels.end, [&](const PatchRange& range, int64_t group) {
          s.m = range.count;
          const T* own = patchesInPlace(args, range);
          product_.multiply(own != nullptr ? inPlace(s) : s,
                            own != nullptr ? own : gather(args, range, group, scratch),
                            filtersOf(args, group, column),
                            args.out<T>() + offsetInOutput(range, group) + column,
                            scratch + patchBytes_);
        });
      };
      SharedUnits units(parts, tasks_);
      parallelFor(tasks_, [&](int task) {
        units.take(task, [&](int64_t part) {
          computePart(static_cast<int>(part), args.scratch + task * taskBytes);
        });
      });
    };
    return withPacking({.run = run, .scratchBytes = taskBytes * tasks_}, whole);
  }

  Kernel inputGradient() const {
    const ProductShape whole{
        c_.dtype,   block_,         c_.patchSize(), c_.groupFilters(),      c_.filters, 1, 1,
        c_.filters, c_.patchSize(), false,          packs_ ? c_.filters : 0};
    const auto work = [=, *this](const KernelArgs& args, int64_t first, int64_t count,
                                 std::byte* scratch) {
      auto* patches = reinterpret_cast<T*>(scratch);
      ProductShape s = whole;
      forEachBlock(first, first + count, [&](const PatchRange& range, int64_t group) {
        s.m = range.count;
        product_.multiply(s, args.in<T>(0) + offsetInOutput(range, group),
                          filtersOf(args, group, 0), patches, scratch + patchBytes_);
        scatterPatches(c_.windows, range, patches, args.out<T>() + group * range.channels);
      });
    };
    const size_t taskBytes = patchBytes_ + product_.scratchBytes(whole);
    return withPacking(addingToImages<T>(c_.windows, tasks_, taskBytes, work), whole);
  }

  Kernel filterGradient() const {
    const ProductShape whole{c_.dtype,  c_.patchSize(), c_.groupFilters(), block_,
                             1,         c_.patchSize(), c_.filters,        1,
                             c_.filters};
    const auto tasks = static_cast<int>(std::min<int64_t>(tasks_, c_.outputPixels()));
    const TaskSums sums(c_.dtype, c_.patchSize() * c_.filters, tasks);
    const size_t taskBytes = patchBytes_ + product_.scratchBytes(whole);
    const auto run = [=, *this](const KernelArgs& args) {
      parallelFor(tasks, [&](int task) {
        const TaskRange pixels(c_.outputPixels(), task, tasks);
        std::byte* scratch = args.scratch + sums.scratchBytes() + task * taskBytes;
        ProductShape s = whole;
        forEachBlock(pixels.begin, pixels.end, [&](const PatchRange& range, int64_t group) {
          s.k = range.count;
          s.accumulates = range.first > pixels.begin;
          product_.multiply(s, gather(args, range, group, scratch),
                            args.in<T>(1) + offsetInOutput(range, group),
                            sums.termOf(task, args) + group * s.n * kSize, scratch + patchBytes_);
        });
      });
      sums.finish(args);
    };
    return {.run = run, .scratchBytes = sums.scratchBytes() + taskBytes * tasks};
  }

 private:
  static constexpr int64_t kSize = sizeof(T);

  template <class Visit>
  void forEachBlock(int64_t begin, int64_t end, const Visit& visit) const {
    for (int64_t first = begin; first < end; first += block_) {
      const PatchRange range{first, std::min(block_, end - first), c_.groupChannels()};
      for (int64_t group = 0; group < c_.groups; ++group) visit(range, group);
    }
  }

  const T* gather(const KernelArgs& args, const PatchRange& range, int64_t group,
                  std::byte* scratch) const {
    auto* patches = reinterpret_cast<T*>(scratch);
    gatherPatches(c_.windows, range, args.in<T>(0) + group * range.channels, T{0}, patches);
    return patches;
  }

  /// The product for patches that are read where they lie, with a run for each tap.
  ProductShape inPlace(ProductShape s) const {
    const WindowAxis& line = c_.windows.axes[2];
    s.aRun = c_.windows.channels;
    s.aRow = line.stride * s.aRun;
    s.aGap = (line.dilation - 1) * s.aRun;
    return s;
  }

  /// Windows along one axis need no gathering, unless one touches the padding. Null if they do.
  const T* patchesInPlace(const KernelArgs& args, const PatchRange& range) const {
    constexpr int64_t kLeastRun = 8;
    const WindowAxis& line = c_.windows.axes[2];
    if (c_.groups > 1 || line.taps != c_.windows.taps() || c_.windows.channels < kLeastRun ||
        !product_.takesRunsOf(c_.windows.channels) ||
        range.first % line.output + range.count > line.output) {
      return nullptr;
    }
    const WindowCursor first(c_.windows, range.first);
    const WindowCursor last(c_.windows, range.first + range.count - 1);
    if (first.touchesPadding() || last.touchesPadding()) return nullptr;
    return args.in<T>(0) + first.origin() * c_.windows.channels;
  }

  int64_t offsetInOutput(const PatchRange& range, int64_t group) const {
    return range.first * c_.filters + group * c_.groupFilters();
  }

  const void* filtersOf(const KernelArgs& args, int64_t group, int64_t column) const {
    if (!packs_) return args.in<T>(1) + group * c_.groupFilters();
    return args.in(c_.packedInput()) + product_.packedBytes(c_.patchSize(), column);
  }

  Kernel withPacking(Kernel kernel, const ProductShape& whole) const {
    if (packs_) kernel.pack(product_.packingOf(1, whole));
    return kernel;
  }

  Convolution c_;
  VectorProduct product_;
  int tasks_;
  bool packs_;
  int64_t block_;  ///< Pixels.
  size_t patchBytes_;
};

}  // namespace

Kernel convolveByPatches(const Convolution& problem, const KernelOptions& options) {
  return visitReal(problem.dtype, [&]<class T>() {
    const PatchConvolution<T> convolution(problem, options);
    if (problem.result == Convolution::Result::Output) return convolution.output();
    return problem.result == Convolution::Result::InputGradient ? convolution.inputGradient()
                                                                : convolution.filterGradient();
  });
}

}  // namespace tapeless::kernels
