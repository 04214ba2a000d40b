#pragma once

#include <map>
#include <memory>
#include <string>

#include "tapeless/api/run_options.h"
#include "tapeless/training/listeners/listener.h"
#include "training/step_runner.h"
#include "training/training_host.h"

namespace tapeless {

/// What a user's graph has beside its nodes: its plans, its settings and its trainers.
/// The graph owns it, so it holds no handle of that graph.
class Session : public TrainingHost {
 public:
  static Session& of(const Graph& graph) { return dynamic_cast<Session&>(*graph.host); }

  /// Computes `outputs`, and the gradients of the losses with respect to `differentiated`.
  /// Any number of threads may call it at once.
  GradientsAndOutputs run(Graph& graph, const Feeds& feeds, const ValueIds& outputs,
                          const ValueIds& differentiated, Mode mode,
                          const RunOptions& options) const;

  NDArray eval(const SDVariable& variable, const Feeds& feeds) override;
  SDVariable gradient(const SDVariable& variable) override;
  Values infer(Graph& graph, const Feeds& feeds, const ValueIds& outputs,
               const StopToken* stop) const override;
  GraphFile toFile(Graph& graph, bool withUpdaterState) const override;

  std::shared_ptr<StepRunner> addTrainer(TrainerState state);

  std::shared_ptr<PlanCache> cache = std::make_shared<PlanCache>();
  std::shared_ptr<ExecutionOptions> execution = std::make_shared<ExecutionOptions>();
  std::map<std::string, std::shared_ptr<StepRunner>, std::less<>> trainers;
  Listeners listeners;
};

}  // namespace tapeless
