// A group stays open, and takes in the nodes that read it, until a node that cannot join needs one
// of its values. Nothing outside depends on an open group, so joining or merging open groups can
// make no cycle, and each group can run as soon as it has taken in its last node.

#include "graph/scheduler/fuse.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "graph/scheduler/repeated_work.h"
#include "graph/scheduler/sibling_groups.h"
#include "graph/value_map.h"

namespace tapeless {
namespace {

using kernels::GridReduction;
using Extent = kernels::TileProgram::Extent;
using Keep = kernels::TileProgram::Keep;
using Kind = OpTraits::Kind;

/// Whether broadcasting `from` to `to` only repeats each element along trailing axes.
bool repeatsAlongRows(const Shape& from, const Shape& to) {
  bool repeating = false;
  for (int64_t back = to.rank(); back >= 1; --back) {
    const int64_t size = back <= from.rank() ? from[-back] : 1;
    if (repeating && size != 1) return false;
    repeating |= size != to[-back];
  }
  return true;
}

bool isView(Kind kind) { return kind == Kind::Reshape || kind == Kind::Broadcast; }

bool goesByElement(Kind kind) {
  return kind == Kind::Elementwise || kind == Kind::Cast || isView(kind);
}

class Fuser {
 public:
  Fuser(const Graph& graph, std::span<int32_t> readers, bool fusesScatters)
      : graph_(graph), readers_(readers), fusesScatters_(fusesScatters) {}

  std::vector<NodeGroup> run(std::span<const NodeId> nodes) {
    for (const NodeId id : nodes) offer(id);
    placeWaiting();
    std::erase_if(groups_, [](const Group& group) { return group.nodes.members.empty(); });
    std::ranges::sort(groups_, {}, &Group::turn);
    std::vector<NodeGroup> inTurn;
    for (Group& group : groups_) inTurn.push_back(std::move(group.nodes));
    mergeSiblings(graph_, inTurn);
    repeatCheapWork(graph_, inTurn, readers_);
    std::vector<NodeGroup> ordered;
    for (NodeGroup& group : inTurn) emit(std::move(group), ordered);
    return ordered;
  }

 private:
  struct Group {
    NodeGroup nodes;
    ValueId guard;
    int64_t turn;  ///< When it last grew while open.
    bool isOpen = true;
  };

  struct Home {
    size_t group;
    Extent extent;
  };

  struct Fit {
    Extent extent;
    int64_t columns;
  };

  const Home* homeOf(ValueId id) const { return homes_.find(id); }

  void close(size_t group) { groups_[group].isOpen = false; }

  void closeProducerOf(ValueId id) {
    if (const Home* home = homeOf(id)) close(home->group);
  }

  static std::optional<Fit> fitReduction(const GridReduction& reduction, Extent input,
                                         int64_t columns) {
    if (input == Extent::Final) return std::nullopt;
    if (reduction.keep == Keep::Nothing) return Fit{Extent::Final, columns};
    if (input != Extent::Full || (columns != 0 && columns != reduction.columns)) {
      return std::nullopt;
    }
    const bool staysInTile =
        reduction.keep == Keep::Rows && reduction.columns <= kernels::TileProgram::kMaxRowLength;
    return Fit{staysInTile ? Extent::Row : Extent::Final, reduction.columns};
  }

  /// How `node` would lie in a group that makes some of its inputs, if it can.
  std::optional<Fit> fit(const Node& node, Kind kind, size_t index) const {
    const NodeGroup& group = groups_[index].nodes;
    if (groups_[index].guard != node.guard || group.members.size() >= NodeGroup::kMaxMembers) {
      return std::nullopt;
    }
    const Shape& shape = graph_.type(node.firstOutput).shape;
    const Extent extent = shape.size() == group.size ? Extent::Full : Extent::Row;
    for (const ValueId& input : node.inputs) {
      const Home* home = homeOf(input);
      if (home == nullptr || home->group != index) continue;
      if (kind == Kind::Reshape) return Fit{home->extent, group.columns};
      if (!goesByElement(kind)) {
        const std::optional<GridReduction> reduction = gridReductionOf(graph_, node);
        if (!reduction || &input != &node.inputs.back()) return std::nullopt;
        return fitReduction(*reduction, home->extent, group.columns);
      }
      const Shape& from = graph_.type(input).shape;
      const bool sameExtent = home->extent == extent && from.size() == shape.size();
      const bool expands =
          home->extent == Extent::Row && extent == Extent::Full && repeatsAlongRows(from, shape);
      if (!sameExtent && !expands) return std::nullopt;
    }
    return Fit{extent, group.columns};
  }

