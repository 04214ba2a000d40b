#pragma once

#include <cstddef>
#include <cstdint>

namespace tapeless::kernels {

/// A copy of some bytes between two wide spans of unmapped memory. It touches the one that `Edge`
/// says, so that a read or write past that edge is a crash. Guard bytes fill the rest of its pages.
class GuardedCopy {
 public:
  enum class Edge : uint8_t { Start, End };

  GuardedCopy(const void* data, size_t bytes, Edge edge);
  ~GuardedCopy();
  GuardedCopy(const GuardedCopy&) = delete;
  GuardedCopy& operator=(const GuardedCopy&) = delete;

  std::byte* data() const { return data_; }
  bool hasIntactGuards() const;

 private:
  size_t bytes_, pageBytes_;
  std::byte* pages_;
  std::byte* data_;
};

/// While one lives, each primitive of oneDNN runs on a `GuardedCopy` of each of its arguments, the
/// scratchpad included. A call that changes a guard byte or an input fails.
class GuardedOnednn {
 public:
  explicit GuardedOnednn(GuardedCopy::Edge edge);
  ~GuardedOnednn();
  GuardedOnednn(const GuardedOnednn&) = delete;
  GuardedOnednn& operator=(const GuardedOnednn&) = delete;

  /// Of primitives, guarded or not, since the program began.
  static int64_t runs();
};

}  // namespace tapeless::kernels
