#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "tapeless/core/random.h"

namespace [[gnu::visibility("default")]] tapeless {

/// All that the next random numbers of a graph depend on.
struct RandomState {
  std::atomic<uint64_t> seed{0};          ///< Atomic, as a `Function` may read it at any time.
  std::atomic<uint64_t> restarts{0};      ///< How often the seed has been set. It is not saved.
  uint64_t initializations = 0;           ///< Variables that have drawn their first values.
  uint64_t streams = 0;                   ///< Random ops that have been built.
  mutable std::atomic<uint64_t> runs{0};  ///< Runs outside training that have drawn numbers.

  void restart(uint64_t newSeed) {
    seed = newSeed;
    initializations = 0;
    runs = 0;
    ++restarts;
  }

  RandomStream forInitialization() const { return purpose(0).branch(initializations); }
  RandomStream forNextRun() const { return purpose(1).branch(runs++); }
  /// For a clone of a `Function`, which took `number` from `runs` when it was made.
  RandomStream forClone(uint64_t number) const { return purpose(3).branch(number); }
  RandomStream forTrainer(std::string_view name) const {
    RandomStream stream = purpose(2);
    for (const char letter : name) stream = stream.branch(static_cast<unsigned char>(letter));
    return stream;
  }

 private:
  RandomStream purpose(uint64_t number) const { return RandomStream(seed).branch(number); }
};

}  // namespace tapeless
