#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/scheduler/schedule.h"

namespace tapeless {

/// For a plan that serves several parts of a program: the user's call, in the part that is running,
/// that corresponds to a call of the plan.
using CallMap = std::function<const Call*(const Call*)>;

/// A schedule made ready to run: a flat list of bound kernels over one arena. It never changes,
/// so any number of threads may run it, each with an arena of its own.
struct Plan {
  enum Space : uint8_t { kArena, kInput, kOutput, kConstant };

  struct Address {
    Space space = kArena;
    uint32_t index = 0;  ///< Which one. The preparations count as further inputs.
    size_t offset = 0;
    bool operator==(const Address&) const = default;
  };

  struct Step {
    std::function<void(const KernelArgs&)> run;
    std::vector<Address> operands;  ///< The inputs, then the outputs.
    size_t inputCount = 0;
    size_t scratchOffset = 0;
    /// If this BOOL is false, the run goes on at step `skipTo` instead.
    std::optional<Address> guard;
    size_t skipTo = 0;
    std::shared_ptr<const Call> call;
    std::string label;  ///< Its ops, for people.
    bool allocates = false;
  };

  struct Preparation {
    Kernel::Preparation work;
    std::shared_ptr<const Call> call;
    std::string label;
  };

  std::vector<Step> steps;
  /// What follows from the weights alone. Whoever runs the plan provides the results.
  std::vector<Preparation> preparations;
  std::vector<bool> readsInput;  ///< For each input, whether a step reads it as it is.
  /// If there is a gate and it is false at step `firstGatedStep`, the run ends there.
  std::optional<Address> gate;
  size_t firstGatedStep = 0;
  std::vector<TensorType> outputTypes;
  size_t arenaBytes = 0;  ///< It starts with room for one step's pointers.
  std::vector<NDArray> heldArrays;
  std::vector<void*> constants;

  /// Runs as a kernel does, with the arena as its scratch memory. No output or updated input may
  /// overlap anything else.
  void run(const KernelArgs& args, const CallMap& calls = {}) const;

  /// An estimate of the memory that it holds on to.
  size_t bytes() const;
};

/// Binds a kernel to each step, and gives each buffer its place.
Plan makePlan(const ProgramSchedule& schedule, const KernelOptions& options);

}  // namespace tapeless
