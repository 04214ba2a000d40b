#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tapeless/training/data/data_set.h"
#include "tapeless/training/evaluation/evaluation.h"

namespace [[gnu::visibility("default")]] tapeless {

class StopToken;

/// Which variables an evaluation is to be given: `{"y", "logits", accuracy}`. Each may be a
/// placeholder or be computed.
struct EvaluationTarget {
  VarRef labels;
  VarRef predictions;
  std::reference_wrapper<IEvaluation> evaluation;
  std::optional<VarRef> mask = {};
};

using EvaluationTargets = std::vector<EvaluationTarget>;

/// Runs the graph in inference mode over epoch 0 of `data`, and adds each batch to the evaluations.
/// It gives their metrics, of which a name that is taken gets the predictions' name before it. If
/// there are `losses`, it gives "loss" too: the mean over the batches, weighted by their examples.
Metrics evaluate(Graph& graph, DataSetIterator& data, const EvaluationTargets& targets,
                 const ValueIds& losses, const StopToken* stop);

/// Runs it likewise, and joins each of `outputs` along axis 0.
Values predict(Graph& graph, DataSetIterator& data, const ValueIds& outputs);

}  // namespace tapeless
