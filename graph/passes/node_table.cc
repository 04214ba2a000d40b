#include "graph/passes/node_table.h"

#include <string>
#include <tuple>
#include <unordered_map>

#include <absl/hash/hash.h>

namespace tapeless {
namespace {

/// A user's op may hold data that its attributes do not show.
bool doSame(const Op& a, const Op& b) {
  return &a == &b || (a.isBuiltIn() && b.isBuiltIn() && a.name() == b.name() &&
                      a.attributes() == b.attributes());
}

}  // namespace

struct NodeTable::Tables {
  /// By the hash of their op's name, their inputs and their guard.
  std::unordered_multimap<size_t, NodeId> nodes;
  /// Has the bytes, since 0 and -0 are equal but not the same.
  using Constant = std::tuple<DataType, std::vector<int64_t>, std::string>;
  /// Abseil's own tables crash when they are destroyed after a failed allocation.
  std::unordered_map<Constant, ValueId, absl::Hash<Constant>> constants;
};

NodeTable::NodeTable(Graph& graph) : graph_(graph), tables_(std::make_unique<Tables>()) {}

NodeTable::~NodeTable() = default;

ValueId NodeTable::firstEqualConstant(ValueId id) {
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

void NodeTable::shareConstants(ValueIds& ids) {
  for (ValueId& id : ids) id = firstEqualConstant(id);
}

ValueIds NodeTable::add(const OpPtr& op, ValueIds inputs, std::vector<TensorType> outputs,
                        ValueId guard) {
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
