#include "ops/queries/retype.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <variant>

#include "graph/dependencies.h"
#include "graph/program.h"
#include "ops/complex/parts.h"
#include "tapeless/ops/primitive.h"

namespace tapeless {
namespace {

/// New dtypes, by the old ones.
using TypeChanges = std::map<DataType, DataType>;

/// The sets of floating and complex values that must keep one precision.
class TypeGroups {
 public:
  explicit TypeGroups(const Graph& graph) : parents_(graph.valueCount()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (NodeId id = 0; id < graph.nodeCount(); ++id) {
      const Node& node = graph.node(id);
      if (graph.value(node.firstOutput).retired) continue;
      std::map<DataType, ValueId> firsts;
      for (const ValueIds& list : {node.inputs, node.outputs()}) {
        for (const ValueId value : list) {
          const DataType dtype = graph.type(value).dtype;
          if (kFloatingOrComplex.contains(dtype)) {
            parents_[of(value)] = of(firsts.emplace(realType(dtype), value).first->second);
          }
        }
      }
    }
  }

  ValueId of(ValueId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

 private:
  ValueIds parents_;
};

/// A builder's own numbers may be bounds near the ends of DOUBLE. They stay finite and not 0.
NDArray convertedData(const Value& leaf, DataType dtype) {
  const bool isBound = !leaf.name && leaf.array.size() == 1 && dtype == DataType::FLOAT;
  const double number = isBound ? leaf.array.item() : 0;
  if (number == 0 || !std::isfinite(number)) return leaf.array.castTo(dtype);
  using Limits = std::numeric_limits<float>;
  const double size = std::clamp<double>(std::abs(number), Limits::min(), Limits::max());
  return NDArray::full(leaf.type.shape, dtype, std::copysign(size, number));
}

DataType inPrecision(DataType dtype, DataType real) {
  return isComplex(dtype) ? complexType(real) : real;
}

Twin twinOf(const Graph& graph, const std::vector<DataType>& dtypes);

Subgraph convertedSubgraph(const Program& program, const TypeChanges& changes) {
  std::vector<DataType> dtypes;
  for (ValueId id = 0; id < program.graph->valueCount(); ++id) {
    const DataType dtype = program.graph->type(id).dtype;
    const auto change = changes.find(realType(dtype));
    dtypes.push_back(change == changes.end() ? dtype : inPrecision(dtype, change->second));
  }
  const Twin twin = twinOf(*program.graph, dtypes);
  return std::make_shared<const Program>(Program{twin.graph, twin.counterpartsOf(program.inputs),
                                                 twin.counterpartsOf(program.outputs)});
}

/// With the dtypes that it names, and those in its subgraphs, changed.
OpPtr convertedOp(const OpPtr& op, const TypeChanges& changes) {
  Attributes attributes = op->attributes();
  for (Attribute& attribute : attributes) {
    if (auto* subgraph = std::get_if<Subgraph>(&attribute.value)) {
      *subgraph = convertedSubgraph(**subgraph, changes);
    }
    if (auto* text = std::get_if<std::string>(&attribute.value)) {
      const auto isNamed = [&](const auto& change) { return *text == toString(change.first); };
      const auto change = std::ranges::find_if(changes, isNamed);
      if (change != changes.end()) *text = toString(change->second);
    }
  }
  return attributes == op->attributes() ? op : opRegistry().make(op->name(), attributes);
}

void addConvertedNode(const Graph& graph, const Node& node, const std::vector<DataType>& dtypes,
                      Twin& twin) {
  TypeChanges changes;
  for (const ValueIds& list : {node.inputs, node.outputs()}) {
    for (const ValueId id : list) {
      if (dtypes[id] != graph.type(id).dtype) {
        changes[realType(graph.type(id).dtype)] = realType(dtypes[id]);
      }
    }
  }
  std::vector<TensorType> types;
  for (const ValueId id : node.outputs()) types.push_back({dtypes[id], graph.type(id).shape});
  const OpPtr op = changes.empty() ? node.op : convertedOp(node.op, changes);
  const ValueIds inputs = twin.counterpartsOf(node.inputs);
  if (!changes.empty() && !std::ranges::equal(op->infer(twin.graph->inferContext(inputs)), types,
                                              {}, &TensorType::dtype, &TensorType::dtype)) {
    throw TypeError("the op '", op->name(), "' cannot give its results in the new dtype");
  }
  const CallScope call(*twin.graph, node.call);
  for (ValueId id = node.firstOutput;
       const ValueId added : twin.graph->appendNode(op, inputs, types)) {
    twin.graph->setLabel(added, graph.value(id).name);
    twin.counterparts[id++] = added;
  }
}

Twin twinOf(const Graph& graph, const std::vector<DataType>& dtypes) {
  Twin twin{.counterparts = ValueIds(graph.valueCount(), kNoValue)};
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    if (graph.value(id).retired || graph.producer(id) != nullptr) continue;
    Value leaf = graph.value(id);
    leaf.array = graph.dataOf(id);
    if (leaf.type.dtype != dtypes[id] && leaf.kind != VariableType::PLACEHOLDER) {
      leaf.array = convertedData(leaf, dtypes[id]);
    }
    leaf.type.dtype = dtypes[id];
    twin.counterparts[id] = twin.graph->addLeaf(std::move(leaf));
  }
  for (const NodeId id : liveNodes(graph)) {
    try {
      addConvertedNode(graph, graph.node(id), dtypes, twin);
    } catch (Error& error) {
      graph.node(id).explain(error);
      throw;
    }
  }
  return twin;
}

}  // namespace

Twin retyped(const Graph& graph, const std::map<ValueId, DataType>& leaves) {
  TypeGroups groups(graph);
  std::map<ValueId, ValueId> deciders;
  for (const auto& [id, dtype] : leaves) {
    const Value& leaf = graph.value(id);
    requireType(leaf, kFloating);
    if (leaf.kind == VariableType::ARRAY) {
      throw ValueError(leaf.describe(), " is the result of an op");
    }
    if (!kReal.contains(dtype)) {
      throw TypeError(leaf.describe(), " can become ", kReal.description, ", but not ", dtype);
    }
    deciders.emplace(groups.of(id), id);
  }
  std::vector<DataType> dtypes;
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    const Value& value = graph.value(id);
    const auto decider = deciders.find(groups.of(id));
    dtypes.push_back(decider == deciders.end()
                         ? value.type.dtype
                         : inPrecision(value.type.dtype, leaves.at(decider->second)));
    const bool follows = value.kind == VariableType::ARRAY || value.kind == VariableType::CONSTANT;
    const DataType unlisted = follows ? dtypes[id] : value.type.dtype;
    if (dtypes[id] == (leaves.contains(id) ? leaves.at(id) : unlisted)) continue;
    throw TypeError(value.describe(), " must become ", dtypes[id], " too, to go with ",
                    graph.value(decider->second).describe());
  }
  return twinOf(graph, dtypes);
}

}  // namespace tapeless
