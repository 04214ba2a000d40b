#include "graph/scheduler/staged_program.h"

#include <algorithm>
#include <climits>

#include "graph/dependencies.h"
#include "graph/scheduler/repeated_blocks.h"

namespace tapeless {
namespace {

template <class Visit>
void forEachRead(const Node& node, const Visit& visit) {
  std::ranges::for_each(node.inputs, visit);
  if (node.guard != kNoValue) visit(node.guard);
}

std::optional<size_t> lookUp(const std::unordered_map<ValueId, size_t>& table, ValueId id) {
  const auto found = table.find(id);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

StagedProgram::StagedProgram(Subgraph source, std::vector<bool> isWeight,
                             const std::vector<Feedback>& feedback)
    : source_(std::move(source)), whole_(normalize(*source_)) {
  isWeight.resize(whole_.inputs.size());
  orderNodes(isWeight);
  findAppends(feedback);
  if (!appended_.empty()) groupAppends();
  findPositions();
  findDeliveries();
  cutAfterAttention();
  cutRepeatedBlocks();
  limits_.push_back(order_.size());
  std::ranges::sort(limits_);
}

size_t StagedProgram::bytes() const {
  return source_->bytes() + (whole_.graph == source_->graph ? 0 : whole_.bytes());
}

std::optional<size_t> StagedProgram::inputOf(ValueId id) const { return lookUp(inputs_, id); }
std::optional<size_t> StagedProgram::outputOf(ValueId id) const { return lookUp(outputs_, id); }

size_t StagedProgram::positionOf(ValueId id) const {
  const NodeId node = graph().value(id).node;
  return node == kNoNode ? kNoPosition : positions_[node];
}

void StagedProgram::orderNodes(const std::vector<bool>& isWeight) {
  const Graph& all = graph();
  isWeight_.resize(all.valueCount());
  for (ValueId id = 0; id < all.valueCount(); ++id) {
    isWeight_[id] = all.value(id).kind == VariableType::CONSTANT;
  }
  for (size_t i = 0; i < whole_.inputs.size(); ++i) {
    inputs_[whole_.inputs[i]] = i;
    isWeight_[whole_.inputs[i]] = isWeight[i];
  }
  for (const NodeId id : neededNodes(all, whole_.roots())) {
    const Node& node = all.node(id);
    bool follows = !node.inputs.empty() && node.op->isBuiltIn();
    forEachRead(node, [&](ValueId read) { follows &= isWeight_[read]; });
    follows = follows && !node.op->traits().canFailOn(all.type(node.firstOutput).dtype) &&
              !anyHasUnknownSize(all, node.outputs());
    if (follows) {
      std::fill_n(isWeight_.begin() + node.firstOutput, node.outputCount, true);
    } else {
      order_.push_back(id);
    }
  }
}

bool StagedProgram::alwaysRuns(ValueId id) const {
  const Node* node = graph().producer(id);
  return node != nullptr && !isWeight_[id] && node->guard == kNoValue;
}

void StagedProgram::findAppends(const std::vector<Feedback>& feedback) {
  for (const auto& [input, output] : feedback) {
    const ValueId id = whole_.outputs[output];
    if (!alwaysRuns(id) || graph().type(id).dtype == DataType::UTF8) continue;
    const Node& node = *graph().producer(id);
    if (node.op->traits().work == OpTraits::Work::Concat &&
        node.inputs[0] == whole_.inputs[input]) {
      appended_.insert(id);
      outputs_[id] = output;
    }
  }
}

/// Puts appends that do not depend on each other side by side, such as those of a layer's keys and
/// values, so that no cut separates their readers. A node's *round* is the length of the longest
/// chain of appends before it. One with no such chain waits for the round of its first reader.
void StagedProgram::groupAppends() {
  const Graph& all = graph();
  std::vector<int> rounds(all.nodeCount());
  const auto forEachSource = [&](NodeId id, const auto& visit) {
    forEachRead(all.node(id), [&](ValueId read) {
      if (all.value(read).node != kNoNode) visit(all.value(read).node);
    });
  };
  for (const NodeId id : order_) {
    forEachSource(id, [&](NodeId source) {
      rounds[id] = std::max(rounds[id], rounds[source] + (appends(all.node(source)) ? 1 : 0));
    });
  }
  std::vector<int> firstReads(all.nodeCount(), INT_MAX);
  for (auto id = order_.rbegin(); id != order_.rend(); ++id) {
    if (rounds[*id] == 0 && !appends(all.node(*id)) && firstReads[*id] != INT_MAX) {
      rounds[*id] = firstReads[*id];
    }
    forEachSource(*id, [&](NodeId source) {
      firstReads[source] = std::min(firstReads[source], rounds[*id]);
    });
  }
  std::ranges::stable_sort(order_, {},
                           [&](NodeId id) { return std::pair(rounds[id], appends(all.node(id))); });
}

void StagedProgram::findPositions() {
  const Graph& all = graph();
  positions_.assign(all.nodeCount(), kNoPosition);
  lastReads_.resize(all.valueCount());
  for (size_t position = 0; position < order_.size(); ++position) {
    positions_[order_[position]] = position;
    forEachRead(all.node(order_[position]), [&](ValueId id) { lastReads_[id] = position + 1; });
  }
  isCheck_.resize(all.valueCount());
  for (const ValueId check : whole_.checks) isCheck_[check] = true;
}

/// Finds the outputs that are written as soon as they are computed. The last stage writes the
/// others, and makes the updates.
void StagedProgram::findDeliveries() {
  for (const ValueId id : appended_) limits_.push_back(positionOf(id));
  for (size_t i = 0; i < whole_.outputs.size(); ++i) {
    const ValueId id = whole_.outputs[i];
    if (!alwaysRuns(id) || outputs_.try_emplace(id, i).first->second != i) {
      lastReads_[id] = kNoPosition;
    }
  }
  for (const Program::Update& update : whole_.updates) lastReads_[update.value] = kNoPosition;
  if (whole_.gate != kNoValue) lastReads_[whole_.gate] = kNoPosition;
}

/// Attention sums over the rows of a cache, so what follows it has the same shapes in every run.
void StagedProgram::cutAfterAttention() {
  bool hasAppended = false;
  for (size_t position = 0; position < order_.size(); ++position) {
    const bool attends =
        graph().node(order_[position]).op->traits().work == OpTraits::Work::Attention;
    if (attends && hasAppended) limits_.push_back(position + 1);
    hasAppended = !attends && (hasAppended || isAppendAt(position));
  }
}

/// Cuts only if so many blocks recur that it saves a good part of the planning, and only up to the
/// last that does.
void StagedProgram::cutRepeatedBlocks() {
  constexpr size_t kLeastNodes = 256;
  // A training step keeps each block's values for its gradient, so there is no good place to cut.
  const bool trains = whole_.gate != kNoValue && graph().producer(whole_.gate) != nullptr;
  if (trains || order_.size() < kLeastNodes || !anyHasUnknownSize(graph(), whole_.inputs)) return;
  const std::vector<size_t> ends = findBlockEnds(graph(), order_);
  std::unordered_set<uint64_t> seen;
  size_t saved = 0;
  size_t lastRepeated = 0;
  for (size_t begin = 0; const size_t end : ends) {
    if (!seen.insert(extract(begin, end, false).planId).second) {
      saved += end - begin;
      lastRepeated = end;
    }
    begin = end;
  }
  if (4 * saved < order_.size()) return;
  limits_.insert(limits_.end(), ends.begin(), std::ranges::upper_bound(ends, lastRepeated));
}

bool StagedProgram::isAppendAt(size_t position) const {
  return position < order_.size() && appends(graph().node(order_[position]));
}

size_t StagedProgram::limitFrom(size_t begin) const {
  if (begin == order_.size() || isAppendAt(begin)) return begin;
  return *std::ranges::upper_bound(limits_, begin);
}

void StagedProgram::addRoots(Stage& stage, size_t end) const {
  Program& part = stage.part;
  const auto give = [&](ValueId id, std::optional<size_t> output) {
    part.outputs.push_back(id);
    stage.outputOf.push_back(output);
  };
  for (size_t position = stage.begin; position < end; ++position) {
    for (const ValueId id : graph().node(order_[position]).outputs()) {
      if (isCheck_[id]) part.checks.push_back(id);
      if (!stage.isLast && (lastReads_[id] > end || outputOf(id))) give(id, outputOf(id));
    }
  }
  if (stage.alone != nullptr) {
    forEachRead(*stage.alone, [&](ValueId id) {
      if (graph().producer(id) != nullptr && positionOf(id) == kNoPosition) give(id, {});
    });
  }
  if (!stage.isLast) return;
  for (size_t i = 0; i < whole_.outputs.size(); ++i) {
    const ValueId id = whole_.outputs[i];
    if (outputOf(id) != i || positionOf(id) >= stage.begin) give(id, i);
  }
  part.gate = whole_.gate;
  for (const auto& [input, value] : whole_.updates) {
    part.updates.push_back({part.inputs.size(), value});
    part.inputs.push_back(whole_.inputs[input]);
  }
}

Stage StagedProgram::extract(size_t begin, size_t end, bool endsWithAlone) const {
  Stage stage{.begin = begin,
              .next = endsWithAlone ? end + 1 : end,
              .isLast = end == order_.size(),
              .part = {.graph = whole_.graph}};
  if (endsWithAlone) stage.alone = &graph().node(order_[end]);
  addRoots(stage, end);

  Program& part = stage.part;
  std::unordered_set<ValueId> reads(part.inputs.begin(), part.inputs.end());
  const std::vector<NodeId> nodes = neededNodes(graph(), part.roots(), [&](ValueId id) {
    const bool isRead = inputs_.contains(id) || positionOf(id) < begin;
    if (isRead && reads.insert(id).second) part.inputs.push_back(id);
    return isRead;
  });
  for (const ValueId id : part.inputs) stage.inputOf.push_back(inputOf(id));
  if (stage.alone != nullptr) forEachRead(*stage.alone, [&](ValueId id) { reads.insert(id); });
  for (const ValueId id : reads) {
    if (graph().producer(id) != nullptr && lastReads_[id] <= stage.next) {
      stage.lastReads.push_back(id);
    }
  }

  stage.planId = uniqueId();
  if (stage.isLast) return stage;
  stage.planId =
      planIds_.try_emplace(structureOf(part, nodes, isWeight_), stage.planId).first->second;
  auto calls = std::make_shared<Stage::Calls>();
  for (const NodeId id : nodes) calls->push_back(graph().node(id).call);
  stage.calls = std::move(calls);
  return stage;
}

/// Looks at ever longer runs of nodes, so that the work follows the length of the stage that it
/// finds, and not that of the rest of the program.
std::shared_ptr<const Stage> StagedProgram::probe(size_t begin, const Lookup& known) const {
  const size_t limit = limitFrom(begin);
  for (size_t length = 16;; length *= 4) {
    const size_t end = std::min(limit, begin + length);
    Stage stage = extract(begin, end, end == limit && isAppendAt(end));
    std::vector<KnownInput> inputs;
    for (const ValueId id : stage.part.inputs) inputs.push_back(known(id));
    if (const std::optional<NodeId> open = specialize(stage.part, inputs).firstOpenNode) {
      if (positions_[*open] == kNoPosition) {
        throw ShapeError("a size inside '", graph().node(*open).op->name(), "' depends on data");
      }
      return remember(extract(begin, positions_[*open], true));
    }
    if (end == limit) return remember(std::move(stage));
  }
}

std::shared_ptr<const Stage> StagedProgram::remember(Stage stage) const {
  const auto shared = std::make_shared<const Stage>(std::move(stage));
  return stages_[shared->begin] = shared;
}

std::shared_ptr<const Stage> StagedProgram::stageAt(size_t begin, const Lookup& known) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = stages_.find(begin); found != stages_.end()) return found->second;
  // After one size that depends on data, more are likely.
  if (begin > 0 && !isAppendAt(begin - 1) && !std::ranges::binary_search(limits_, begin)) {
    return probe(begin, known);
  }
  const size_t limit = limitFrom(begin);
  return remember(extract(begin, limit, isAppendAt(limit)));
}

std::shared_ptr<const Stage> StagedProgram::cutShort(const Stage& stage,
                                                     const Lookup& known) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Stage> shorter = probe(stage.begin, known);
  if (shorter->next < stage.next || (shorter->alone != nullptr && stage.alone == nullptr)) {
    return shorter;
  }
  throw ShapeError("the sizes of a result do not follow from the inputs");
}

}  // namespace tapeless
