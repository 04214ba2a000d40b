#include "training/gradient_exchange.h"

#include <algorithm>
#include <cstring>

#include "graph/weights.h"
#include "tapeless/core/indices.h"
#include "tapeless/graph/step_timer.h"
#include "tapeless/training/data/data_set.h"
#include "training/non_finite.h"

namespace tapeless {

void adoptFirstRank(Graph& graph, const Distribution& distribution) {
  std::string names;
  ValueIds weights;
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    const Value& value = graph.value(id);
    if (value.kind != VariableType::VARIABLE || value.retired) continue;
    names += value.describe();
    weights.push_back(id);
  }
  distribution.requireSame(names,
                           "the ranks have different variables. Each must build the same graph");
  for (const ValueId id : weights) {
    const DataType dtype = graph.type(id).dtype;
    const bool hasMaster =
        computeType(dtype) != dtype &&
        distribution.any(distribution.rank() == 0 && graph.weights().masters().contains(id));
    const NDArray values = hasMaster ? graph.weights().masterOf(id) : graph.dataOf(id).dup();
    distribution.group->broadcast(values, 0);
    graph.weights().assign(id, values);
  }
  const NDArray random = NDArray::vectorOf({graph.random->seed.load(), graph.random->runs.load()});
  distribution.group->broadcast(random, 0);
  graph.random->seed = random.getScalar<uint64_t>({0});
  graph.random->runs = random.getScalar<uint64_t>({1});
}

Feeds noExamples() { return {{"", NDArray::zeros({0})}}; }

GradientExchange::GradientExchange(ShardStep step, Distribution distribution,
                                   std::shared_ptr<PlanCache> cache)
    : step_(std::move(step)),
      distribution_(std::move(distribution)),
      runner_(step_.query.program, step_.query.weights, std::move(cache), {}),
      inputs_(step_.query.sources.size()),
      sums_(step_.sums.size()) {
  inputs_[ShardStep::kCountInput] = NDArray::scalarOf(0.0);
  for (const DataType dtype : {DataType::DOUBLE, DataType::FLOAT}) {
    std::vector<int64_t> starts = {0};
    for (const TensorType& type : step_.sums) {
      const int64_t size = type.dtype == dtype ? type.shape.size() : 0;
      starts.push_back(starts.back() + roundUp(size, kAlignment / sizeof(float)));
    }
    if (starts.back() > 0) buckets_.push_back(NDArray::zeros({starts.back()}, dtype));
    for (size_t i = 0; i < sums_.size(); ++i) {
      const Shape& shape = step_.sums[i].shape;
      if (step_.sums[i].dtype != dtype) continue;
      sums_[i] = shape.size() == 0
                     ? NDArray::zeros(shape, dtype)
                     : buckets_.back()
                           .slice({indices::range(starts[i], starts[i] + shape.size())})
                           .withShape(shape);
    }
  }
}

int64_t GradientExchange::takeShard(const Graph& graph, const Feeds& feeds) {
  if (exampleCount(feeds) == 0) return 0;
  step_.query.gatherInputs(graph, feeds, inputs_);
  if (!distribution_.options.splitBatches || distribution_.size() == 1) return exampleCount(feeds);

  const Value* first = nullptr;
  int64_t rows = 0;
  int64_t taken = 0;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (step_.query.sources[i] == kNoValue) continue;
    const Value& source = graph.value(step_.query.sources[i]);
    if (source.kind != VariableType::PLACEHOLDER || source.type.shape.rank() < 1 ||
        source.type.shape[0] != -1) {
      continue;
    }
    if (first == nullptr) {
      first = &source;
      rows = inputs_[i].shape()[0];
    } else if (inputs_[i].shape()[0] != rows) {
      throw ShapeError("cannot split a batch in which ", first->describe(), " has ", rows,
                       " rows and ", source.describe(), " has ", inputs_[i].shape()[0]);
    }
    const auto startOf = [&](int64_t rank) { return ceilDiv(rows * rank, distribution_.size()); };
    const int64_t start = startOf(distribution_.rank());
    taken = startOf(distribution_.rank() + 1) - start;
    if (taken > 0) inputs_[i] = inputs_[i].slice({indices::range(start, start + taken)});
  }
  if (first != nullptr) return taken;
  if (std::ranges::all_of(feeds, [](const Feeds::Feed& feed) { return feed.array.rank() == 0; })) {
    return 1;
  }
  throw ShapeError(
      "cannot split the batch, as no placeholder has the first size -1. Give them that, "
      "or give each rank batches of its own and turn splitBatches off");
}

std::vector<NDArray> GradientExchange::run(const Graph& graph, const Feeds& feeds,
                                           RandomStream random, const ExecutionOptions& execution,
                                           StepTimer* timer, const StopToken* stop) {
  std::vector<NDArray> outputs = sums_;
  examples_ = takeShard(graph, feeds);
  if (examples_ == 0) {
    for (const NDArray& bucket : buckets_) {
      std::memset(bucket.mutableRawData(), 0, bucket.byteSize());
    }
  } else {
    inputs_[ShardStep::kCountInput].data<double>()[0] = static_cast<double>(examples_);
    if (step_.query.keyInput) step_.query.setKey(random.branch(distribution_.rank()), inputs_);
    outputs.resize(step_.query.program->outputs.size());
    runner_.options = execution;
    runner_.timer = timer;
    runner_.run(inputs_, outputs, stop);
    for (size_t i = 0; i < sums_.size(); ++i) {
      // The interpreter gives arrays of its own.
      if (!outputs[i].overlaps(sums_[i])) sums_[i].copyFrom(outputs[i]);
    }
  }
  timed(timer, "sum over the ranks", nullptr, [&] {
    for (const NDArray& bucket : buckets_) distribution_.group->sum(bucket);
  });
  if (sums_[ShardStep::kCount].item() == 0) {
    throw ValueError("no rank has an example for this step");
  }
  return {outputs.begin() + std::ssize(sums_), outputs.end()};
}

std::string GradientExchange::explainNonFinite(const Graph& graph,
                                               const EvaluateOptions& options) const {
  const std::string own = examples_ == 0 ? ""
                                         : tapeless::explainNonFinite(graph, step_.query, inputs_,
                                                                      step_.gated, options);
  for (int rank = 0; rank < distribution_.size(); ++rank) {
    const std::string cause = distribution_.textOf(rank, own);
    if (!cause.empty()) return message("on rank ", rank, ", ", cause);
  }
  return "";
}

}  // namespace tapeless
