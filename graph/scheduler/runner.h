#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/scheduler/plan_cache.h"
#include "graph/scheduler/stage.h"

namespace tapeless {

struct ExecutionOptions {
  int threads = 0;        ///< At most this many; 0 for as many as OpenMP offers.
  bool optimize = true;   ///< False runs the interpreter in place of a plan.
  bool realtime = false;  ///< One thread, and kernels that never allocate where there is a choice.
  bool bfloat16 = false;  ///< As in `KernelOptions`. The interpreter ignores it.
};

/// Runs one program, for one thread at a time. It keeps its last plan and its arena, so a run with
/// the same shapes as the one before does no lookup and no allocation.
class Runner {
 public:
  Runner(Subgraph program, std::shared_ptr<PlanCache> cache, ExecutionOptions execution);
  ~Runner();
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  ExecutionOptions options;
  StepTimer* timer = nullptr;

  /// Plans for inputs of these shapes, and takes the memory that such a run needs.
  const Stage& prepare(std::span<const Shape> shapes);
  const Stage& prepare(std::span<const NDArray> inputs);

  /// The inputs must suit the program's types, and those that it updates be dense. A dense array
  /// in `outputs` that has the right type is written to; any other is replaced by a new one.
  void run(std::span<const NDArray> inputs, std::span<NDArray> outputs,
           const StopToken* stop = nullptr);

  /// To be called when the data of a steady input changes.
  void forgetSteadyInputs() { hasSteadyResults_ = false; }

 private:
  using Shapes = std::vector<std::optional<Shape>>;

  KernelOptions kernelOptionsNow() const;
  std::shared_ptr<const Stage> findStage(const Program& program, const Shapes& shapes);
  void runPlan(const Plan& plan, std::span<const NDArray> inputs, std::span<NDArray> outputs,
               const StopToken* stop);
  void runInStages(std::span<const NDArray> inputs, std::span<NDArray> outputs,
                   const StopToken* stop);

  Subgraph program_;
  std::shared_ptr<PlanCache> cache_;
  std::shared_ptr<const Stage> stage_;
  Shapes shapes_;
  KernelOptions planned_;
  bool hasSteadyResults_ = false;  ///< Whether the arena holds those of `stage_`.
  NDArray arena_;
  std::vector<void*> pointers_;
};

}  // namespace tapeless
