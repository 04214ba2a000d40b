#include "kernels/membership.h"

#include <algorithm>
#include <cmath>

namespace tapeless::kernels {
namespace {

template <class T>
void markMembers(const KernelArgs& args, int64_t values, int64_t members) {
  T* sorted = reinterpret_cast<T*>(args.scratch);
  T* end = std::copy_if(args.in<T>(1), args.in<T>(1) + members, sorted,
                        [](T member) { return !std::isnan(member); });
  std::sort(sorted, end);
  std::transform(args.in<T>(0), args.in<T>(0) + values, args.out<bool>(), [&](T value) {
    return !std::isnan(value) && std::binary_search(sorted, end, value);
  });
}

}  // namespace

Kernel isIn(const Operand& values, const Operand& members) {
  const auto mark = values.dtype == DataType::DOUBLE ? markMembers<double> : markMembers<int64_t>;
  return {.run = [mark, valueCount = values.shape.size(), memberCount = members.shape.size()](
                     const KernelArgs& args) { mark(args, valueCount, memberCount); },
          .scratchBytes = members.denseBytes()};
}

}  // namespace tapeless::kernels
