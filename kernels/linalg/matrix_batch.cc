#include "kernels/linalg/matrix_batch.h"

#include <algorithm>

#include "kernels/parallel.h"

namespace tapeless::kernels {
namespace {

struct MatrixBatch {
  MatrixMethod method;
  std::optional<SmallRoutine> inLanes;
  int64_t count = 0;
  int tasks = 1;
  int threadsEach = 1;
  size_t taskBytes = 0;

  void operator()(const KernelArgs& args) const {
    parallelFor(tasks, [&](int task) {
      const TaskRange range(count, task, tasks);
      std::byte* scratch = args.scratch + task * taskBytes;
      const int64_t atOnce = inLanes ? inLanes->mostAtOnce : 1;
      for (int64_t first = range.begin; first < range.end; first += atOnce) {
        const int64_t group = std::min(atOnce, range.end - first);
        const uint32_t left =
            inLanes ? inLanes->run(*method.small, args, first, group, scratch) : 1;
        for (int64_t i = 0; i < group && (left != 0 || method.finish); ++i) {
          const MatrixJob job{args, first + i, scratch, threadsEach};
          if ((left >> i & 1) != 0) method.general(job);
          if (method.finish) method.finish(job);
        }
      }
    });
  }
};

}  // namespace

Kernel forEachMatrix(const Operand& matrices, MatrixMethod method, const KernelOptions& options) {
  const int64_t m = matrices.shape[-2];
  const int64_t n = matrices.shape[-1];
  MatrixBatch batch{.count = matrices.shape.size() / (m * n)};
  if (method.small && method.small->isSmall()) batch.inLanes = SmallRoutine::find(*method.small);
  // Elimination does a few multiplications in the time that a product does a hundred.
  constexpr int64_t kOverheadPerElement = 32;
  const double work = static_cast<double>(batch.count * m) *
                      static_cast<double>(n + method.otherColumns) *
                      static_cast<double>(std::min(m, n) + kOverheadPerElement);
  const int wanted = taskCountOfProducts(work, options.threads);
  constexpr int64_t kLeastShared = int64_t{128} * 128;
  if (batch.count < wanted && m * (n + method.otherColumns) >= kLeastShared && !method.isSerial) {
    batch.threadsEach = wanted;
  } else {
    batch.tasks = static_cast<int>(std::clamp<int64_t>(batch.count, 1, wanted));
  }
  batch.taskBytes = alignUp(std::max(method.scratchBytes(batch.threadsEach),
                                     batch.inLanes ? batch.inLanes->scratchBytes : 0));
  Kernel kernel{.scratchBytes = batch.taskBytes * batch.tasks};
  batch.method = std::move(method);
  kernel.run = std::move(batch);
  return kernel;
}

}  // namespace tapeless::kernels
