#include "kernels/movement/complex_parts.h"

#include "kernels/element_types.h"
#include "kernels/parallel.h"

namespace tapeless::kernels {
namespace {

template <class T>
void joinRange(const KernelArgs& args, TaskRange range) {
  const T* re = args.in<T>(0);
  const T* im = args.in<T>(1);
  T* whole = args.out<T>();
  for (int64_t i = range.begin; i < range.end; ++i) {
    whole[2 * i] = re[i];
    whole[2 * i + 1] = im[i];
  }
}

template <class T>
void splitRange(const KernelArgs& args, TaskRange range) {
  const T* whole = args.in<T>(0);
  T* re = args.out<T>(0);
  T* im = args.out<T>(1);
  for (int64_t i = range.begin; i < range.end; ++i) {
    re[i] = whole[2 * i];
    im[i] = whole[2 * i + 1];
  }
}

Kernel overComplexElements(const Operand& whole, void (*move)(const KernelArgs&, TaskRange),
                           const KernelOptions& options) {
  const int64_t size = whole.shape.size();
  return {.run = [=, tasks = taskCount(2 * size, options.threads)](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) { move(args, {size, task, tasks}); });
  }};
}

}  // namespace

Kernel joinParts(const Operand& whole, const KernelOptions& options) {
  return visitReal(realType(whole.dtype),
                   [&]<class T>() { return overComplexElements(whole, joinRange<T>, options); });
}

Kernel splitParts(const Operand& whole, const KernelOptions& options) {
  return visitReal(realType(whole.dtype),
                   [&]<class T>() { return overComplexElements(whole, splitRange<T>, options); });
}

}  // namespace tapeless::kernels
