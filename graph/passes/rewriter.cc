#include "graph/passes/rewriter.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <unordered_map>

#include <absl/cleanup/cleanup.h>
#include <absl/hash/hash.h>

#include "graph/interpreter/interpreter.h"
#include "graph/interpreter/lowering.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

bool isConcrete(const TensorType& type) { return !type.shape.hasUnknownDimension(); }

/// A user's op may hold data that its attributes do not show.
bool doSame(const Op& a, const Op& b) {
  return &a == &b || (a.isBuiltIn() && b.isBuiltIn() && a.name() == b.name() &&
                      a.attributes() == b.attributes());
}

}  // namespace

struct Rewriter::Tables {
  /// By the hash of their op's name, their inputs and their guard.
  std::unordered_multimap<size_t, NodeId> nodes;
  /// Has the bytes, since 0 and -0 are equal but not the same.
  using Constant = std::tuple<DataType, std::vector<int64_t>, std::string>;
  /// Abseil's own tables crash when they are destroyed after a failed allocation.
  std::unordered_map<Constant, ValueId, absl::Hash<Constant>> constants;
};

Rewriter::Rewriter(Graph& graph, LoopRule loopRule)
    : graph_(graph), loopRule_(loopRule), tables_(std::make_unique<Tables>()) {
  graph_.exchangeInterceptor(
      [this](const OpPtr& op, ValueIds in) { return add(op, std::move(in)); });
}

Rewriter::~Rewriter() { graph_.exchangeInterceptor({}); }

ValueId Rewriter::firstEqualConstant(ValueId id) {
  constexpr size_t kLargestCompared = 256;
  const Value& value = graph_.value(id);
  if (value.kind != VariableType::CONSTANT || value.type.dtype == DataType::UTF8 ||
      value.array.size() == 0 || value.array.byteSize() > kLargestCompared) {
    return id;
  }
  std::string bytes(static_cast<const char*>(value.array.rawData()), value.array.byteSize());
  return tables_->constants
      .try_emplace({value.type.dtype, value.type.shape.dims(), std::move(bytes)}, id)
      .first->second;
}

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
  for (ValueId& id : inputs) id = firstEqualConstant(id);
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

  const size_t hash = absl::HashOf(op->name(), inputs, guard);
  // A node that always runs serves under any guard.
  for (const ValueId under : {guard, kNoValue}) {
    auto [alike, end] =
        tables_->nodes.equal_range(under == guard ? hash : absl::HashOf(op->name(), inputs, under));
    for (; alike != end; ++alike) {
      const Node& other = graph_.node(alike->second);
      if (other.inputs == inputs && other.guard == under && doSame(*op, *other.op)) {
        return other.outputs();
      }
    }
    if (under == kNoValue) break;
  }
  ValueIds added = graph_.appendNode(op, std::move(inputs), std::move(outputs), guard);
  tables_->nodes.emplace(hash, graph_.nodeCount() - 1);
  return added;
}

}  // namespace tapeless
