#pragma once

#include <map>
#include <memory>
#include <string>

#include "serialization/graph_file.h"
#include "tapeless/training/listeners/listener.h"
#include "tapeless/training/process_group.h"
#include "tapeless/training/run_options.h"
#include "training/step_runner.h"

namespace tapeless {

/// What running a user's graph needs beside its nodes and weights: its plans, its settings and its
/// trainers. The graph owns it, so it holds no handle of that graph.
class Session : public GraphHost {
 public:
  /// Every graph that a user holds has one.
  static Session& of(const Graph& graph) { return static_cast<Session&>(*graph.host); }

  /// Computes `outputs`, and the gradients of the losses with respect to `differentiated`.
  /// Any number of threads may call it at once. `schedules` is as in `Runner`.
  GradientsAndOutputs run(Graph& graph, const Feeds& feeds, const ValueIds& outputs,
                          const ValueIds& differentiated, Mode mode, const RunOptions& options,
                          std::string* schedules = nullptr) const;
  /// Computes `outputs` in inference mode.
  Values infer(Graph& graph, const Feeds& feeds, const ValueIds& outputs,
               const StopToken* stop) const;

  NDArray eval(const SDVariable& variable, const Feeds& feeds) override;
  SDVariable gradient(const SDVariable& variable) override;

  /// The graph with all its trainers.
  GraphFile toFile(Graph& graph, bool withUpdaterState) const;
  std::shared_ptr<StepRunner> addTrainer(TrainerState state);

  std::shared_ptr<PlanCache> cache = std::make_shared<PlanCache>();
  std::shared_ptr<ExecutionOptions> execution = std::make_shared<ExecutionOptions>();
  std::map<std::string, std::shared_ptr<StepRunner>, std::less<>> trainers;
  Listeners listeners;
  Distribution distribution;
};

}  // namespace tapeless
