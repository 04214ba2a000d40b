#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "tapeless/core/ndarray.h"

namespace tapeless {

/// What the runs of one graph share: programs and plans, of which the least recently used are
/// dropped once they pass a size in bytes, and idle arenas. Thread-safe.
class PlanCache {
 public:
  /// It starts with a `uniqueId`, which also settles the type of what is stored.
  using Key = std::vector<int64_t>;

  static constexpr size_t kDefaultCapacity = size_t{64} << 20;

  explicit PlanCache(size_t capacity = kDefaultCapacity) : capacity_(capacity) {}

  /// The entry for `key`. If there is none, `make()` gives a `T`, which has a `bytes()`.
  template <class T, class Make>
  std::shared_ptr<const T> get(const Key& key, const Make& make) {
    if (std::shared_ptr<const void> known = find(key)) {
      return std::static_pointer_cast<const T>(known);
    }
    auto made = std::make_shared<const T>(make());
    insert(key, made, made->bytes());
    return made;
  }

  /// The bytes of the entries. The two newest are kept even if they pass the capacity: they may
  /// be a program and its plan.
  size_t bytes() const;
  size_t entryCount() const;

  /// At least `bytes` of uninitialised memory, to be given back after use. `outgrown` is the size
  /// of the arena that it replaces.
  NDArray takeArena(size_t bytes, size_t outgrown);
  void returnArena(NDArray arena);

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const void> value;
    size_t bytes;
  };

  std::shared_ptr<const void> find(const Key& key);
  void insert(const Key& key, std::shared_ptr<const void> value, size_t bytes);

  size_t capacity_;
  mutable std::mutex mutex_;
  size_t bytes_ = 0;
  std::list<Entry> entries_;  ///< The most recently used first.
  std::map<Key, std::list<Entry>::iterator> positions_;
  std::vector<NDArray> idleArenas_;  ///< No more than there have been runs at one time.
};

}  // namespace tapeless
