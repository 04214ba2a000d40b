#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace [[gnu::visibility("default")]] tapeless {

/// A list that grows at its end, and whose items never move. A deque has that too, but its blocks
/// hold only two or three large items, so walking it jumps all over the heap.
template <class T>
class BlockList {
 public:
  size_t size() const { return size_; }
  const T& operator[](size_t i) const { return blocks_[i / kBlockSize][i % kBlockSize]; }
  T& operator[](size_t i) { return blocks_[i / kBlockSize][i % kBlockSize]; }

  void add(T item) {
    if (size_ == blocks_.size() * kBlockSize) blocks_.emplace_back();
    std::vector<T>& block = blocks_[size_ / kBlockSize];
    block.reserve(kBlockSize);
    block.push_back(std::move(item));
    ++size_;
  }
  void removeLast() { blocks_[--size_ / kBlockSize].pop_back(); }

 private:
  static constexpr size_t kBlockSize = 16;

  std::vector<std::vector<T>> blocks_;
  size_t size_ = 0;
};

}  // namespace tapeless
