#include "graph/passes/rewriter.h"

#include <algorithm>

#include <absl/cleanup/cleanup.h>

#include "graph/interpreter/interpreter.h"
#include "graph/interpreter/lowering.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

bool isConcrete(const TensorType& type) { return !type.shape.hasUnknownDimension(); }

}  // namespace

Rewriter::Rewriter(Graph& graph, LoopRule loopRule)
    : graph_(graph), loopRule_(loopRule), nodes_(graph) {
  graph_.exchangeInterceptor(
      [this](const OpPtr& op, ValueIds in) { return add(op, std::move(in)); });
}

Rewriter::~Rewriter() { graph_.exchangeInterceptor({}); }

std::optional<ValueIds> Rewriter::fold(const OpPtr& op, const ValueIds& inputs,
                                       const std::vector<TensorType>& outputs) {
  const auto addConstant = [&](NDArray array) {
    return graph_.addLeaf(Value::constant(std::move(array)));
  };
  if (outputs.size() == 1 && outputs[0].dtype == DataType::INT64 && isConcrete(outputs[0])) {
    const std::optional<KnownInts> known = op->knownInts(graph_.inferContext(inputs));
    if (known && std::ranges::count(*known, std::optional<int64_t>()) == 0) {
      std::vector<int64_t> values;
      for (const std::optional<int64_t>& element : *known) values.push_back(element.value_or(0));
      return ValueIds{addConstant(NDArray::fromFlat(outputs[0].shape, values))};
    }
  }

  // A result that is larger than its inputs is cheaper to make on each run than to keep and read.
  int64_t allowance = 16;
  std::vector<Value> constants;
  for (const ValueId id : inputs) {
    if (graph_.value(id).kind != VariableType::CONSTANT) return std::nullopt;
  }
  for (const ValueId id : inputs) {
    allowance += constants.emplace_back(graph_.value(id)).array.size();
  }
  const auto isTooLarge = [&](const TensorType& type) { return type.shape.size() > allowance; };
  if (op->traits().isUnbounded || std::ranges::any_of(outputs, isTooLarge)) return std::nullopt;
  ValueIds folded;
  for (NDArray& array : evaluateOp(op, constants, {})) {
    folded.push_back(addConstant(std::move(array)));
  }
  return folded;
}

std::optional<ValueIds> Rewriter::applyLoopRule(const Op& op, const Loop::Site& site) {
  const Loop* loop = loopRule_ == nullptr ? nullptr : opAs<Loop>(op);
  if (loop == nullptr) return std::nullopt;
  const LoopRule rule = std::exchange(loopRule_, nullptr);
  const absl::Cleanup restore = [&] { loopRule_ = rule; };
  return rule(*loop, site);
}

ValueIds Rewriter::add(const OpPtr& op, ValueIds inputs) {
  nodes_.shareConstants(inputs);
  const InferContext context = graph_.inferContext(inputs);
  std::vector<TensorType> outputs = op->infer(context);
  if (context.knowsAllShapes()) {
    if (auto folded = fold(op, inputs, outputs)) return *std::move(folded);
    if (std::ranges::all_of(outputs, isConcrete)) {
      if (auto results = applyLoopRule(*op, {graph_, inputs, outputs})) return *std::move(results);
      if (auto simpler = op->simplify(graph_, inputs, outputs)) return *std::move(simpler);
      if (auto parts = lower(graph_, op, inputs, outputs)) return *std::move(parts);
    }
  }

  return nodes_.add(op, std::move(inputs), std::move(outputs), guard);
}

}  // namespace tapeless
