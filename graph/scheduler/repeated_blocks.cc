#include "graph/scheduler/repeated_blocks.h"

#include <algorithm>
#include <unordered_map>

#include <absl/strings/str_cat.h>

#include "graph/op_text.h"

namespace tapeless {

std::vector<size_t> findBlockEnds(const Graph& graph, std::span<const NodeId> order) {
  constexpr size_t kLeastBlockNodes = 16;  // Each stage costs a little on every run.
  std::vector<size_t> lastReaders(graph.valueCount());
  std::vector<size_t> costlyBefore(order.size() + 1);
  for (size_t position = 0; position < order.size(); ++position) {
    const Node& node = graph.node(order[position]);
    for (const ValueId input : node.inputs) lastReaders[input] = position;
    costlyBefore[position + 1] = costlyBefore[position] + (node.op->traits().isCostly ? 1 : 0);
  }

  const auto isOpenInput = [&](ValueId id) {
    return graph.producer(id) == nullptr && graph.type(id).shape.hasUnknownDimension();
  };
  std::vector<size_t> ends;
  std::vector<int> dying(order.size());
  int alive = 0;
  for (size_t position = 0; position < order.size(); ++position) {
    const auto endAt = [&](size_t end) {
      if (end >= (ends.empty() ? 1 : ends.back() + kLeastBlockNodes)) ends.push_back(end);
    };
    if (std::ranges::any_of(graph.node(order[position]).inputs, isOpenInput)) endAt(position);
    alive -= dying[position];
    bool isStored = false;
    for (const ValueId id : graph.node(order[position]).outputs()) {
      const size_t last = lastReaders[id];
      if (!isFloating(graph.type(id).dtype) || last <= position ||
          last - position > order.size() / 4) {
        continue;
      }
      ++alive;
      ++dying[last];
      isStored = costlyBefore[last] > costlyBefore[position + 1];
    }
    if (alive == 1 && isStored) endAt(position + 1);
  }
  return ends;
}

std::string structureOf(const Program& part, std::span<const NodeId> nodes,
                        const std::vector<bool>& isWeight) {
  const Graph& graph = *part.graph;
  std::string text;
  std::unordered_map<ValueId, size_t> numbers = {{kNoValue, 0}};
  const auto number = [&](ValueId id) { numbers.emplace(id, numbers.size()); };
  const auto write = [&](ValueId id) {
    if (const auto known = numbers.find(id); known != numbers.end()) {
      absl::StrAppend(&text, " ", known->second);
    } else {
      absl::StrAppend(&text, " =", contentOf(graph.value(id).array, id));
    }
  };
  for (const ValueId id : part.inputs) {
    number(id);
    text += isWeight[id] && graph.producer(id) == nullptr ? toString(graph.type(id))
                                                          : message(graph.type(id).dtype, " ");
  }
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    // A user's op may hold data that its attributes do not show.
    absl::StrAppend(&text, "\n", node.op->isBuiltIn() ? textOf(*node.op) : absl::StrCat("#", id));
    for (const ValueId input : node.inputs) write(input);
    write(node.guard);
    for (const ValueId output : node.outputs()) number(output);
  }
  for (const ValueIds* roots : {&part.outputs, &part.checks}) {
    text += '\n';
    for (const ValueId id : *roots) write(id);
  }
  return text;
}

}  // namespace tapeless
