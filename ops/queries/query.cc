#include "ops/queries/query.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "graph/dependencies.h"
#include "graph/weights.h"
#include "ops/building/toolkit.h"
#include "ops/composing/substitution.h"
#include "ops/control/gradient_blocks.h"
#include "ops/quantized/dequantize.h"
#include "tapeless/ops/primitive.h"
#include "tapeless/ops/sd_base.h"
#include "tapeless/ops/sd_math.h"

namespace tapeless {

namespace {

/// The next value of a statistic whose layer is applied any number of times. In a branch that is
/// not taken a value is dead, and if all are, the statistic stays as it is `now`.
SDVariable meanOfLive(const Vars& values, const SDVariable& now) {
  const SDBase sd = now.sd();
  SDVariable mean = sd.merge(values[0], now);
  if (values.size() == 1) return mean;
  const SDVariable zero = numberLike(now, 0);
  SDVariable count = zero;
  for (const SDVariable& value : values) {
    count += sd.merge(after(numberLike(now, 1), value), zero);
    mean = sd.merge(mean + (value - mean) / count, mean);
  }
  return mean;
}

}  // namespace

ValueIds unusualFeeds(const Graph& graph, const Feeds& feeds) {
  ValueIds ids;
  for (const Feeds::Feed& feed : feeds) {
    const ValueId id = feed.placeholder.resolve(graph);
    const VariableType kind = graph.value(id).kind;
    if (kind == VariableType::CONSTANT || kind == VariableType::ARRAY) ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

void Query::gatherInputs(const Graph& graph, const Feeds& feeds,
                         std::vector<NDArray>& inputs) const {
  inputs.resize(sources.size());
  size_t missing = 0;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] == kNoValue) continue;
    const Value& source = graph.value(sources[i]);
    if (needsFeed(source)) {
      ++missing;
    } else {
      inputs[i] = graph.dataOf(sources[i]);
    }
  }

  // A few are compared in pairs, which allocates nothing.
  constexpr size_t kFewFeeds = 8;
  std::unordered_set<ValueId> fed;
  const auto isRepeated = [&](ValueId id, auto feed) {
    if (feeds.size() > kFewFeeds) return !fed.insert(id).second;
    return std::any_of(feeds.begin(), feed, [&](const Feeds::Feed& earlier) {
      return earlier.placeholder.resolve(graph) == id;
    });
  };
  for (auto feed = feeds.begin(); feed != feeds.end(); ++feed) {
    const ValueId id = feed->placeholder.resolve(graph);
    const Value& value = graph.value(id);
    const bool hasDefault = !needsFeed(value);
    if (isRepeated(id, feed)) throw ValueError("there are two feeds for ", value.describe());
    requireSuits(value, feed->array, "the feed for ");
    const auto position = positions.find(id);
    if (position == positions.end()) continue;
    const size_t input = position->second;
    const auto overwrites = [&](const auto& update) { return update.input == input; };
    if (hasDefault && std::ranges::any_of(program->updates, overwrites)) {
      throw ValueError(value.describe(), " cannot be fed while it is being trained");
    }
    inputs[input] = feed->array;
    if (!hasDefault) --missing;
  }
  if (missing == 0) return;

  for (const Feeds::Feed& feed : feeds) fed.insert(feed.placeholder.resolve(graph));
  std::string list;
  for (const ValueId id : sources) {
    if (id == kNoValue || !needsFeed(graph.value(id))) continue;
    if (!fed.contains(id)) {
      list += (list.empty() ? "" : ", ") + graph.value(id).describe();
    }
  }
  throw ValueError("there is no feed for the placeholder", missing > 1 ? "s " : " ", list);
}

void Query::setKey(RandomStream random, std::vector<NDArray>& inputs) const {
  NDArray& key = inputs[keyInput.value()];
  if (key.size() == 0) key = NDArray::zeros({}, DataType::UINT64);
  key.data<uint64_t>()[0] = random.key();
}

QueryBuilder::QueryBuilder(const Graph& source, Mode mode, ValueIds trained)
    : source_(source),
      mode_(mode),
      trained_(std::move(trained)),
      statistics_(trained_.empty() ? ValueIds() : runningStatistics(source)),
      copier_(source, *program_.graph, [this](ValueId id) { return substitute(id); }) {
  // Builders that are called on the copy are inner calls: they need no names.
  program_.graph->currentCall = std::make_shared<const Call>(Call{"gradients"});
  copier_.keepWatchers(source.watchers());
}

void QueryBuilder::feed(const ValueIds& ids, const ValueIds& roots) {
  if (ids.empty()) return;
  fed_.insert(ids.begin(), ids.end());
  requireSubstitutable(source_, fed_,
                       neededNodes(source_, roots, [&](ValueId id) { return fed_.contains(id); }));
  copier_.keepShapes();
}

/// Wide integers and truth values stay, since sizes may follow from them.
bool QueryBuilder::isLifted(ValueId id) const {
  constexpr size_t kLeastBytes = 4096;
  const Value& value = source_.value(id);
  const DataType dtype = value.type.dtype;
  if (value.kind != VariableType::CONSTANT || kept_ == KeptConstants::All) return false;
  const bool isNumbers = isFloating(dtype) || (isInteger(dtype) && sizeOf(dtype) == 1);
  if (isNumbers && value.array.size() > 1 && narrowParts_.contains(id)) return true;
  return (kept_ == KeptConstants::Small ? isNumbers : isHalfWidth(dtype)) &&
         value.array.byteSize() >= kLeastBytes;
}

