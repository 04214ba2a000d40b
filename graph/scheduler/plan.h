#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/program.h"

namespace tapeless {

class StepTimer;

/// A program for fixed shapes, as a flat list of bound kernels over one arena. It never changes,
/// so any number of threads may run it, each with an arena of its own.
struct Plan {
  enum Space : uint8_t { kArena, kInput, kOutput, kConstant };

  struct Address {
    Space space = kArena;
    uint32_t index = 0;  ///< Which input, output or constant.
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

  std::vector<Step> steps;
  size_t steadySteps = 0;  ///< The first so many read only constants and steady inputs.
  /// If there is a gate and it is false at step `firstUpdateStep`, the run ends there.
  std::optional<Address> gate;
  size_t firstUpdateStep = 0;
  std::vector<TensorType> outputTypes;
  size_t arenaBytes = 0;  ///< It starts with room for one step's pointers.
  std::vector<NDArray> heldArrays;
  std::vector<void*> constants;

  /// Takes dense kernel data, of which no output or updated input may overlap anything else.
  /// Its scratch memory is the arena. A repeat skips the steady steps.
  void run(const KernelArgs& args) const;
  void run(const KernelArgs& args, StepTimer& timer) const;

  /// An estimate of the memory that it holds on to.
  size_t bytes() const;
};

/// Plans a specialised program all of whose shapes are known.
Plan makePlan(const Program& program, const KernelOptions& options);

}  // namespace tapeless
