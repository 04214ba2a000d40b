#include "graph/scheduler/write_group.h"

#include <algorithm>
#include <unordered_map>

namespace tapeless {
namespace {

using kernels::TileProgram;
using Extent = TileProgram::Extent;
using Register = TileProgram::Register;

class GroupWriter {
 public:
  GroupWriter(const Graph& graph, const NodeGroup& group, std::span<const GroupInput> inputs)
      : graph_(graph),
        group_(group),
        inputs_(inputs),
        program_(group.columns == 0 ? TileProgram(group.size)
                                    : TileProgram(group.size / group.columns, group.columns)) {
    for (const ValueId id : group.inputs) storeIfOutput(id, Extent::Full);
    for (const auto& [id, extent, isRepeated] : group.members) {
      const Node& node = graph.node(id);
      const Register result = write(node, extent);
      held_[node.firstOutput] = {result, extent};
      storeIfOutput(node.firstOutput, extent);
    }
  }

  const TileProgram& program() const { return program_; }

 private:
  struct Held {
    Register where;
    Extent extent;
    std::optional<Register> expanded;
  };

  const GroupInput& inputOf(ValueId id) const {
    return inputs_[std::ranges::find(group_.inputs, id) - group_.inputs.begin()];
  }

  /// The register that has `id`, broadcast to `shape`, at `extent`.
  Register read(ValueId id, const Shape& shape, Extent extent) {
    if (!held_.contains(id)) {
      const auto& [input, layout, indices, mosaic] = inputOf(id);
      if (!indices && !mosaic) return program_.load(input, layout.broadcastTo(shape), extent);
      held_[id] = {mosaic
                       ? program_.assemble(*mosaic, layout.dtype)
                       : program_.pick(input, *indices, layout.dtype, layout.shape.tail().size()),
                   Extent::Full};
    }
    Held& held = held_.at(id);
    if (held.extent == extent) return held.where;
    if (!held.expanded) held.expanded = program_.expand(held.where);
    return *held.expanded;
  }

  void storeIfOutput(ValueId id, Extent extent) {
    for (size_t i = 0; i < group_.outputs.size(); ++i) {
      if (group_.outputs[i] == id) {
        program_.store(i, read(id, graph_.type(id).shape, extent), extent);
      }
    }
  }

  Register write(const Node& node, Extent extent) {
    const OpTraits traits = node.op->traits();
    const TensorType& result = graph_.type(node.firstOutput);
    const ValueId first = node.inputs[0];
    if (const std::optional<kernels::GridReduction> reduction = gridReductionOf(graph_, node)) {
      const ValueId terms = termsOf(node);
      const Extent over = held_.contains(terms) ? held_.at(terms).extent : Extent::Full;
      const Register x = read(terms, graph_.type(terms).shape, over);
      if (reduction->keep != TileProgram::Keep::Picks) {
        return program_.reduce(traits.reduction, x, over, reduction->keep, reduction->period);
      }
      const GroupInput& table = inputOf(node.inputs[kTable]);
      return program_.scatter(x, table.input, table.layout, inputOf(node.inputs[kIndices]).input);
    }
    if (traits.kind == OpTraits::Kind::Reshape) {
      return read(first, graph_.type(first).shape, extent);
    }
    if (traits.kind != OpTraits::Kind::Elementwise) {  // A cast or a broadcast.
      return program_.cast(read(first, result.shape, extent), result.dtype);
    }
    std::vector<Register> arguments;
    for (const ValueId input : node.inputs) arguments.push_back(read(input, result.shape, extent));
    return program_.map(traits.routine, arguments, result.dtype);
  }

  const Graph& graph_;
  const NodeGroup& group_;
  std::span<const GroupInput> inputs_;
  TileProgram program_;
  std::unordered_map<ValueId, Held> held_;
};

}  // namespace

TileProgram writeGroup(const Graph& graph, const NodeGroup& group,
                       std::span<const GroupInput> inputs) {
  return GroupWriter(graph, group, inputs).program();
}

}  // namespace tapeless
