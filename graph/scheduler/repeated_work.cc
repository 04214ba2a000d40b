#include "graph/scheduler/repeated_work.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "graph/dependencies.h"
#include "graph/value_map.h"

namespace tapeless {
namespace {

/// Smaller values stay in the second-level cache, where storing them costs little.
constexpr int64_t kLeastRepeatedSize = int64_t{1} << 16;

class WorkRepeater {
 public:
  WorkRepeater(const Graph& graph, std::vector<NodeGroup>& groups, std::span<int32_t> readers)
      : graph_(graph), groups_(groups), readers_(readers), atHand_(groups.size()) {
    for (size_t group = 0; group < groups.size(); ++group) {
      std::ranges::sort(groups[group].members, {}, &NodeGroup::Member::node);
      for (const NodeGroup::Member& member : groups[group].members) {
        const Node& node = graph.node(member.node);
        if (groups[group].size >= kLeastRepeatedSize && isLarge(node.firstOutput, group)) {
          unstored_[node.firstOutput] = true;
        }
        for (const ValueId input : node.inputs) {
          if (graph.type(input).shape.size() < kLeastRepeatedSize) continue;
          reads_[input].push_back({group, &node});
          atHand_[group].insert(behindReshapes(graph_, input));
        }
      }
    }
  }

  void run() {
    for (size_t group = 0; group < groups_.size(); ++group) {
      for (const NodeGroup::Member& member : groups_[group].members) {
        const Node& node = graph_.node(member.node);
        if (isUnstored(node.firstOutput) && !isReshape(&node)) decide(node, group);
      }
    }
    for (NodeGroup& group : groups_) addRepeats(group);
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) dropUnread(*group);
    std::erase_if(groups_, [](const NodeGroup& group) { return group.members.empty(); });
  }

 private:
  using Kind = OpTraits::Kind;

  // Times for one element, in units of reading one byte from beyond the second-level cache.
  static constexpr double kWriteCostPerByte = 1.5;
  static constexpr double kRoutineCostPerByte = 0.35;
  static constexpr size_t kLongestRecipe = 12;

  struct Read {
    size_t group;
    const Node* node;
  };

  /// How a value follows from large ones that are stored, and from small ones.
  struct Recipe {
    std::set<ValueId> steps;
    std::set<ValueId> sources;
  };

  static bool isReshape(const Node* node) {
    return node != nullptr && node->op->traits().kind == Kind::Reshape;
  }

  static bool isCheap(const OpTraits& traits) {
    using enum kernels::Routine;
    constexpr std::array kCheap = {Add,  Sub,     Mul,     MulOrZero, Neg,    Abs,
                                   Step, Maximum, Minimum, Select,    Eq,     Neq,
                                   Lt,   Lte,     BitAnd,  BitOr,     BitXor, FiniteUnless};
    return traits.kind == Kind::Cast || std::ranges::count(kCheap, traits.routine) > 0;
  }

  bool isLarge(ValueId id, size_t group) const {
    return graph_.type(id).shape.size() == groups_[group].size;
  }

  bool isUnstored(ValueId id) const {
    const bool* found = unstored_.find(id);
    return found != nullptr && *found;
  }

  double bytesPerElement(ValueId id) const {
    return static_cast<double>(kernels::elementBytes(graph_.type(id).dtype));
  }

  /// The groups that read a value or a reshape of it. None if anything else does, such as a root.
  std::optional<std::set<size_t>> groupsReading(ValueId value) const {
    std::set<size_t> found;
    for (ValueIds pending = {value}; !pending.empty();) {
      const ValueId id = pending.back();
      pending.pop_back();
      const std::vector<Read>* reads = reads_.find(id);
      if (reads == nullptr || std::ssize(*reads) != readers_[id]) return std::nullopt;
      for (const auto& [group, node] : *reads) {
        if (isReshape(node) && node->inputs[0] == id) {
          pending.push_back(node->firstOutput);
        } else {
          found.insert(group);
        }
      }
    }
    return found;
  }

  /// A product that one tile program reads is not stored: that program becomes its epilogue.
  bool isPassingProduct(ValueId id) const {
    const Node* node = graph_.producer(id);
    if (node == nullptr || node->op->traits().work != OpTraits::Work::Product) return false;
    const std::optional<std::set<size_t>> reading = groupsReading(id);
    return reading && reading->size() == 1;
  }

  std::optional<Recipe> recipeOf(ValueId value, size_t group) const {
    Recipe recipe;
    for (ValueIds pending = {value}; !pending.empty();) {
      const ValueId id = behindReshapes(graph_, pending.back());
      pending.pop_back();
      if (!isLarge(id, group)) continue;
      if (!isUnstored(id)) {
        if (isPassingProduct(id)) return std::nullopt;
        recipe.sources.insert(id);
      } else if (recipe.steps.insert(id).second) {
        const Node& node = *graph_.producer(id);
        if (!isCheap(node.op->traits()) || recipe.steps.size() > kLongestRecipe) {
          return std::nullopt;
        }
        pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
      }
    }
    return recipe;
  }

