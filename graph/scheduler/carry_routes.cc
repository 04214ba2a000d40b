#include "graph/scheduler/carry_routes.h"

#include <algorithm>
#include <unordered_map>

#include "graph/dependencies.h"

namespace tapeless {
namespace {

/// Whether it writes all of its result anyway, and so gains nothing by doing that in place.
bool isWrittenWhole(const Graph& graph, ValueId id) {
  const Node* node = graph.producer(behindReshapes(graph, id));
  if (node == nullptr) return false;
  const OpTraits traits = node->op->traits();
  return traits.kind == OpTraits::Kind::Elementwise || traits.work == OpTraits::Work::Product ||
         traits.work == OpTraits::Work::Convolution || traits.work == OpTraits::Work::Concat;
}

}  // namespace

std::vector<CarryRoute> routeCarries(const Program& body, size_t carries) {
  using Kind = CarryRoute::Kind;
  std::unordered_map<ValueId, size_t> carryOf;
  std::unordered_map<ValueId, size_t> stackOf;
  for (size_t i = 0; i < carries; ++i) carryOf[body.inputs[i]] = i;
  for (size_t i = carries; i < body.outputs.size(); ++i) stackOf[body.outputs[i]] = i - carries;

  std::vector<CarryRoute> routes(carries);
  for (size_t i = 0; i < carries; ++i) {
    const auto source = carryOf.find(body.outputs[i]);
    if (source != carryOf.end()) routes[i] = {Kind::TakesOver, source->second};
  }
  // For how many further iterations each value that is written lives on in other carries.
  std::vector<size_t> lifetimes(carries);
  for (size_t i = 0; i < carries; ++i) {
    size_t source = i;
    size_t hops = 0;
    for (; routes[source].kind == Kind::TakesOver && hops < carries; ++hops) {
      source = routes[source].other;
    }
    lifetimes[source] = std::max(lifetimes[source], hops);
  }

  const Graph& graph = *body.graph;
  const std::vector<int32_t> readers =
      countReaders(graph, neededNodes(graph, body.roots()), body.roots());
  // Such a carry, as a sum, is surely updated in place, and then takes half the cache.
  const auto onlyFeeds = [&](ValueId before, ValueId after) {
    const Node& node = *graph.producer(after);
    return readers[before] == 1 && node.op->traits().kind == OpTraits::Kind::Elementwise &&
           std::ranges::count(node.inputs, before) == 1;
  };
  for (size_t i = 0; i < carries; ++i) {
    const ValueId before = body.inputs[i];
    const ValueId after = body.outputs[i];
    if (routes[i].kind == Kind::TakesOver) continue;
    if (stackOf.contains(before)) {
      routes[i] = {Kind::NextSlot, stackOf.at(before)};
    } else if (stackOf.contains(after)) {
      routes[i] = {Kind::ThisSlot, stackOf.at(after)};
    } else if (lifetimes[i] > 0 || (isWrittenWhole(graph, after) && !onlyFeeds(before, after))) {
      routes[i] = {Kind::Ring, 2 + lifetimes[i]};
    }
  }
  return routes;
}

}  // namespace tapeless
