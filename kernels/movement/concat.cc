#include "kernels/movement/concat.h"

#include <algorithm>

#include "kernels/movement/strided_copy.h"
#include "kernels/parallel.h"
#include "kernels/routines.h"

namespace tapeless::kernels {

Kernel concat(std::span<const Operand> parts, int64_t axis, const Operand& result,
              const KernelOptions& options) {
  const int64_t length = result.shape[axis];
  const auto stepBytes = result.strides[axis] * static_cast<int64_t>(elementBytes(result.dtype));
  // Many parts are shared out whole, unless threads would then write to the same cache lines.
  int tasks = taskCount(result.shape.size(), options.threads);
  const auto isLarge = [&](const Operand& part) { return part.shape[axis] > length / (4 * tasks); };
  const bool interleaves = length * stepBytes / tasks < static_cast<int64_t>(8 * kAlignment);
  if (interleaves || std::ranges::any_of(parts, isLarge)) tasks = 1;

  struct Piece {
    size_t input;
    int64_t byteOffset;
    StridedCopy copy;
  };
  std::vector<std::vector<Piece>> piecesOfTask(tasks);
  int64_t start = 0;
  for (size_t i = 0; i < parts.size() && start < length; ++i) {
    const Operand place{result.dtype, parts[i].shape, result.strides};
    piecesOfTask[start * tasks / length].push_back(
        {i, start * stepBytes, StridedCopy(parts[i], place, tasks == 1 ? options.threads : 1)});
    start += parts[i].shape[axis];
  }
  return {.run = [tasks, piecesOfTask = std::move(piecesOfTask)](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      for (const Piece& piece : piecesOfTask[task]) {
        piece.copy(args.in(piece.input), args.out() + piece.byteOffset);
      }
    });
  }};
}

}  // namespace tapeless::kernels
