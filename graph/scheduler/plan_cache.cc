#include "graph/scheduler/plan_cache.h"

#include <algorithm>
#include <new>

#include "graph/interpreter/kernel_data.h"

namespace tapeless {

std::shared_ptr<const void> PlanCache::find(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = positions_.find(key);
  if (found == positions_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->value;
}

void PlanCache::insert(const Key& key, std::shared_ptr<const void> value, size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (positions_.contains(key)) return;  // Another thread made the same meanwhile.
  std::list<Entry> added = {{key, std::move(value), bytes}};
  positions_.emplace(key, added.begin());
  entries_.splice(entries_.begin(), added);  // Only once nothing more can fail.
  bytes_ += bytes;
  while (bytes_ > capacity_ && entries_.size() > 2) {
    bytes_ -= entries_.back().bytes;
    positions_.erase(entries_.back().key);
    entries_.pop_back();
  }
}

size_t PlanCache::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

size_t PlanCache::entryCount() const {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

NDArray PlanCache::takeArena(size_t bytes, size_t outgrown) {
  {
    const std::scoped_lock lock(mutex_);
    if (!idleArenas_.empty()) {
      NDArray arena = std::move(idleArenas_.back());
      idleArenas_.pop_back();
      if (arena.byteSize() >= bytes) return arena;
      outgrown = std::max(outgrown, arena.byteSize());
    }
  }
  // Arenas that each grew by a little would leave the heap full of holes that none of them fits.
  return allocateBytes(std::max(bytes, outgrown + outgrown / 2));
}

void PlanCache::returnArena(NDArray arena) {
  if (arena.size() == 0) return;
  const std::scoped_lock lock(mutex_);
  try {
    idleArenas_.push_back(std::move(arena));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a destructor calls this.
    // The arena is freed instead of being kept.
  }
}

}  // namespace tapeless
