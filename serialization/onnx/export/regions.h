#pragma once

#include <array>
#include <optional>
#include <vector>

#include "graph/control/value_liveness.h"
#include "graph/program.h"

namespace tapeless::onnx::writing {

/// Sorts a program's nodes into a tree of ONNX graphs. A merge becomes an If, and each of its two
/// branches is a region, with the nodes of that side which nothing else reads.
class Regions {
 public:
  using Id = size_t;
  using Tests = std::vector<Liveness::Test>;
  static constexpr Id kMain = 0;

  /// One node, or the merges that one If stands for. There are none for switches.
  struct Item {
    std::vector<NodeId> nodes;
    Liveness::Id alive;
    std::optional<std::array<Id, 2>> sides = {};  ///< None for a merge whose choice is fixed.
  };

  /// `nodes` are those of `alive`. No region with nodes lies more than `mostDepth` graphs deep.
  Regions(const Program& program, const std::vector<NodeId>& nodes, ValueLiveness& alive,
          int mostDepth);

  const std::vector<Item>& items(Id region) const { return regions_[region].items; }
  /// What is known to hold wherever the region runs.
  Liveness::Id condition(Id region) const { return regions_[region].condition; }
  /// Whether an item of its region that comes after `node`, or anything outside, reads `id`.
  bool isReadAfter(ValueId id, NodeId node) const { return reads_[id] && reads_[id]->last > node; }
  bool isRead(ValueId id) const { return reads_[id].has_value(); }

  /// What must be tested to know `condition`, where `given` holds.
  Tests testsBeyond(Liveness::Id condition, Liveness::Id given) const;
  /// The input that a merge takes whenever it is alive, if there is one.
  std::optional<size_t> fixedChoice(const Node& merge) const;
  /// Whether its inputs are not the two sides of one switch, so that its own liveness is a test.
  bool isDisjunction(const Node& merge) const;

 private:
  static constexpr NodeId kAfterAll = INT32_MAX;

  /// A region, and the last node of an item in it.
  struct Place {
    Id region;
    NodeId last;
  };

  struct Region {
    Liveness::Id condition;
    Place place;  ///< Of its If.
    int depth;
    bool takesNodes;
    std::vector<Item> items = {};
  };

  std::vector<Item> itemsOf(const std::vector<NodeId>& nodes) const;
  bool joins(const Item& item, const Node& merge) const;
  void place(Item item);
  Id addSide(const Item& item, const Place& place, size_t side);
  Place commonPlace(Place a, Place b) const;
  void noteRead(ValueId id, const Place& reader);
  void noteTests(Liveness::Id condition, Liveness::Id given, const Place& reader);

  const Graph& graph_;
  ValueLiveness& alive_;
  int mostDepth_;
  std::vector<Region> regions_;              ///< Each comes after the one that it lies in.
  std::vector<std::optional<Place>> reads_;  ///< For each value, the place that covers its readers.
};

}  // namespace tapeless::onnx::writing
