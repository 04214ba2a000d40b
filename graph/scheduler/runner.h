#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/scheduler/growing_array.h"
#include "graph/scheduler/plan_cache.h"
#include "graph/scheduler/prepared_weights.h"
#include "graph/scheduler/stage_plan.h"
#include "kernels/threads/teamwork.h"

namespace tapeless {

struct ExecutionOptions {
  int threads = 0;        ///< At most this many; 0 for all that are available.
  bool optimize = true;   ///< False runs the interpreter in place of a plan.
  bool realtime = false;  ///< One thread, and kernels that never allocate where there is a choice.
  bool bfloat16 = false;  ///< As in `KernelOptions`. The interpreter ignores it.
};

/// Runs one program, for one thread at a time. It keeps its arena and its last few plans, so a
/// program of one stage runs at those shapes with no lock and no allocation.
class Runner {
 public:
  /// `weights` has an entry for each input, or none at all. They are those that `program` expects.
  Runner(std::shared_ptr<const StagedProgram> program, SharedWeights weights,
         std::shared_ptr<PlanCache> cache, ExecutionOptions execution);
  Runner(const Subgraph& program, const SharedWeights& weights, std::shared_ptr<PlanCache> cache,
         ExecutionOptions execution);
  ~Runner();
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  ExecutionOptions options;
  StepTimer* timer = nullptr;
  /// If there is one, the schedule of each stage that runs is printed to it.
  std::string* schedules = nullptr;
  /// If there is one, it sees the type of each output before that is written and before any update.
  std::function<void(size_t output, const TensorType& type)> checkOutput;

  /// The first stage and its plan.
  struct Start {
    const Stage& stage;
    const Plan& plan;
  };
  /// Plans for inputs of these shapes, and takes the memory that such a run needs. In real time it
  /// also prepares the weights, which otherwise the first run does.
  Start prepare(std::span<const Shape> shapes);

  /// The inputs must suit the program's types, and those that it updates be dense. Those that are
  /// weights are not looked at. A dense array in `outputs` that has the right type may be written
  /// to; any other is replaced.
  void run(std::span<const NDArray> inputs, std::span<NDArray> outputs,
           const StopToken* stop = nullptr);

 private:
  /// A stage's plan, with the weights that it reads.
  struct Binding {
    std::shared_ptr<const Stage> stage;
    PlanCache::Key key;
    std::shared_ptr<const StagePlan> planned;
    CallMap calls;
    std::optional<PreparedWeights> weights;
    kernels::Teamwork teamwork;  ///< That of the first stage serves the whole run.
  };

  /// A value that one stage hands to later ones. One that is dead has no entry.
  struct Handed {
    NDArray array;
    bool isFixed = false;
    bool isOwn = false;  ///< Whether its memory may serve another value afterwards.
    NDArray room;        ///< If it is the start of a larger array.
  };

  /// The arrays of the run that is under way.
  struct Run {
    std::span<const NDArray> inputs;
    std::span<NDArray> outputs;
    const StopToken* stop = nullptr;
    KernelOptions kernels;
    std::span<const Shape> shapes;  ///< In place of the inputs, while only planning.
    std::unordered_map<ValueId, Handed> handed;
  };

  KernelOptions kernelOptionsNow() const;
  const NDArray* roomOfInput(const Run& run, size_t input) const;
  StageInput describe(const Run& run, ValueId id, std::optional<size_t> input) const;
  void describeInputs(const Run& run, const Stage& stage);
  Binding& bind(const Run& run, size_t ordinal, size_t begin);
  Binding makeBinding(const Run& run, size_t begin);
  void prepareWeightsOf(Binding& binding, const StopToken* stop) const;
  NDArray takeSpare(const TensorType& type);
  void runPlan(Run& run, Binding& binding);
  std::optional<Value> valueFor(const Run& run, ValueId id) const;
  void runAlone(Run& run, const Node& node);
  std::vector<Handed> evaluate(const Run& run, const Node& node,
                               std::vector<Value>& arguments) const;
  std::vector<Handed> append(const Node& node, const std::vector<Value>& arguments);
  void release(Run& run, const Stage& stage);
  void interpret(const Run& run) const;

  std::shared_ptr<const StagedProgram> program_;
  SharedWeights weights_;
  std::shared_ptr<PlanCache> cache_;
  /// For the first stage of a run, the second and so on. The most recently used comes first.
  std::vector<std::vector<Binding>> bindings_;
  std::unordered_map<size_t, GrowingArray> growing_;  ///< By input.
  std::vector<NDArray> spares_;
  NDArray arena_;
  // These are members only so that their memory is kept.
  std::vector<StageInput> stageInputs_;
  PlanCache::Key key_;
  std::vector<void*> outputPointers_;
};

}  // namespace tapeless