ValueId QueryBuilder::substitute(ValueId id) {
  const Value& value = source_.value(id);
  if (value.kind == VariableType::VARIABLE || value.kind == VariableType::PLACEHOLDER ||
      fed_.contains(id) || isLifted(id)) {
    return addInput(value.type, id).id();
  }
  const Node* producer = source_.producer(id);
  if (producer != nullptr && (isDequantize(*producer->op) || narrowParts_.contains(id))) {
    narrowParts_.insert(producer->inputs.begin(), producer->inputs.end());
  }
  const OpTraits::Kind kind =
      producer == nullptr ? OpTraits::Kind::Opaque : producer->op->traits().kind;
  if (kind == OpTraits::Kind::RandomKey) {
    if (!keyInput_) {
      keyInput_ = sources_.size();
      addInput(value.type);
    }
    return program_.inputs[*keyInput_];
  }
  if (kind == OpTraits::Kind::IsTraining) {
    const bool trains =
        mode_ == Mode::Training && (producer->inputs.empty() || trainsAny(producer->inputs));
    return program_.graph->addLeaf(Value::constant(NDArray::scalarOf(trains)));
  }
  return kNoValue;
}

bool QueryBuilder::trainsAny(const ValueIds& weights) const {
  ValueIds roots;
  for (const ValueId id : weights) roots.push_back(source_.behindSwitches(id));
  const auto isTrained = [&](ValueId id) {
    return trained_.empty() || std::ranges::count(trained_, id) > 0 ||
           (std::ranges::count(roots, id) > 0 && std::ranges::count(statistics_, id) > 0);
  };
  bool found = false;
  neededNodes(source_, roots, [&](ValueId id) {
    found |= source_.value(id).kind == VariableType::VARIABLE && isTrained(id);
    return found;
  });
  return found;
}

void QueryBuilder::updateStatistics(const Vars& results) { trackStatistics(results, 2); }
void QueryBuilder::settleStatistics(const Vars& results) { trackStatistics(results, 3); }

void QueryBuilder::trackStatistics(const Vars& results, size_t nextInput) {
  Graph& graph = *program_.graph;
  std::map<size_t, Vars> nextValues;
  for (const NodeId id : neededNodes(graph, idsOf(graph, results))) {
    const Node& node = graph.node(id);
    if (node.op->traits().kind != OpTraits::Kind::Track) continue;
    const auto input = std::ranges::find(
        program_.inputs, behindWatchers(graph, graph.behindSwitches(node.inputs[1])));
    const size_t position = input - program_.inputs.begin();
    if (input == program_.inputs.end() || sources_[position] == kNoValue ||
        source_.value(sources_[position]).kind != VariableType::VARIABLE) {
      continue;
    }
    const SDVariable now(graph, *input);
    if (nextInput >= node.inputs.size()) {
      throw ValueError("it cannot set ", now,
                       ", as the layer comes from a file of version 1. Use a ",
                       "trainer, or build the graph again and load its weights");
    }
    SDVariable next(graph, node.inputs[nextInput]);
    if (computeType(now.dataType()) != now.dataType()) next = finiteOr(next, now);
    nextValues[position].push_back(next);
  }
  for (const auto& [position, values] : nextValues) {
    program_.updates.push_back(
        {position, meanOfLive(values, {graph, program_.inputs[position]}).id()});
  }
}

Vars QueryBuilder::copy(const ValueIds& ids) {
  return variablesOf(*program_.graph, copier_.copy(ids));
}

SDVariable QueryBuilder::addInput(const TensorType& type, ValueId source) {
  sources_.push_back(source);
  const ValueId id =
      program_.addInput(type, source == kNoValue ? nullptr : source_.value(source).name);
  if (source != kNoValue) copier_.map(source, id);
  return {*program_.graph, id};
}

Query QueryBuilder::finish(const Vars& outputs) && {
  program_.outputs = idsOf(*program_.graph, outputs);
  // A placeholder that was copied but is not read, such as one with a zero gradient, needs no feed.
  std::vector<bool> isRead(program_.graph->valueCount());
  neededNodes(*program_.graph, program_.roots(), [&](ValueId id) {
    isRead[id] = true;
    return false;
  });
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (!isRead[program_.inputs[i]] && sources_[i] != kNoValue &&
        needsFeed(source_.value(sources_[i]))) {
      sources_[i] = kNoValue;
    }
  }
  Query query{std::make_shared<const Program>(std::move(program_)), std::move(sources_), keyInput_};
  query.weights.resize(query.sources.size());
  for (size_t i = 0; i < query.sources.size(); ++i) {
    const ValueId id = query.sources[i];
    if (id == kNoValue) continue;
    query.positions.emplace(id, i);
    if (isLifted(id) && !fed_.contains(id)) {
      query.weights[i] = source_.weights().lend(id, source_.dataOf(id));
    }
  }
  return query;
}

SDVariable finiteOr(const SDVariable& x, const SDVariable& fallback) {
  return x.sd().where(x, fallback, x.math().isFinite(x));
}

ValueIds runningStatistics(const Graph& graph) {
  ValueIds statistics;
  for (NodeId id = 0; id < graph.nodeCount(); ++id) {
    const Node& node = graph.node(id);
    if (node.op->traits().kind == OpTraits::Kind::Track) {
      statistics.push_back(graph.behindSwitches(node.inputs[1]));
    }
  }
  return statistics;
}

const ValueIds& markedLosses(const Graph& graph) {
  if (!graph.losses.empty()) return graph.losses;
  constexpr size_t kMostCandidates = 5;
  std::string candidates;
  size_t count = 0;
  for (const ValueId id : graph.sinks()) {
    const Value& value = graph.value(id);
    if (!isFloating(value.type.dtype) || ++count > kMostCandidates) continue;
    candidates += (candidates.empty() ? ". Likely candidates: " : ", ") + value.describe();
  }
  throw ValueError("no variable is marked as a loss. Call setLossVariables", candidates);
}

}  // namespace tapeless
