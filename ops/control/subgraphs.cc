#include "ops/control/subgraphs.h"

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "graph/dependencies.h"
#include "graph/graph_copier.h"
#include "ops/random/keys.h"
#include "tapeless/ops/primitive.h"

namespace tapeless {
namespace {

bool isRandomKey(const Node& node) { return node.op->traits().kind == OpTraits::Kind::RandomKey; }

}  // namespace

/// Decides which values go inside, and copies them there.
class SubgraphTracer::Extraction {
 public:
  Extraction(const SubgraphTracer& tracer, const ValueIds& roots, bool hoist)
      : tracer_(tracer), graph_(tracer.graph_) {
    const std::unordered_set<ValueId> staying = valuesThatMustStay(roots, hoist);
    ValueLiveness& alive = ValueLiveness::keptBy(tracer.graph_);
    const Liveness::Id resultsAlive = alive.both(alive.ofAll(roots), alive.ofPremises(graph_));
    std::unordered_set<ValueId> listed;
    neededNodes(graph_, roots, [&](ValueId id) {
      // A dead input would kill the whole node, so a value that may be dead while the results
      // are alive is computed again inside.
      const bool isInside = staying.contains(id) || !alive.follows(id, resultsAlive);
      const bool isCaptured = !isInside && !graph_.value(id).isLiteral();
      const bool isVariedKey =
          isInside && graph_.producer(id) != nullptr && isRandomKey(*graph_.producer(id));
      if (isVariedKey) variedKeys_.insert(id);
      if ((isCaptured || isVariedKey) && listed.insert(id).second) captured_.push_back(id);
      return isCaptured;
    });
  }

  const ValueIds& captured() const { return captured_; }

  Subgraph copyOut(const ValueIds& results, bool withWatchers) const {
    Program program;
    Graph& inner = *program.graph;
    const CallScope call(inner, graph_.currentCall);
    GraphCopier copier(graph_, inner);
    if (withWatchers) copier.keepWatchers(ownWatchers());
    for (const ValueIds* ids : {&tracer_.parameters_, &captured_}) {
      for (const ValueId id : *ids) {
        ValueId input = program.addInput(graph_.type(id), graph_.value(id).name);
        if (ids == &captured_ && variedKeys_.contains(id)) {
          input = branchKey({inner, input}, {inner, copier.copy(tracer_.randomIndex_.id())}).id();
        }
        copier.map(id, input);
      }
    }
    program.outputs = copier.copy(results);
    return std::make_shared<const Program>(std::move(program));
  }

 private:
  std::span<const ValueId> ownWatchers() const {
    return {std::ranges::lower_bound(graph_.watchers(), tracer_.firstValue_),
            graph_.watchers().end()};
  }

  /// The parameters, and the traced values that cannot be computed before the subgraph runs.
  std::unordered_set<ValueId> valuesThatMustStay(const ValueIds& roots, bool hoist) const {
    std::unordered_set<ValueId> staying(tracer_.parameters_.begin(), tracer_.parameters_.end());
    const auto isOuter = [&](ValueId id) { return id < tracer_.firstValue_; };
    for (const ValueId id : ownWatchers()) {
      const ValueId watched = graph_.producer(id)->inputs[0];
      if (tracer_.isOwn(watched) && graph_.producer(watched) != nullptr) staying.insert(watched);
    }
    for (const NodeId id : neededNodes(graph_, roots, isOuter)) {
      const Node& node = graph_.node(id);
      if (node.op->traits().kind == OpTraits::Kind::Track &&
          graph_.value(graph_.behindSwitches(node.inputs[1])).kind != VariableType::CONSTANT) {
        throw ValueError(
            "the running statistics of a batchNormLayer cannot be kept inside a body. Use "
            "layerNorm, or batchNorm with statistics that you give it, or freeze the layer");
      }
      if (node.op->traits().canFailOn(graph_.type(node.firstOutput).dtype) ||
          (isRandomKey(node) && !tracer_.randomIndex_.isNull()) ||
          (!hoist && !node.inputs.empty()) ||
          std::ranges::any_of(node.inputs, [&](ValueId v) { return staying.contains(v); })) {
        for (const ValueId output : node.outputs()) staying.insert(output);
      }
    }
    return staying;
  }

  const SubgraphTracer& tracer_;
  const Graph& graph_;
  std::unordered_set<ValueId> variedKeys_;  ///< Captured, and then mixed with the random index.
  ValueIds captured_;
};

SubgraphTracer::SubgraphTracer(Graph& graph)
    : graph_(graph),
      firstValue_(graph.valueCount()),
      outerInterceptor_(graph.exchangeInterceptor({})) {}

void SubgraphTracer::leave() {
  if (endValue_ != kNoValue) return;
  endValue_ = graph_.valueCount();
  graph_.exchangeInterceptor(std::move(outerInterceptor_));
}

SubgraphTracer::~SubgraphTracer() {
  leave();
  for (ValueId id = firstValue_; id < endValue_; ++id) {
    if (isOwn(id)) graph_.retire(id);
  }
}

bool SubgraphTracer::isOwn(ValueId id) const {
  return id >= firstValue_ && (graph_.producer(id) != nullptr || !graph_.isNamed(id));
}

SDVariable SubgraphTracer::addParameter(const TensorType& type, const SDVariable& like) {
  Value parameter = Value::placeholder(type);
  if (!like.isNull()) {
    parameter.name = graph_.value(like.id()).name;
    premises_.emplace_back(graph_, like.id());
  }
  return {graph_, parameters_.emplace_back(graph_.addLeaf(std::move(parameter)))};
}

SubgraphTracer::Traced SubgraphTracer::finish(const std::vector<Vars>& results, bool hoist) {
  leave();
  for (const auto& [marked, role] :
       {std::pair(&graph_.losses, "a loss"), std::pair(&graph_.outputs, "an output")}) {
    const auto inside = std::ranges::find_if(*marked, [&](ValueId id) { return isOwn(id); });
    if (inside == marked->end()) continue;
    throw ValueError(graph_.value(*inside).describe(), " is marked as ", role,
                     " inside a body, and does not exist outside it. Return it from the body, and "
                     "mark what comes out");
  }
  ValueIds roots;
  for (const Vars& list : results) {
    std::ranges::copy(idsOf(graph_, list), std::back_inserter(roots));
  }
  const Extraction extraction(*this, roots, hoist);
  Traced traced;
  for (const Vars& list : results) {
    traced.subgraphs.push_back(extraction.copyOut(idsOf(graph_, list), traced.subgraphs.empty()));
  }

  // What stays outside is added anew, so that it lies in the branch, if any, that this is part of.
  GraphCopier outside(graph_, graph_, [&](ValueId id) { return isOwn(id) ? kNoValue : id; });
  traced.captures = variablesOf(graph_, outside.copy(extraction.captured()));
  return traced;
}

Vars inlineSubgraph(Graph& graph, const Program& subgraph, const Vars& arguments) {
  GraphCopier copier(*subgraph.graph, graph);
  for (size_t i = 0; i < arguments.size(); ++i) copier.map(subgraph.inputs[i], arguments[i].id());
  return variablesOf(graph, copier.copy(subgraph.outputs));
}

}  // namespace tapeless