  double costIn(size_t group, const Recipe& recipe) const {
    double cost = 0;
    for (const ValueId id : recipe.sources) {
      if (!atHand_[group].contains(id)) cost += bytesPerElement(id);
    }
    for (const ValueId id : recipe.steps) {
      const auto repeated = repeatedIn_.find(group);
      if (repeated != repeatedIn_.end() && repeated->second.contains(id)) continue;
      const ValueId data = graph_.producer(id)->inputs.back();
      cost += kRoutineCostPerByte * std::max(bytesPerElement(id), bytesPerElement(data));
    }
    return cost;
  }

  /// Marks the node's result as stored, unless its readers are better off computing it.
  void decide(const Node& node, size_t home) {
    const ValueId value = node.firstOutput;
    std::optional<std::set<size_t>> reading = groupsReading(value);
    if (reading) reading->erase(home);
    if (reading && reading->empty()) return;
    const auto canRepeat = [&](size_t group) {
      return isLarge(value, group) &&
             graph_.node(groups_[group].members[0].node).guard == node.guard;
    };
    // Integers may be indices, which a tile program reads where they lie.
    const bool mayRepeat =
        reading && !isInteger(graph_.type(value).dtype) && std::ranges::all_of(*reading, canRepeat);
    const std::optional<Recipe> recipe = mayRepeat ? recipeOf(value, home) : std::nullopt;
    double saving = kWriteCostPerByte * bytesPerElement(value);
    if (recipe) {
      for (const size_t group : *reading) saving += bytesPerElement(value) - costIn(group, *recipe);
    }
    if (!recipe || saving <= 0) {
      unstored_[value] = false;
      return;
    }
    for (const size_t group : *reading) {
      atHand_[group].insert(recipe->sources.begin(), recipe->sources.end());
      repeatedIn_[group].insert(recipe->steps.begin(), recipe->steps.end());
    }
  }

  void addRepeats(NodeGroup& group) {
    if (group.size < kLeastRepeatedSize) return;
    std::set<ValueId> held;
    for (const NodeGroup::Member& member : group.members) {
      held.insert(graph_.node(member.node).firstOutput);
    }
    std::set<ValueId> repeated;
    for (size_t i = 0; i < group.members.size(); ++i) {
      const auto [id, extent, isRepeated] = group.members[i];
      for (const ValueId input : graph_.node(id).inputs) {
        if (!held.contains(input) && isUnstored(behindReshapes(graph_, input))) {
          held.insert(input);
          repeated.insert(input);
          group.members.push_back(
              {graph_.value(input).node, kernels::TileProgram::Extent::Full, true});
        }
        // Only reads of what another group makes, or of this group's own values, count.
        if (isRepeated != repeated.contains(input)) readers_[input] += isRepeated ? 1 : -1;
      }
    }
    std::ranges::sort(group.members, {}, &NodeGroup::Member::node);
  }

  void dropUnread(NodeGroup& group) {
    std::set<ValueId> repeated;
    for (const NodeGroup::Member& member : group.members) {
      if (member.isRepeated) repeated.insert(graph_.node(member.node).firstOutput);
    }
    for (size_t i = group.members.size(); i-- > 0;) {
      const Node& node = graph_.node(group.members[i].node);
      if (group.members[i].isRepeated || readers_[node.firstOutput] > 0 ||
          !isUnstored(behindReshapes(graph_, node.firstOutput))) {
        continue;
      }
      for (const ValueId input : node.inputs) readers_[input] -= repeated.contains(input) ? 0 : 1;
      group.members.erase(group.members.begin() + static_cast<int64_t>(i));
    }
    if (std::ranges::all_of(group.members, &NodeGroup::Member::isRepeated)) group.members.clear();
  }

  const Graph& graph_;
  std::vector<NodeGroup>& groups_;
  std::span<int32_t> readers_;
  ValueMap<std::vector<Read>> reads_;  ///< Of large values.
  /// The large results of tile programs. Each counts as unstored until it has been decided on.
  ValueMap<bool> unstored_;
  std::vector<std::set<ValueId>> atHand_;  ///< For each group, the large values that it reads.
  std::map<size_t, std::set<ValueId>> repeatedIn_;
};

}  // namespace

void repeatCheapWork(const Graph& graph, std::vector<NodeGroup>& groups,
                     std::span<int32_t> readers) {
  const auto isLarge = [](const NodeGroup& group) { return group.size >= kLeastRepeatedSize; };
  if (std::ranges::count_if(groups, isLarge) > 1) WorkRepeater(graph, groups, readers).run();
}

}  // namespace tapeless
