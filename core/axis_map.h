#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace tapeless::detail {

/// Takes an index along an axis of a view to a position along an axis of its source. Maps compose
/// without limit, and only `pick` takes memory in proportion to the number of indices.
class AxisMap {
 public:
  /// The identity on [0, `size`).
  explicit AxisMap(int64_t size) : size_(size) {}

  int64_t size() const { return size_; }
  int64_t operator()(int64_t index) const {
    const int64_t key = start_ + index * step_;
    return lookup_ ? lookUp(key) : key;
  }
  /// Whether the positions are evenly spaced, `step()` apart.
  bool isLinear() const { return lookup_ == nullptr; }
  int64_t step() const { return step_; }

  /// Appends the indices that lead to `position`, in no particular order.
  void appendIndicesOf(int64_t position, std::vector<int64_t>& indices) const;

  /// These three make the map of a view of this view. The indices that they name must exist.
  AxisMap range(int64_t start, int64_t step, int64_t count) const;
  AxisMap pick(std::span<const int64_t> indices) const;
  AxisMap blocks(int64_t start, int64_t stride, int64_t count, int64_t block) const;

 private:
  class Lookup;
  class TableLookup;
  class BlockLookup;

  int64_t lookUp(int64_t key) const;

  int64_t size_;
  int64_t start_ = 0;
  int64_t step_ = 1;                      // Never 0.
  std::shared_ptr<const Lookup> lookup_;  // Takes start_ + index * step_ on to the position.
};

}  // namespace tapeless::detail
