#include "graph/scheduler/memory_planner.h"

#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <tuple>
#include <utility>

namespace tapeless {
namespace {

/// Hands out ranges of an arena that grows as needed: the smallest free one that fits.
class BestFit {
 public:
  explicit BestFit(size_t start) : end_(start) {}

  size_t end() const { return end_; }

  size_t take(size_t bytes) {
    const auto fit = bySize_.lower_bound({bytes, 0});
    if (fit != bySize_.end()) {
      const auto [size, offset] = *fit;
      remove(byOffset_.find(offset));
      if (size > bytes) insert(offset + bytes, size - bytes);
      return offset;
    }
    size_t offset = end_;
    if (!byOffset_.empty() && byOffset_.rbegin()->first + byOffset_.rbegin()->second == end_) {
      offset = byOffset_.rbegin()->first;
      remove(std::prev(byOffset_.end()));
    }
    end_ = offset + bytes;
    return offset;
  }

  void giveBack(size_t offset, size_t bytes) {
    if (const auto after = byOffset_.find(offset + bytes); after != byOffset_.end()) {
      bytes += after->second;
      remove(after);
    }
    if (auto before = byOffset_.lower_bound(offset); before != byOffset_.begin()) {
      if (--before; before->first + before->second == offset) {
        offset = before->first;
        bytes += before->second;
        remove(before);
      }
    }
    insert(offset, bytes);
  }

 private:
  void insert(size_t offset, size_t bytes) {
    byOffset_.emplace(offset, bytes);
    bySize_.emplace(bytes, offset);
  }

  void remove(std::map<size_t, size_t>::iterator range) {
    bySize_.erase({range->second, range->first});
    byOffset_.erase(range);
  }

  size_t end_;
  std::map<size_t, size_t> byOffset_;
  std::set<std::pair<size_t, size_t>> bySize_;
};

}  // namespace

using BufferId = MemoryPlanner::BufferId;

BufferId MemoryPlanner::addTemporary(size_t bytes, StepId writer) {
  buffers_.push_back({bytes, writer});
  return static_cast<BufferId>(buffers_.size() - 1);
}

BufferId MemoryPlanner::addExternal(Plan::Space space, size_t index, size_t bytes) {
  const BufferId id = addTemporary(bytes, -1);
  buffers_[id].address = {space, static_cast<uint32_t>(index)};
  return id;
}

void MemoryPlanner::addRead(BufferId buffer, StepId reader, ValueId unless) {
  buffers_[buffer].reads.push_back({reader, unless});
}

void MemoryPlanner::allowInPlace(BufferId result, BufferId source, ValueId guard) {
  buffers_[result].mayReplace.push_back(source);
  buffers_[result].writerGuard = guard;
}

void MemoryPlanner::placeAtOutput(BufferId buffer, size_t output) {
  buffers_[buffer].address = {Plan::kOutput, static_cast<uint32_t>(output)};
}

MemoryPlanner::StepId MemoryPlanner::lastUse(const Buffer& buffer) {
  return buffer.reads.empty() ? buffer.writer : buffer.reads.back().step;
}

bool MemoryPlanner::canReplace(const Buffer& result, BufferId source) const {
  const Buffer& old = buffers_[source];
  if (old.replacedBy != -1 || old.bytes != result.bytes) return false;
  for (auto read = old.reads.rbegin(); read != old.reads.rend() && read->step > result.writer;
       ++read) {
    // Harmless only as the other arm of a choice, which also keeps the result alive until then.
    if (read->unless == kNoValue || read->unless != result.writerGuard ||
        std::ranges::count(result.reads, read->step, &Read::step) == 0) {
      return false;
    }
  }
  return true;
}

void MemoryPlanner::link(BufferId result, BufferId source) {
  buffers_[result].replaces = source;
  buffers_[source].replacedBy = result;
}

bool MemoryPlanner::tryPlaceAtInput(BufferId buffer, BufferId input, StepId earliest) {
  // Of the chains of in-place steps that end in the buffer, take the one that starts earliest,
  // with a step that overwrites the input or that follows its last use.
  std::map<BufferId, BufferId> successors = {{buffer, -1}};
  BufferId start = -1;
  for (std::vector<BufferId> pending = {buffer}; !pending.empty();) {
    const BufferId id = pending.back();
    pending.pop_back();
    const Buffer& candidate = buffers_[id];
    if (!isTemporary(id) || candidate.writer < earliest) continue;
    const bool overwritesInput =
        std::ranges::count(candidate.mayReplace, input) > 0 && canReplace(candidate, input);
    if ((overwritesInput || candidate.writer > lastUse(buffers_[input])) &&
        (start == -1 || id < start)) {
      start = id;
    }
    for (const BufferId source : candidate.mayReplace) {
      if (canReplace(candidate, source) && successors.emplace(source, id).second) {
        pending.push_back(source);
      }
    }
  }
  for (BufferId source = input, id = start; id != -1;
       source = std::exchange(id, successors.at(id))) {
    link(id, source);
    buffers_[id].address = buffers_[input].address;
  }
  return start != -1;
}

size_t MemoryPlanner::finish(size_t start) {
  for (BufferId id = 0; id < std::ssize(buffers_); ++id) {
    const Buffer& buffer = buffers_[id];
    if (buffer.replaces != -1) continue;
    const auto source = std::ranges::find_if(buffer.mayReplace, [&](BufferId other) {
      return isTemporary(other) && canReplace(buffer, other);
    });
    if (source != buffer.mayReplace.end()) link(id, *source);
  }

  // Buffers that replace one another form a chain, which shares one place.
  BestFit arena(start);
  using Tenant = std::tuple<StepId, size_t, size_t>;  // Last use, offset, bytes.
  std::priority_queue<Tenant, std::vector<Tenant>, std::greater<>> tenants;
  for (BufferId head = 0; head < std::ssize(buffers_); ++head) {
    if (!isTemporary(head) || buffers_[head].replaces != -1) continue;
    Plan::Address address;
    StepId last = 0;
    for (BufferId id = head; id != -1; id = buffers_[id].replacedBy) {
      address = buffers_[id].address;
      last = std::max(last, lastUse(buffers_[id]));
    }
    const size_t bytes = alignUp(buffers_[head].bytes);
    if (address.space == Plan::kArena && bytes > 0) {
      for (; !tenants.empty() && std::get<0>(tenants.top()) < buffers_[head].writer;
           tenants.pop()) {
        arena.giveBack(std::get<1>(tenants.top()), std::get<2>(tenants.top()));
      }
      address.offset = arena.take(bytes);
      tenants.emplace(last, address.offset, bytes);
    }
    for (BufferId id = head; id != -1; id = buffers_[id].replacedBy) buffers_[id].address = address;
  }
  return arena.end();
}

}  // namespace tapeless
