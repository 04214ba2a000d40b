#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// Copies between two layouts of one shape and dtype, by whole runs or in transposing blocks.
class StridedCopy {
 public:
  StridedCopy(const Operand& from, const Operand& to, int threads);
  /// Both point at their operand's first element. They must not overlap.
  void operator()(const std::byte* from, std::byte* to) const;

 private:
  struct Axis {
    int64_t size;
    int64_t from;
    int64_t to;
  };

  template <class T>
  void copyBlock(const std::byte* from, std::byte* to, int64_t block) const;

  std::vector<Axis> outer_;
  Axis rows_{1, 0, 0};
  Axis columns_{1, 1, 1};
  int64_t blockRows_ = 0;
  int64_t blockColumns_ = 0;
  int64_t blocks_ = 0;
  int tasks_ = 1;
  void (StridedCopy::*copyBlock_)(const std::byte*, std::byte*, int64_t) const;
};

/// Writes input 0, laid out as `from`, densely.
Kernel denseCopy(const Operand& from, const KernelOptions& options);

}  // namespace tapeless::kernels
