#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/passes/passes.h"
#include "graph/program.h"

namespace tapeless {

/// A run of a program's nodes that is planned as one, from the shapes of what it reads.
struct Stage {
  using Calls = std::vector<std::shared_ptr<const Call>>;

  size_t begin = 0;  ///< Its place in the program's order of nodes.
  size_t next = 0;   ///< Where the following stage begins.
  bool isLast = false;
  /// It shares the whole program's graph. It takes what it reads, and gives what others read.
  Program part;
  /// For each of its inputs and outputs, which one of the whole program it is, if any.
  std::vector<std::optional<size_t>> inputOf;
  std::vector<std::optional<size_t>> outputOf;
  /// A node that is evaluated by itself after the plan: it appends to a state, or its sizes depend
  /// on data.
  const Node* alone = nullptr;
  ValueIds lastReads;  ///< What no later stage reads.
  /// Stages that do the same to other values have the same id, and so share their plans.
  uint64_t planId = 0;
  std::shared_ptr<const Calls>
      calls;  ///< Of its nodes. Null for the last stage, which shares no plan.
};

/// A program with all the work done that needs no sizes, cut into stages. Most programs are one
/// stage. Thread-safe. A stage ends
///
/// - where a size depends on data, so that the next can be planned once the run has found it;
/// - where rows are appended to a state, and after the attention that reads them;
/// - between the blocks of a long model that repeats one, so that a new shape plans a single block.
class StagedProgram {
 public:
  /// An output that is fed back as an input of the next run.
  struct Feedback {
    size_t input;
    size_t output;
  };

  /// `isWeight` has an entry for each input, or none at all.
  explicit StagedProgram(Subgraph source, std::vector<bool> isWeight = {},
                         const std::vector<Feedback>& feedback = {});

  const Program& source() const { return *source_; }
  const Graph& graph() const { return *whole_.graph; }
  size_t bytes() const;

  std::optional<size_t> inputOf(ValueId id) const;
  /// The output that a value is written to as soon as it is computed, if any.
  std::optional<size_t> outputOf(ValueId id) const;
  /// Whether the node joins new rows to an input, and its result is fed back as that input.
  bool appends(const Node& node) const { return appended_.contains(node.firstOutput); }

  using Lookup = std::function<KnownInput(ValueId)>;
  /// The stage that starts at `begin`. `known` describes the inputs and what earlier stages gave.
  std::shared_ptr<const Stage> stageAt(size_t begin, const Lookup& known) const;
  /// Replaces a stage in which a size has turned out to depend on data.
  std::shared_ptr<const Stage> cutShort(const Stage& stage, const Lookup& known) const;

 private:
  static constexpr size_t kNoPosition = SIZE_MAX;

  void orderNodes(const std::vector<bool>& isWeight);
  bool alwaysRuns(ValueId id) const;
  void findAppends(const std::vector<Feedback>& feedback);
  void groupAppends();
  void findPositions();
  void findDeliveries();
  void cutAfterAttention();
  void cutRepeatedBlocks();
  size_t positionOf(ValueId id) const;
  bool isAppendAt(size_t position) const;
  size_t limitFrom(size_t begin) const;
  Stage extract(size_t begin, size_t end, bool endsWithAlone) const;
  void addRoots(Stage& stage, size_t end) const;
  std::shared_ptr<const Stage> probe(size_t begin, const Lookup& known) const;
  std::shared_ptr<const Stage> remember(Stage stage) const;

  Subgraph source_;
  Program whole_;
  /// Without the nodes that follow from weights alone, which each stage that needs them includes.
  std::vector<NodeId> order_;
  std::vector<size_t> positions_;  ///< For each node.
  std::vector<size_t> lastReads_;  ///< For each value, one past the position of its last reader.
  std::vector<bool> isCheck_;
  std::vector<bool> isWeight_;  ///< For each value.
  std::unordered_map<ValueId, size_t> inputs_;
  std::unordered_map<ValueId, size_t> outputs_;
  std::unordered_set<ValueId> appended_;
  std::vector<size_t> limits_;  ///< The positions that no stage's plan reaches past, in order.

  mutable std::mutex mutex_;
  mutable std::map<size_t, std::shared_ptr<const Stage>> stages_;  ///< By `begin`.
  mutable std::unordered_map<std::string, uint64_t> planIds_;
};

}  // namespace tapeless
