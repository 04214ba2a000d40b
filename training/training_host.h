#pragma once

#include "serialization/graph_file.h"
#include "tapeless/ops/feeds.h"
#include "tapeless/training/process_group.h"

namespace tapeless {

class StopToken;

/// How training reaches what a user's graph has beside its nodes.
class TrainingHost : public GraphHost {
 public:
  static TrainingHost& of(const Graph& graph) { return dynamic_cast<TrainingHost&>(*graph.host); }

  /// Computes `outputs` in inference mode.
  virtual Values infer(Graph& graph, const Feeds& feeds, const ValueIds& outputs,
                       const StopToken* stop) const = 0;
  /// The graph with all its trainers.
  virtual GraphFile toFile(Graph& graph, bool withUpdaterState) const = 0;

  Distribution distribution;
};

}  // namespace tapeless
