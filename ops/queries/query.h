#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/graph_copier.h"
#include "graph/program.h"
#include "graph/weight.h"
#include "tapeless/ops/feeds.h"
#include "tapeless/ops/mode.h"

namespace tapeless {

/// Part of a user's graph as a program of its own, and where that program's inputs come from.
struct Query {
  Subgraph program;
  /// For each input, its variable or placeholder in the user's graph, or `kNoValue` if it has none.
  ValueIds sources;
  /// The input that takes the run's random key, if there are random ops.
  std::optional<size_t> keyInput;
  /// For each input, its weight if it is a large constant, and else null.
  SharedWeights weights;
  /// The input of each source.
  std::unordered_map<ValueId, size_t> positions;

  /// Fills in the inputs that have a source. Throws unless each feed suits a value of
  /// `graph`, and each placeholder that is needed has one feed.
  void gatherInputs(const Graph& graph, const Feeds& feeds, std::vector<NDArray>& inputs) const;
  /// Fills in `keyInput`, which there must be. It allocates only the first time.
  void setKey(RandomStream random, std::vector<NDArray>& inputs) const;
};

/// Makes a `Query`. The copy is private, so differentiating it leaves the user's graph alone.
class QueryBuilder {
 public:
  /// In training mode, `trained` lists the variables that count as being trained; none for all.
  QueryBuilder(const Graph& source, Mode mode, ValueIds trained = {});

  const Graph& source() const { return source_; }
  Program& program() { return program_; }
  /// Which constants stay so. The others become inputs, so that what is prepared from them is
  /// shared as it is for variables, and none is widened while planning.
  enum class KeptConstants : uint8_t { Small, AllButNarrow, All };
  void keepConstants(KeptConstants kept = KeptConstants::All) { kept_ = kept; }
  /// Makes inputs of these values, as if they were placeholders, where `roots` need them.
  void feed(const ValueIds& ids, const ValueIds& roots);

  /// Copies these values of the source, and what they depend on.
  Vars copy(const ValueIds& ids);
  /// Adds an input that stands for a value of the source, or for none.
  SDVariable addInput(const TensorType& type, ValueId source = kNoValue);
  const ValueIds& sources() const { return sources_; }

  /// Has the program update the running statistics of the layers that `results` depend on.
  void updateStatistics(const Vars& results);
  /// The same, but they become the batch's own, as after many steps on it.
  void settleStatistics(const Vars& results);

  Query finish(const Vars& outputs) &&;

 private:
  bool isLifted(ValueId id) const;
  ValueId substitute(ValueId id);
  void trackStatistics(const Vars& results, size_t nextInput);
  bool trainsAny(const ValueIds& weights) const;

  const Graph& source_;
  Mode mode_;
  ValueIds trained_;
  ValueIds statistics_;  ///< They count as being trained without being listed.
  Program program_;
  ValueIds sources_;
  std::optional<size_t> keyInput_;
  KeptConstants kept_ = KeptConstants::Small;
  /// What narrow matrices are made of. As inputs, even small ones let layers share their plans.
  std::unordered_set<ValueId> narrowParts_;
  std::unordered_set<ValueId> fed_;
  GraphCopier copier_;
};

/// Whether it has no data, so that a run which takes it as an input needs a feed.
inline bool needsFeed(const Value& value) {
  return value.kind == VariableType::PLACEHOLDER || value.kind == VariableType::ARRAY;
}

/// The constants and computed values among the feeds, sorted. Each set needs a query of its own.
ValueIds unusualFeeds(const Graph& graph, const Feeds& feeds);

/// `x`, but `fallback` where that is not finite.
SDVariable finiteOr(const SDVariable& x, const SDVariable& fallback);

/// The variables that layers update by themselves, and that no gradient reaches.
ValueIds runningStatistics(const Graph& graph);

/// The values that are marked as losses. If there are none, throws ValueError with candidates.
const ValueIds& markedLosses(const Graph& graph);

}  // namespace tapeless
