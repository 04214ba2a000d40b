#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ops/shape/permute.h"

namespace tapeless {

/// A reshape of a permuted array, as axes that are fine enough to be parts of both shapes. In terms
/// of those it is a plain permutation, which rewrites can move past other work. So a group
/// normalisation of images that are said to have their channels first needs no copies.
class ReshapedPermutation {
 public:
  /// None if the two shapes do not split into common axes. All sizes are known.
  static std::optional<ReshapedPermutation> of(const SDVariable& permuted, const Shape& target);
  /// None unless `x` is the result of one, and large enough for a copy to matter.
  static std::optional<ReshapedPermutation> of(const SDVariable& x);

  /// The same as a permutation of a reshape. Null unless each new axis is one run of the source.
  SDVariable reshapedFirst() const;

  /// `x`, which broadcasts to the target, with the fine axes.
  SDVariable refine(const SDVariable& x) const;
  /// The fine axes that make up those that are marked.
  std::vector<int64_t> partsOf(const std::vector<bool>& marked) const;

  bool liesLike(const ReshapedPermutation& other) const { return parts_ == other.parts_; }

 private:
  struct Part {
    int64_t size;
    int64_t targetAxis;
    int64_t place;  ///< Among all the parts, in the order of the source.

    bool operator==(const Part&) const = default;
  };

  SDVariable source_;
  Shape target_;
  std::vector<Part> parts_;  ///< In the order of the target.
};

}  // namespace tapeless
