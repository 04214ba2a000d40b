// Simpler carries for a scan.

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/control/loop.h"
#include "graph/graph_copier.h"
#include "graph/passes/passes.h"
#include "ops/elementwise/components.h"
#include "ops/shape/size_lists.h"

namespace tapeless {
namespace {

/// For each input or output, into how many parts it is cut along its last axis. 1 leaves it whole.
using PartCounts = std::vector<int64_t>;

int64_t partCountOf(const SDVariable& x) {
  return std::max<int64_t>(std::ssize(componentsOf(x)), 1);
}

Vars cutIntoParts(const Vars& wholes, const PartCounts& counts) {
  Vars parts;
  for (size_t i = 0; i < counts.size(); ++i) {
    for (int64_t k = 0; k < counts[i]; ++k) {
      parts.push_back(counts[i] == 1 ? wholes[i] : sliceAxis(wholes[i], -1, k, 1));
    }
  }
  return parts;
}

Vars joinedFromParts(const Vars& parts, const PartCounts& counts) {
  Vars wholes;
  auto next = parts.begin();
  for (const int64_t count : counts) {
    wholes.push_back(count == 1 ? *next : next->sd().concat(-1, Vars(next, next + count)));
    next += count;
  }
  return wholes;
}

/// `body` for inputs in parts. Its outputs are in parts too, if there are counts for them.
Program bodyInParts(const Program& body, const PartCounts& inputs, const PartCounts& outputs) {
  Program result;
  std::vector<KnownInput> known;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& whole = body.graph->value(body.inputs[i]);
    std::vector<int64_t> sizes = whole.type.shape.dims();
    if (inputs[i] > 1) sizes.back() = 1;
    for (int64_t k = 0; k < inputs[i]; ++k) {
      result.addInput({whole.type.dtype, sizes}, whole.name);
      known.push_back({Shape(sizes)});
    }
  }
  Graph& graph = *result.graph;
  const Vars wholes = joinedFromParts(variablesOf(graph, result.inputs), inputs);
  GraphCopier copier(*body.graph, graph);
  for (size_t i = 0; i < inputs.size(); ++i) copier.map(body.inputs[i], wholes[i].id());
  result.outputs =
      idsOf(graph, cutIntoParts(variablesOf(graph, copier.copy(body.outputs)), outputs));
  return specialize(result, known).program;
}

/// One without checks, branches or loops, all of whose sizes are known.
bool isStraight(const Program& body) {
  const Graph& graph = *body.graph;
  for (NodeId id = 0; id < graph.nodeCount(); ++id) {
    if (graph.node(id).guard != kNoValue) return false;
  }
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    if (graph.type(id).shape.hasUnknownDimension()) return false;
  }
  return body.checks.empty() && graph.nesting() == 0;
}

/// A state of a few numbers is often stacked at the end of each iteration, and taken apart at the
/// start of the next. With a carry for each component, the body is element-wise.
std::optional<ValueIds> withComponentsApart(const Loop& loop, const Loop::Site& site) {
  const Program& body = *loop.body;
  const int64_t carries = loop.carries;
  const int64_t slices = loop.slices;
  if (!isStraight(body)) return std::nullopt;
  const Vars given = variablesOf(site.graph, site.inputs.subspan(1));
  PartCounts inputs(given.size(), 1);
  for (int64_t i = 0; i < carries; ++i) inputs[i] = partCountOf({*body.graph, body.outputs[i]});
  for (int64_t i = carries; i < carries + slices; ++i) {
    if (given[i].getShape().rank() > 2) inputs[i] = partCountOf(given[i]);
  }
  if (std::ranges::max(inputs) == 1) return std::nullopt;

  // Which of the stacked values come in parts shows only once the inputs do.
  const Program trial = bodyInParts(body, inputs, PartCounts(body.outputs.size(), 1));
  PartCounts outputs(inputs.begin(), inputs.begin() + carries);
  for (const ValueId id : std::span(trial.outputs).subspan(carries)) {
    outputs.push_back(partCountOf({*trial.graph, id}));
  }
  Loop apart = loop;
  apart.body = std::make_shared<const Program>(bodyInParts(body, inputs, outputs));
  apart.carries = std::reduce(inputs.begin(), inputs.begin() + carries);
  apart.slices = std::reduce(inputs.begin() + carries, inputs.begin() + carries + slices);
  Vars parts = cutIntoParts(given, inputs);
  parts.insert(parts.begin(), {site.graph, site.inputs[0]});
  outputs.push_back(1);  // The count of iterations.
  return idsOf(site.graph, joinedFromParts(addNodeOutputs(std::move(apart), parts), outputs));
}

/// A carry that the body hands on as it is becomes an invariant. The transpose of a loop that only
/// sums has such carries alone, and without them its iterations can be done at once.
std::optional<ValueIds> withoutIdleCarries(const Loop& loop, const Loop::Site& site) {
  const Program& body = *loop.body;
  const auto isIdle = [&](size_t i) {
    return std::cmp_less(i, loop.carries) && body.outputs[i] == body.inputs[i];
  };
  Program lean{.graph = body.graph, .checks = body.checks};
  ValueIds given = {site.inputs[0]};
  for (const bool takesIdle : {false, true}) {
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      if (isIdle(i) != takesIdle) continue;
      lean.inputs.push_back(body.inputs[i]);
      given.push_back(site.inputs[i + 1]);
    }
  }
  for (size_t i = 0; i < body.outputs.size(); ++i) {
    if (!isIdle(i)) lean.outputs.push_back(body.outputs[i]);
  }
  const int64_t idle = std::ssize(body.outputs) - std::ssize(lean.outputs);
  if (idle == 0) return std::nullopt;

  Loop rest = loop;
  rest.carries -= idle;
  rest.body = std::make_shared<const Program>(std::move(lean));
  ValueIds results = site.graph.addNode(makeOp(std::move(rest)), given);
  for (int64_t i = 0; i < loop.carries; ++i) {
    if (isIdle(i)) results.insert(results.begin() + i, site.inputs[i + 1]);
  }
  return results;
}

}  // namespace

Loop::Replacement Loop::simplify(const Site& site) const {
  if (isWhile || !extras.empty() || carries == 0) return {};
  std::optional<ValueIds> results = withoutIdleCarries(*this, site);
  return {results ? std::move(results) : withComponentsApart(*this, site)};
}

}  // namespace tapeless