  bool tryMerge(size_t from, size_t into) {
    NodeGroup& source = groups_[from].nodes;
    NodeGroup& target = groups_[into].nodes;
    const bool gridsClash =
        source.columns != target.columns && source.columns != 0 && target.columns != 0;
    if (source.size != target.size || gridsClash ||
        source.members.size() + target.members.size() >= NodeGroup::kMaxMembers) {
      return false;
    }
    target.columns = std::max(source.columns, target.columns);
    for (const NodeGroup::Member& member : std::exchange(source.members, {})) {
      target.members.push_back(member);
      homes_[graph_.node(member.node).firstOutput].group = into;
    }
    groups_[from].isOpen = false;
    return true;
  }

  void join(NodeId id, size_t group, Extent extent) {
    groups_[group].nodes.members.push_back({id, extent});
    if (groups_[group].isOpen) groups_[group].turn = ++turns_;
    homes_[graph_.node(id).firstOutput] = {group, extent};
  }

  bool isFusable(const Node& node, const OpTraits& traits) const {
    const bool mayRunInTiles = traits.work == OpTraits::Work::ScatterAdd
                                   ? fusesScatters_
                                   : !traits.canFailOn(graph_.type(node.firstOutput).dtype);
    return (goesByElement(traits.kind) || gridReductionOf(graph_, node)) && mayRunInTiles &&
           graph_.type(node.inputs[0]).shape.size() > 0 &&
           graph_.type(node.firstOutput).shape.size() > 0;
  }

  /// Whether a reduction has no other input to wait for, and so can join a group that has closed.
  bool needsOnly(const Node& node, size_t group) const {
    return std::all_of(node.inputs.begin(), node.inputs.end() - 1, [&](ValueId id) {
      const Home* home = homeOf(id);
      const size_t* alone = madeAlone_.find(id);
      if (home == nullptr && alone == nullptr) return true;
      const Group& maker = groups_[home != nullptr ? home->group : *alone];
      return !maker.isOpen && maker.turn < groups_[group].turn;
    });
  }

  bool tryJoinProducers(NodeId id, Kind kind) {
    const Node& node = graph_.node(id);
    std::optional<Home> chosen;
    for (const ValueId input : node.inputs) {
      const Home* home = homeOf(input);
      if (home == nullptr || (chosen && home->group == chosen->group)) continue;
      const size_t group = home->group;
      const bool mayJoin =
          groups_[group].isOpen || (!goesByElement(kind) && needsOnly(node, group));
      const std::optional<Fit> how = mayJoin ? fit(node, kind, group) : std::nullopt;
      if (how && !chosen) {
        chosen = Home{group, how->extent};
        groups_[group].nodes.columns = how->columns;
      } else if (!how || how->extent != chosen->extent || !tryMerge(group, chosen->group)) {
        close(group);
      }
    }
    if (chosen) join(id, chosen->group, chosen->extent);
    return chosen.has_value();
  }

  /// Small work on a finished total would close the group that makes it, as the division in a mean
  /// loss would cut the forward pass from the backward one. So it waits until it is needed.
  void offer(NodeId id) {
    const Node& node = graph_.node(id);
    int64_t sourceSize = 0;
    bool needsWaiting = waitingValues_.contains(node.guard);
    for (const ValueId input : node.inputs) {
      const Home* home = homeOf(input);
      if (const auto waiting = waitingValues_.find(input); waiting != waitingValues_.end()) {
        needsWaiting = true;
        sourceSize = std::max(sourceSize, waiting->second);
      } else if (home != nullptr && home->extent == Extent::Final && groups_[home->group].isOpen) {
        sourceSize = std::max(sourceSize, groups_[home->group].nodes.size);
      }
    }
    if (graph_.type(node.firstOutput).shape.size() < sourceSize &&
        isFusable(node, node.op->traits())) {
      waiting_.push_back(id);
      waitingValues_[node.firstOutput] = sourceSize;
      return;
    }
    if (needsWaiting) placeWaiting();
    place(id);
  }

  void placeWaiting() {
    waitingValues_ = decltype(waitingValues_)();  // `clear` would visit every bucket.
    for (const NodeId id : std::exchange(waiting_, {})) place(id);
  }

