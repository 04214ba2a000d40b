#include "core/axis_map.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

namespace tapeless::detail {

/// The part of a map that is not linear: a function from keys to positions, and its inverse.
class AxisMap::Lookup {
 public:
  virtual ~Lookup() = default;
  virtual int64_t positionOf(int64_t key) const = 0;
  virtual void appendKeysOf(int64_t position, std::vector<int64_t>& keys) const = 0;
};

class AxisMap::TableLookup final : public Lookup {
 public:
  explicit TableLookup(std::vector<int64_t> positions) : positions_(std::move(positions)) {}

  int64_t positionOf(int64_t key) const override { return positions_[key]; }

  void appendKeysOf(int64_t position, std::vector<int64_t>& keys) const override {
    const auto byPosition = [this](int64_t key) { return positions_[key]; };
    std::call_once(sorted_, [&] {
      keysByPosition_.resize(positions_.size());
      std::iota(keysByPosition_.begin(), keysByPosition_.end(), int64_t{0});
      std::ranges::sort(keysByPosition_, {}, byPosition);
    });
    const auto found = std::ranges::equal_range(keysByPosition_, position, {}, byPosition);
    keys.insert(keys.end(), found.begin(), found.end());
  }

 private:
  std::vector<int64_t> positions_;
  // Made on first use, because only sparse arrays go from positions back to keys.
  mutable std::once_flag sorted_;
  mutable std::vector<int64_t> keysByPosition_;
};

/// Runs of `block` neighbours in `source`, which start `stride` apart and may overlap.
class AxisMap::BlockLookup final : public Lookup {
 public:
  BlockLookup(AxisMap source, int64_t stride, int64_t block)
      : source_(std::move(source)), stride_(stride), block_(block) {}

  int64_t positionOf(int64_t key) const override {
    return source_(key / block_ * stride_ + key % block_);
  }

  void appendKeysOf(int64_t position, std::vector<int64_t>& keys) const override {
    std::vector<int64_t> indices;
    source_.appendIndicesOf(position, indices);
    const int64_t lastRun = (source_.size() - block_) / stride_;
    for (const int64_t index : indices) {
      int64_t run = std::min(index / stride_, lastRun);
      for (; run >= 0 && index - run * stride_ < block_; --run) {
        keys.push_back(run * block_ + (index - run * stride_));
      }
    }
  }

 private:
  AxisMap source_;  // From the start of the first run to the end of the last.
  int64_t stride_;
  int64_t block_;
};

int64_t AxisMap::lookUp(int64_t key) const { return lookup_->positionOf(key); }

void AxisMap::appendIndicesOf(int64_t position, std::vector<int64_t>& indices) const {
  const auto appendIndexOf = [&](int64_t key) {
    const int64_t index = (key - start_) / step_;
    if ((key - start_) % step_ == 0 && index >= 0 && index < size_) indices.push_back(index);
  };
  if (isLinear()) {
    appendIndexOf(position);
  } else {
    std::vector<int64_t> keys;
    lookup_->appendKeysOf(position, keys);
    std::ranges::for_each(keys, appendIndexOf);
  }
}

AxisMap AxisMap::range(int64_t start, int64_t step, int64_t count) const {
  AxisMap map(count);
  if (count == 1) {  // Its step means nothing, and may be large enough to overflow.
    map.start_ = (*this)(start);
  } else if (count > 1) {
    map.start_ = start_ + start * step_;
    map.step_ = step * step_;
    map.lookup_ = lookup_;
  }
  return map;
}

AxisMap AxisMap::pick(std::span<const int64_t> indices) const {
  const int64_t count = std::ssize(indices);
  if (count == 0) return AxisMap(0);
  const int64_t step = count > 1 ? indices[1] - indices[0] : 1;
  const auto isUneven = [step](int64_t index, int64_t next) { return next - index != step; };
  if (step != 0 && std::ranges::adjacent_find(indices, isUneven) == indices.end()) {
    return range(indices[0], step, count);
  }
  std::vector<int64_t> positions(count);
  std::ranges::transform(indices, positions.begin(), *this);
  AxisMap map(count);
  map.lookup_ = std::make_shared<TableLookup>(std::move(positions));
  return map;
}

AxisMap AxisMap::blocks(int64_t start, int64_t stride, int64_t count, int64_t block) const {
  if (block == 1) return range(start, stride, count);
  if (count <= 1 || stride == block) return range(start, 1, count * block);
  AxisMap map(count * block);
  map.lookup_ =
      std::make_shared<BlockLookup>(range(start, 1, (count - 1) * stride + block), stride, block);
  return map;
}

}  // namespace tapeless::detail
