// Images stay as they lie, with their channels last. Only the filters are reordered.

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "kernels/onednn.h"
#include "kernels/parallel.h"
#include "kernels/task_sums.h"
#include "kernels/threads/openmp.h"
#include "kernels/windows/convolution.h"

namespace tapeless::kernels {
namespace {

using Description = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Role = Convolution::Result;

constexpr auto kOnednnFloat = dnnl::memory::data_type::f32;

/// A problem in oneDNN's terms, for some of its images.
struct OnednnProblem {
  OnednnProblem(const Convolution& c, int64_t images) {
    const auto& axes = c.windows.axes;
    const bool isFlat = c.windows.isFlat();
    Dims input = {images, c.windows.channels};
    Dims output = {images, c.filters};
    Dims filter = {c.groupFilters(), c.groupChannels()};
    Dims filterStrides = {1, c.filters};
    int64_t tapStride = c.patchSize() * c.filters;
    for (const WindowAxis& axis : std::span(axes).subspan(isFlat ? 1 : 0)) {
      input.push_back(axis.input);
      output.push_back(axis.output);
      filter.push_back(axis.taps);
      filterStrides.push_back(tapStride /= axis.taps);
      strides.push_back(axis.stride);
      gaps.push_back(axis.dilation - 1);
      before.push_back(axis.padding);
      after.push_back(axis.paddingAfter());
    }
    if (c.groups > 1) {
      filter.insert(filter.begin(), c.groups);
      filterStrides.insert(filterStrides.begin(), c.groupFilters());
    }
    using Tag = dnnl::memory::format_tag;
    x = Description(input, kOnednnFloat, isFlat ? Tag::nhwc : Tag::ndhwc);
    y = Description(output, kOnednnFloat, isFlat ? Tag::nhwc : Tag::ndhwc);
    plainFilters = Description(filter, kOnednnFloat, filterStrides);
    anyFilters = Description(filter, kOnednnFloat, Tag::any);
  }

  /// Leaves in `w` the layout that oneDNN chose for the filters. The call takes its two inputs
  /// in our order, and then its result.
  std::optional<OnednnCall> bind(Role role, Description& w) const {
    if (!hasShortOffsets({x, y, plainFilters})) return std::nullopt;
    constexpr auto kDirect = dnnl::algorithm::convolution_direct;
    const dnnl::engine& engine = onednnEngine();
    const dnnl::convolution_forward::primitive_desc forward(
        engine, dnnl::prop_kind::forward_training, kDirect, x,
        role == Role::Output ? w : anyFilters, y, strides, gaps, before, after, strictAttributes(),
        /*allow_empty=*/true);
    if (!isOptimized(forward)) return std::nullopt;
    if (role == Role::Output) {
      w = forward.weights_desc();
      return OnednnCall(dnnl::convolution_forward(forward), forward,
                        {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DST, y}});
    }
    if (role == Role::InputGradient) {
      const dnnl::convolution_backward_data::primitive_desc choice(
          engine, kDirect, x, w, y, strides, gaps, before, after, forward, strictAttributes(),
          true);
      if (!isOptimized(choice)) return std::nullopt;
      w = choice.weights_desc();
      return OnednnCall(dnnl::convolution_backward_data(choice), choice,
                        {{DNNL_ARG_DIFF_DST, y}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DIFF_SRC, x}});
    }
    const dnnl::convolution_backward_weights::primitive_desc choice(
        engine, kDirect, x, w, y, strides, gaps, before, after, forward, strictAttributes(), true);
    if (!isOptimized(choice)) return std::nullopt;
    w = choice.diff_weights_desc();
    return OnednnCall(dnnl::convolution_backward_weights(choice), choice,
                      {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, y}, {DNNL_ARG_DIFF_WEIGHTS, w}});
  }

  Description x, y, plainFilters, anyFilters;
  Dims strides, gaps, before, after;
};

OnednnCall reorder(const Description& from, const Description& to) {
  const dnnl::reorder::primitive_desc choice(onednnEngine(), from, onednnEngine(), to,
                                             strictAttributes());
  return {dnnl::reorder(choice), choice, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}};
}

/// One task's images. The offsets count elements.
struct Share {
  OnednnCall call;
  int64_t xOffset, yOffset;
};

