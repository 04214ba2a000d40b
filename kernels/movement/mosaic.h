#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// An array that lies in several of a kernel's inputs, as one that is padded or joined does.
class Mosaic {
 public:
  /// A box of the array, from the position `start` on.
  struct Piece {
    size_t input;
    std::vector<int64_t> start;
    Operand layout;
  };

  Mosaic() = default;
  /// The pieces fill `shape`, do not overlap, and are not empty.
  Mosaic(const Shape& shape, std::span<const Piece> pieces);

  /// Gives `count` elements from the row-major position `first` on: where they lie if that is in
  /// one run, and else copied to `buffer`.
  const std::byte* read(const KernelArgs& args, int64_t first, int64_t count,
                        std::byte* buffer) const;

  std::vector<size_t> inputs() const;

 private:
  /// A piece along one axis.
  struct Side {
    int64_t start = 0;
    int64_t size = 1;
    int64_t stride = 0;
  };
  struct Box {
    size_t input;
    std::vector<Side> sides;
  };

  template <class T>
  const T* readAs(const KernelArgs& args, int64_t first, int64_t count, T* buffer) const;

  /// Neighbouring axes are merged wherever all pieces allow. There are at least two.
  std::vector<int64_t> sizes_;
  std::vector<Box> boxes_;  ///< The one with the longest dense rows comes first.
  size_t elementBytes_ = 0;
};

}  // namespace tapeless::kernels
