#include "serialization/onnx/export/regions.h"

#include <algorithm>
#include <iterator>

namespace tapeless::onnx::writing {

Regions::Regions(const Program& program, const std::vector<NodeId>& nodes, ValueLiveness& alive,
                 int mostDepth)
    : graph_(*program.graph),
      alive_(alive),
      mostDepth_(mostDepth),
      regions_{{Liveness::kAlways, {kMain, kAfterAll}, 0, true}},
      reads_(graph_.valueCount()) {
  for (const ValueId id : program.outputs) noteRead(id, {kMain, kAfterAll});
  // Backwards, so that all the readers of an item have their places before it.
  std::vector<Item> all = itemsOf(nodes);
  for (auto item = all.rbegin(); item != all.rend(); ++item) place(std::move(*item));
  for (Region& region : regions_) std::ranges::reverse(region.items);
}

Regions::Tests Regions::testsBeyond(Liveness::Id condition, Liveness::Id given) const {
  Tests tests;
  std::ranges::set_difference(alive_.tests(condition), alive_.tests(given),
                              std::back_inserter(tests));
  return tests;
}

std::optional<size_t> Regions::fixedChoice(const Node& merge) const {
  const Liveness::Id first = alive_.of(merge.inputs[0]);
  if (first == Liveness::kNever) return 1;
  if (first == alive_.of(merge.firstOutput)) return 0;
  return std::nullopt;
}

bool Regions::isDisjunction(const Node& merge) const {
  return std::ranges::any_of(alive_.tests(alive_.of(merge.firstOutput)), [&](const auto& test) {
    return ValueLiveness::mergeOf(test) == merge.firstOutput;
  });
}

std::vector<Regions::Item> Regions::itemsOf(const std::vector<NodeId>& nodes) const {
  std::vector<Item> all;
  for (const NodeId id : nodes) {
    const Node& node = graph_.node(id);
    const OpTraits::Kind kind = node.op->traits().kind;
    const Liveness::Id alive = alive_.of(node.firstOutput);
    if (kind == OpTraits::Kind::Switch || alive == Liveness::kNever) continue;
    if (kind != OpTraits::Kind::Merge || fixedChoice(node)) {
      all.push_back({{id}, alive});
    } else if (!all.empty() && joins(all.back(), node)) {
      all.back().nodes.push_back(id);
    } else {
      all.push_back({{id}, alive, std::array{kMain, kMain}});
    }
  }
  return all;
}

/// Whether `merge` chooses as those of `item` do, and reads none of them.
bool Regions::joins(const Item& item, const Node& merge) const {
  if (!item.sides || item.alive != alive_.of(merge.firstOutput)) return false;
  const Node& leader = graph_.node(item.nodes[0]);
  return std::ranges::equal(merge.inputs, leader.inputs, [&](ValueId own, ValueId other) {
    return alive_.of(own) == alive_.of(other) && graph_.behindSwitches(own) < leader.firstOutput;
  });
}

void Regions::place(Item item) {
  ValueIds read;
  for (const NodeId id : item.nodes) {
    std::ranges::copy_if(graph_.node(id).outputs(), std::back_inserter(read),
                         [&](ValueId output) { return isRead(output); });
  }
  if (read.empty()) return;
  Place readers = *reads_[read[0]];
  for (const ValueId id : read) readers = commonPlace(readers, *reads_[id]);
  // A node stays out of a branch that it is not part of, even if only that branch reads it.
  while (!regions_[readers.region].takesNodes ||
         alive_.both(item.alive, condition(readers.region)) != item.alive) {
    readers = regions_[readers.region].place;
  }
  const Place own{readers.region, item.nodes.back()};
  for (const ValueId id : read) noteRead(id, own);

  const Node& node = graph_.node(item.nodes[0]);
  if (item.sides) {
    item.sides = {addSide(item, own, 0), addSide(item, own, 1)};
    noteTests(alive_.of(node.inputs[0]), item.alive, own);
    if (isDisjunction(node)) noteTests(alive_.of(node.inputs[1]), item.alive, own);
  } else if (node.op->traits().kind == OpTraits::Kind::Merge) {
    noteRead(node.inputs[fixedChoice(node).value()], own);
  } else {
    for (const ValueId input : node.inputs) noteRead(input, own);
  }
  noteTests(item.alive, condition(own.region), own);
  regions_[own.region].items.push_back(std::move(item));
}

Regions::Id Regions::addSide(const Item& item, const Place& place, size_t side) {
  const Liveness::Id alive = alive_.of(graph_.node(item.nodes[0]).inputs[side]);
  const bool isGuarded = item.alive != condition(place.region);
  const int depth = regions_[place.region].depth + (isGuarded ? 2 : 1);
  const Id region = regions_.size();
  regions_.push_back({alive, place, depth, depth <= mostDepth_ && alive != item.alive});
  for (const NodeId id : item.nodes) noteRead(graph_.node(id).inputs[side], {region, kAfterAll});
  return region;
}

Regions::Place Regions::commonPlace(Place a, Place b) const {
  while (a.region != b.region) {
    Place& inner = a.region > b.region ? a : b;
    inner = regions_[inner.region].place;
  }
  return {a.region, std::max(a.last, b.last)};
}

void Regions::noteRead(ValueId id, const Place& reader) {
  std::optional<Place>& readers = reads_[graph_.behindSwitches(id)];
  readers = commonPlace(readers.value_or(reader), reader);
}

void Regions::noteTests(Liveness::Id condition, Liveness::Id given, const Place& reader) {
  for (const Liveness::Test& test : testsBeyond(condition, given)) {
    noteRead(test.predicate < 0 ? ValueLiveness::mergeOf(test) : test.predicate, reader);
  }
}

}  // namespace tapeless::onnx::writing
