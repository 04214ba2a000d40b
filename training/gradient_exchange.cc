#include "training/gradient_exchange.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "graph/dependencies.h"
#include "graph/weights.h"
#include "kernels/routines.h"
#include "tapeless/core/indices.h"
#include "tapeless/graph/step_timer.h"
#include "tapeless/training/data/data_set.h"
#include "training/extremes.h"
#include "training/non_finite.h"

namespace tapeless {

namespace {

void addInto(const NDArray& total, const NDArray& term) {
  kernels::applyMap(kernels::findMap(kernels::Routine::Add, total.dataType()), total.rawData(),
                    term.rawData(), total.mutableRawData(), total.size());
}

void clear(const NDArray& array) {
  if (array.size() > 0) std::memset(array.mutableRawData(), 0, array.byteSize());
}

/// Those that have a sum, in its order.
ValueIds summedVariablesOf(const ShardStep& step) {
  ValueIds ids = step.trained;
  ids.insert(ids.end(), step.statistics.begin(), step.statistics.end());
  return ids;
}

}  // namespace

void adoptFirstRank(Graph& graph, const Distribution& distribution) {
  const ValueIds weights = liveVariables(graph);
  std::string names;
  for (const ValueId id : weights) names += graph.value(id).describe();
  distribution.requireSame(names,
                           "the ranks have different variables. Each must build the same graph");
  for (const ValueId id : weights) {
    const bool hasMaster =
        isHalfWidth(graph.type(id).dtype) &&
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

bool isNoExamples(const Feeds& feeds) {
  return feeds.size() == 1 && feeds.begin()->array.size() == 0 &&
         feeds.begin()->placeholder.name().empty();
}

void poolOnFirstRank(const Graph& graph, PendingSteps& pending, const ShardStep& step,
                     const Distribution& distribution) {
  if (pending.weight == 0) pending.sums.clear();
  for (const ValueId id : summedVariablesOf(step)) {
    const auto& [dtype, shape] = graph.type(id);
    if (!pending.sums.contains(id)) pending.sums[id] = NDArray::zeros(shape, computeType(dtype));
    distribution.group->sum(pending.sums[id]);
  }
  const NDArray weight = NDArray::scalarOf(pending.weight);
  distribution.group->sum(weight);
  pending.weight = distribution.rank() == 0 ? weight.item() : 0;
}

GradientExchange::GradientExchange(ShardStep step, Distribution distribution,
                                   std::shared_ptr<PlanCache> cache)
    : step_(std::move(step)),
      distribution_(std::move(distribution)),
      runner_(step_.query.program, step_.query.weights, std::move(cache), {}),
      inputs_(step_.query.sources.size()),
      sums_(step_.sums.size()) {
  inputs_[ShardStep::kWeightInput] = NDArray::scalarOf(0.0);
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

double GradientExchange::takeShard(const Graph& graph, const Feeds& feeds) {
  if (distribution_.group && exampleCount(feeds) == 0) return 0;
  step_.query.gatherInputs(graph, feeds, inputs_);
  if (distribution_.size() == 1) return 1;
  if (!distribution_.options.splitBatches) return static_cast<double>(exampleCount(feeds));

  const Value* first = nullptr;
  int64_t rows = 0;
  int64_t taken = 0;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (step_.query.sources[i] == kNoValue) continue;
    const Value& source = graph.value(step_.query.sources[i]);
    if (!needsFeed(source) || source.type.shape.rank() < 1 || source.type.shape[0] != -1) {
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
  if (first != nullptr) {
    return static_cast<double>(taken) / static_cast<double>(std::max<int64_t>(rows, 1));
  }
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
  weight_ = takeShard(graph, feeds);
  if (weight_ == 0) {
    std::ranges::for_each(buckets_, clear);
  } else {
    inputs_[ShardStep::kWeightInput].data<double>()[0] = weight_;
    if (distribution_.group) random = random.branch(distribution_.rank());
    if (step_.query.keyInput) step_.query.setKey(random, inputs_);
    outputs.resize(step_.query.program->outputs.size());
    runner_.options = execution;
    runner_.timer = timer;
    runner_.run(inputs_, outputs, stop);
    for (size_t i = 0; i < sums_.size(); ++i) {
      // The interpreter gives arrays of its own.
      if (!outputs[i].overlaps(sums_[i])) sums_[i].copyFrom(outputs[i]);
    }
  }
  return {outputs.begin() + std::ssize(sums_), outputs.end()};
}

template <class Visit>
void GradientExchange::forEachSum(const Visit& visit) const {
  size_t next = ShardStep::kFirstGradient;
  for (const ValueId id : step_.trained) visit(id, sums_[next++]);
  for (const ValueId id : step_.statistics) visit(id, sums_[next++]);
}

bool GradientExchange::isFinite() const {
  const auto last = sums_.end() - std::ssize(step_.statistics);
  return std::all_of(sums_.begin(), last, [](const NDArray& sum) {
    const auto [low, high] = extremesOf(sum);
    return std::isfinite(low) && std::isfinite(high);
  });
}

void GradientExchange::addTo(PendingSteps& pending) const {
  std::map<ValueId, NDArray> sums;
  forEachSum([&](ValueId id, const NDArray& sum) {
    const auto known = pending.sums.find(id);
    const bool suits = known != pending.sums.end() && known->second.dataType() == sum.dataType();
    sums[id] = suits ? known->second : NDArray::zeros(sum.shape(), sum.dataType());
  });
  pending.sums = std::move(sums);
  forEachSum([&](ValueId id, const NDArray& sum) {
    if (pending.weight == 0) clear(pending.sums[id]);
    addInto(pending.sums[id], sum);
  });
  pending.weight += weight_;
  ++pending.steps;
}

void GradientExchange::complete(const PendingSteps& pending, StepTimer* timer) const {
  if (pending.weight > 0) {
    sums_[ShardStep::kWeight].data<double>()[0] += pending.weight;
    forEachSum([&](ValueId id, const NDArray& sum) {
      if (const auto known = pending.sums.find(id); known != pending.sums.end()) {
        addInto(sum, known->second);
      }
    });
  }
  if (!distribution_.group) return;
  timed(timer, "sum over the ranks", nullptr, [&] {
    for (const NDArray& bucket : buckets_) distribution_.group->sum(bucket);
  });
  if (sums_[ShardStep::kLossWeight].item() == 0) {
    throw ValueError("no rank has an example for this step");
  }
}

std::string GradientExchange::explainNonFinite(const Graph& graph,
                                               const EvaluateOptions& options) const {
  const std::string own =
      weight_ == 0 ? ""
                   : tapeless::explainNonFinite(graph, step_.query, inputs_, step_.gated, options);
  for (int rank = 0; rank < distribution_.size(); ++rank) {
    const std::string cause = distribution_.textOf(rank, own);
    if (!cause.empty()) return message("on rank ", rank, ", ", cause);
  }
  return "";
}

}  // namespace tapeless