  void place(NodeId id) {
    const Node& node = graph_.node(id);
    const OpTraits traits = node.op->traits();
    const bool fusable = isFusable(node, traits);
    closeProducerOf(node.guard);
    if (fusable && tryJoinProducers(id, traits.kind)) return;

    for (const ValueId input : node.inputs) closeProducerOf(input);
    const size_t index = groups_.size();
    NodeGroup& group = groups_.emplace_back(Group{{}, node.guard, ++turns_}).nodes;
    if (!fusable || isView(traits.kind)) {
      group.members.push_back({id, Extent::Full});
      for (int32_t i = 0; i < node.outputCount; ++i) madeAlone_[node.firstOutput + i] = index;
      close(index);
    } else if (const std::optional<GridReduction> reduction = gridReductionOf(graph_, node)) {
      const Fit how = fitReduction(*reduction, Extent::Full, 0).value_or(Fit{});
      group.size = graph_.type(termsOf(node)).shape.size();
      group.columns = how.columns;
      join(id, index, how.extent);
    } else {
      group.size = graph_.type(node.firstOutput).shape.size();
      join(id, index, Extent::Full);
    }
  }

  /// A lone reduction has a kernel that suits its axes, but that cannot pick rows as it goes.
  bool hasBetterKernel(NodeId id) const {
    const Node& node = graph_.node(id);
    const Node* source = graph_.producer(termsOf(node));
    return !goesByElement(node.op->traits().kind) &&
           (source == nullptr || !picksWholeRows(graph_, *source, OpTraits::Work::Gather));
  }

  /// Works out what the group reads and must write. A view that others read is not written: its
  /// source is, and the view follows as a node of its own.
  void emit(NodeGroup group, std::vector<NodeGroup>& ordered) const {
    if (group.members.size() == 1 && (group.size == 0 || hasBetterKernel(group.members[0].node))) {
      ordered.push_back(std::move(group));
      return;
    }
    std::ranges::sort(group.members, {}, &NodeGroup::Member::node);
    std::unordered_map<ValueId, int32_t> outsideReaders;
    std::unordered_set<ValueId> inputs;
    for (const NodeGroup::Member& member : group.members) {
      const Node& node = graph_.node(member.node);
      for (const ValueId input : node.inputs) {
        if (const auto inside = outsideReaders.find(input); inside != outsideReaders.end()) {
          --inside->second;
        } else if (inputs.insert(input).second) {
          group.inputs.push_back(input);
        }
      }
      outsideReaders[node.firstOutput] = readers_[node.firstOutput];
    }
    std::vector<NodeGroup> views;
    for (auto member = group.members.rbegin(); member != group.members.rend(); ++member) {
      const Node& node = graph_.node(member->node);
      if (member->isRepeated || outsideReaders.at(node.firstOutput) == 0) continue;
      if (isView(node.op->traits().kind)) {
        ++outsideReaders.at(node.inputs[0]);
        views.push_back({.members = {*member}});
      } else {
        group.outputs.push_back(node.firstOutput);
      }
    }
    ordered.push_back(std::move(group));
    ordered.insert(ordered.end(), views.rbegin(), views.rend());
  }

  const Graph& graph_;
  std::span<int32_t> readers_;
  bool fusesScatters_;
  std::vector<Group> groups_;
  int64_t turns_ = 0;
  std::vector<NodeId> waiting_;
  std::unordered_map<ValueId, int64_t> waitingValues_;  ///< With the size of the group behind.
  ValueMap<Home> homes_;
  ValueMap<size_t> madeAlone_;  ///< The groups of the nodes that have no home in a tile program.
};

}  // namespace

std::optional<NodeGroup> asElementwiseGroup(const Graph& graph, std::span<const NodeId> nodes,
                                            int64_t size) {
  if (size == 0 || nodes.size() > NodeGroup::kMaxMembers) return std::nullopt;
  NodeGroup group{.size = size};
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    const OpTraits traits = node.op->traits();
    const TensorType& result = graph.type(node.firstOutput);
    if (!goesByElement(traits.kind) || traits.canFailOn(result.dtype) || node.guard != kNoValue ||
        result.shape.size() != size) {
      return std::nullopt;
    }
    group.members.push_back({id, Extent::Full});
  }
  return group;
}

std::vector<NodeGroup> fuse(const Graph& graph, std::span<const NodeId> nodes,
                            std::span<int32_t> readers, bool fusesScatters) {
  return Fuser(graph, readers, fusesScatters).run(nodes);
}

}  // namespace tapeless
