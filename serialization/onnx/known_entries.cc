#include "serialization/onnx/known_entries.h"

#include <algorithm>

#include "graph/interpreter/interpreter.h"
#include "serialization/onnx/node.h"

namespace tapeless::onnx {
namespace {

/// It stands for an element that is not known. One that really has this value is then read on the
/// run, which is right too.
constexpr int64_t kUnknownEntry = INT64_MIN + 1;

bool onlyMovesFirstInput(const Graph& graph, const Node& node) {
  using enum OpTraits::Kind;
  const OpTraits::Kind kind = node.op->traits().kind;
  const bool moves = kind == Reshape || kind == Permute || kind == Cast ||
                     node.op->name() == "slice" || node.op->name() == "permute_by";
  return moves && graph.type(node.inputs[0]).dtype == DataType::INT64;
}

/// None unless `x` is small and its shape is known.
std::optional<NDArray> partlyKnown(V x, int stepsLeft) {
  constexpr int64_t kLargest = 256;
  Graph& graph = x.graph();
  if (x.getShape().hasUnknownDimension() || x.getShape().size() > kLargest) return std::nullopt;
  const Node* node = graph.producer(x.id());
  if (node != nullptr && stepsLeft > 0 && onlyMovesFirstInput(graph, *node)) {
    std::vector<Value> inputs;
    for (const SDVariable& input : variablesOf(graph, node->inputs)) {
      const std::optional<NDArray> known =
          inputs.empty() ? partlyKnown(input, stepsLeft - 1) : knownValue(input);
      if (!known) break;
      inputs.push_back(Value::constant(*known));
    }
    if (inputs.size() == node->inputs.size()) {
      return evaluateOp(node->op, inputs, {})[0].contiguous();
    }
  }
  const NDArray entries = NDArray::full(x.getShape(), DataType::INT64, kUnknownEntry);
  const KnownInts known = graph.inferContext({{x.id()}}).knownInts(0).value_or(KnownInts());
  std::ranges::transform(known, entries.data<int64_t>().begin(), [](std::optional<int64_t> entry) {
    return entry.value_or(kUnknownEntry);
  });
  return entries;
}

}  // namespace

Vars entriesOf(V list, int64_t count) {
  constexpr int kMostSteps = 16;
  checkShape(list, {count});
  const std::optional<NDArray> known =
      list.dataType() == DataType::INT64 ? partlyKnown(list, kMostSteps) : std::nullopt;
  Vars entries;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t entry = known ? known->data<const int64_t>()[i] : kUnknownEntry;
    entries.push_back(entry == kUnknownEntry ? entryOf(list, i) : list.sd().constant(entry));
  }
  return entries;
}

}  // namespace tapeless::onnx
