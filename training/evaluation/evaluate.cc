#include "tapeless/training/evaluation/evaluate.h"

#include <numeric>

#include "tapeless/core/indices.h"
#include "training/data/data_pass.h"
#include "training/session.h"

namespace tapeless {
namespace {

double sumOfElements(const NDArray& array) {
  const std::vector<double> values = array.toVector<double>();
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// Takes the labels, the predictions and any mask from `next`.
void addBatch(const EvaluationTarget& target, std::vector<NDArray>::const_iterator& next) {
  const NDArray& labels = *next++;
  const NDArray& predictions = *next++;
  try {
    target.evaluation.get().eval(labels, predictions,
                                 target.mask ? std::optional(*next++) : std::nullopt);
  } catch (Error& error) {
    error.addContext(message("evaluating '", target.predictions.name(), "' against '",
                             target.labels.name(), "'"));
    throw;
  }
}

/// Runs the batches, and hands `take` the number of examples and the `outputs` of each. Ranks run
/// them in turns, and each rank is handed all, so that all come to the same result.
void runBatches(Graph& graph, DataSetIterator& data, const ValueIds& outputs, const StopToken* stop,
                const std::function<void(const std::vector<NDArray>&)>& take) {
  const Session& host = Session::of(graph);
  const Distribution& ranks = host.distribution;
  const bool takesTurns = ranks.options.splitBatches;
  DataPass pass(data, 0);
  int64_t othersBatches = ranks.rank();
  bool hasEnded = false;
  for (bool anyGoesOn = true; anyGoesOn;) {
    std::optional<Feeds> batch;
    for (; takesTurns && othersBatches > 0 && !hasEnded; --othersBatches) hasEnded = !pass.next();
    if (!hasEnded) batch = pass.next();
    hasEnded = !batch;
    othersBatches = ranks.size() - 1;

    std::vector<NDArray> own;
    if (batch && exampleCount(*batch) > 0) {
      own.push_back(NDArray::scalarOf(exampleCount(*batch)));
      for (const Values::Entry& entry : host.infer(graph, *batch, outputs, stop)) {
        own.push_back(entry.array);
      }
    }
    for (int rank = 0; rank < ranks.size(); ++rank) {
      if (const std::vector<NDArray> arrays = ranks.arraysOf(rank, own); !arrays.empty()) {
        take(arrays);
      }
    }
    anyGoesOn = ranks.any(!hasEnded);
  }
}

NDArray joinedBatches(const Value& value, std::vector<NDArray> parts) {
  int64_t rows = 0;
  for (const NDArray& part : parts) {
    if (part.rank() == 0) {
      throw RankError("predict: the scalar ", value.describe(), " has no rows to join");
    }
    if (part.shape().tail() != parts[0].shape().tail()) {
      throw ShapeError("predict: ", value.describe(), " is ", parts[0].shape(),
                       " in one batch and ", part.shape(), " in another, which cannot be joined");
    }
    rows += part.shape()[0];
  }
  NDArray all = NDArray::uninitialized(parts[0].shape().tail().prepend(rows), parts[0].dataType());
  for (int64_t first = 0; NDArray& part : parts) {
    const int64_t end = first + part.shape()[0];
    all.slice({indices::range(std::exchange(first, end), end)}).copyFrom(std::exchange(part, {}));
  }
  return all;
}

}  // namespace

Values predict(Graph& graph, DataSetIterator& data, const ValueIds& outputs) {
  std::vector<std::vector<NDArray>> parts(outputs.size());
  try {
    runBatches(graph, data, outputs, nullptr, [&](const std::vector<NDArray>& arrays) {
      for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(arrays[i + 1]);
    });
  } catch (...) {
    Session::of(graph).distribution.abortOnError();
    throw;
  }
  std::vector<Values::Entry> entries;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].empty()) {
      throw ValueError("predict: the data set gave no example. Does its reset start again?");
    }
    entries.push_back(
        {{graph, outputs[i]}, joinedBatches(graph.value(outputs[i]), std::move(parts[i]))});
  }
  return Values(std::move(entries));
}

Metrics evaluate(Graph& graph, DataSetIterator& data, const EvaluationTargets& targets,
                 const ValueIds& losses, const StopToken* stop) {
  ValueIds outputs = losses;
  for (const EvaluationTarget& target : targets) {
    outputs.push_back(target.labels.resolve(graph));
    outputs.push_back(target.predictions.resolve(graph));
    if (target.mask) outputs.push_back(target.mask->resolve(graph));
  }
  double lossSum = 0;
  double examples = 0;
  try {
    runBatches(graph, data, outputs, stop, [&](const std::vector<NDArray>& arrays) {
      auto next = arrays.begin();
      const double count = next++->item();
      examples += count;
      for (size_t i = 0; i < losses.size(); ++i) lossSum += count * sumOfElements(*next++);
      for (const EvaluationTarget& target : targets) addBatch(target, next);
    });
  } catch (...) {
    Session::of(graph).distribution.abortOnError();
    throw;
  }
  if (examples == 0) {
    throw ValueError("the data set to evaluate on gave no example. Does its reset start again?");
  }

  Metrics metrics;
  if (!losses.empty()) metrics["loss"] = lossSum / examples;
  for (const EvaluationTarget& target : targets) {
    for (const auto& [name, value] : target.evaluation.get().metrics()) {
      std::string key = name;
      while (metrics.contains(key)) key = message(target.predictions.name(), "/", key);
      metrics[key] = value;
    }
  }
  return metrics;
}

}  // namespace tapeless