Kernel withPackedFilters(const Convolution& c, const std::vector<Share>& shares, size_t taskBytes,
                         const Description& plain, const Description& packed) {
  const auto run = [=](const KernelArgs& args) {
    parallelFor(static_cast<int>(shares.size()), [&](int task) {
      const auto& [call, x, y] = shares[task];
      const bool isForward = c.result == Role::Output;
      call({args.in<float>(0) + (isForward ? x : y), args.in(c.packedInput()),
            args.out<float>() + (isForward ? y : x)},
           args.scratch + task * taskBytes);
    });
  };
  const OnednnCall pack = reorder(plain, packed);
  Kernel::Preparation packing{"oneDNN ", {1}, alignUp(packed.get_size())};
  for (Description layout : {plain, packed}) {
    const std::vector<uint8_t> blob = layout.get_blob();
    packing.name.append(blob.begin(), blob.end());
  }
  packing.run = [pack](const KernelArgs& args) { pack({args.in(0), args.out()}, args.scratch); };
  packing.scratchBytes = pack.scratchBytes();
  packing.undo = [plain, packed](const KernelArgs& args) {
    const SerialScope serial;
    const OnednnCall unpack = reorder(packed, plain);
    std::vector<std::byte> scratch(unpack.scratchBytes() + kAlignment);
    const auto start = reinterpret_cast<uintptr_t>(scratch.data());
    unpack({args.in(0), args.out()}, scratch.data() + (alignUp(start) - start));
  };
  Kernel kernel{.run = run, .scratchBytes = taskBytes * shares.size(), .allocates = true};
  kernel.pack(std::move(packing));
  return kernel;
}

Kernel summingFilters(const Convolution& c, const std::vector<Share>& shares, size_t callBytes,
                      const OnednnCall& unpack, size_t packedBytes) {
  const auto tasks = static_cast<int>(shares.size());
  const TaskSums sums(c.dtype, c.patchSize() * c.filters, tasks);
  const size_t taskBytes = packedBytes + std::max(callBytes, alignUp(unpack.scratchBytes()));
  const auto run = [=](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const auto& [call, x, y] = shares[task];
      std::byte* packed = args.scratch + sums.scratchBytes() + task * taskBytes;
      call({args.in<float>(0) + x, args.in<float>(1) + y, packed}, packed + packedBytes);
      unpack({packed, sums.termOf(task, args)}, packed + packedBytes);
    });
    sums.finish(args);
  };
  return {.run = run, .scratchBytes = sums.scratchBytes() + taskBytes * tasks, .allocates = true};
}

Kernel sharingImages(const Convolution& problem, const KernelOptions& options) {
  const Windows& windows = problem.windows;
  const auto tasks = static_cast<int>(std::min<int64_t>(
      taskCountOfProducts(problem.multiplications(), options.threads), windows.images));
  const OnednnProblem whole(problem, windows.images);
  Description packed = whole.anyFilters;
  std::map<int64_t, std::optional<OnednnCall>> calls;
  std::vector<Share> shares;
  size_t taskBytes = 0;
  for (int task = 0; task < tasks; ++task) {
    const TaskRange range(windows.images, task, tasks);
    std::optional<OnednnCall>& call = calls[range.end - range.begin];
    if (!call) call = OnednnProblem(problem, range.end - range.begin).bind(problem.result, packed);
    if (!call) return {};
    shares.push_back({*call, range.begin * windows.inputPixels() * windows.channels,
                      range.begin * windows.outputPixels() * problem.filters});
    taskBytes = std::max(taskBytes, alignUp(call->scratchBytes()));
  }
  if (problem.result == Role::FilterGradient) {
    const size_t bytes = alignUp(packed.get_size());
    return summingFilters(problem, shares, taskBytes, reorder(packed, whole.plainFilters), bytes);
  }
  return withPackedFilters(problem, shares, taskBytes, whole.plainFilters, packed);
}

}  // namespace

Kernel convolveWithOnednn(const Convolution& problem, const KernelOptions& options) {
  // For a strided filter of one tap, oneDNN gathers the pixels in its scratchpad. It reserves room
  // for their channels, but the filter gradient steps through it by whole vectors of channels, and
  // so past its end if they are fewer. This is one product, which we do as fast.
  if (problem.result == Role::FilterGradient && problem.windows.taps() == 1) return {};
  return tryOnednn([&] { return sharingImages(problem, options); });
}

}  // namespace tapeless::kernels
