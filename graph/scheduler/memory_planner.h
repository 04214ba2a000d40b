#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/scheduler/plan.h"

namespace tapeless {

/// Decides where each buffer of a plan lies, from the steps that write and read it.
class MemoryPlanner {
 public:
  using BufferId = int32_t;
  using StepId = int32_t;

  /// A buffer that `writer` fills. It goes into the arena unless something better turns up.
  BufferId addTemporary(size_t bytes, StepId writer);
  /// An input or a constant.
  BufferId addExternal(Plan::Space space, size_t index, size_t bytes);

  /// `unless` is a guard under which the step is known not to look at the buffer.
  void addRead(BufferId buffer, StepId reader, ValueId unless = kNoValue);
  /// The writer of `result`, which runs under `guard`, could write it over `source`.
  void allowInPlace(BufferId result, BufferId source, ValueId guard);

  bool isTemporary(BufferId buffer) const { return buffers_[buffer].address.space == Plan::kArena; }
  /// Has a temporary written straight to an output of the plan.
  void placeAtOutput(BufferId buffer, size_t output);
  /// Has a temporary written straight over `input`, from step `earliest` on, if that is safe.
  bool tryPlaceAtInput(BufferId buffer, BufferId input, StepId earliest);

  /// Places all other temporaries, from offset `start` on. Returns the size of the arena.
  size_t finish(size_t start);
  Plan::Address addressOf(BufferId buffer) const { return buffers_[buffer].address; }

 private:
  struct Read {
    StepId step;
    ValueId unless;
  };

  struct Buffer {
    size_t bytes;
    StepId writer;
    Plan::Address address;
    ValueId writerGuard = kNoValue;
    std::vector<Read> reads;  ///< In step order.
    std::vector<BufferId> mayReplace;
    BufferId replaces = -1;
    BufferId replacedBy = -1;
  };

  bool canReplace(const Buffer& result, BufferId source) const;
  void link(BufferId result, BufferId source);
  static StepId lastUse(const Buffer& buffer);

  std::vector<Buffer> buffers_;
};

}  // namespace tapeless
