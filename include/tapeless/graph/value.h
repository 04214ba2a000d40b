#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "tapeless/core/ndarray.h"
#include "tapeless/graph/call.h"
#include "tapeless/graph/op.h"

namespace [[gnu::visibility("default")]] tapeless {

using NodeId = int32_t;
inline constexpr NodeId kNoNode = -1;

/// A tensor in a graph.
struct Value {
  TensorType type;
  VariableType kind = VariableType::ARRAY;
  NodeId node = kNoNode;  ///< Its producer, for an ARRAY.
  NDArray array;          ///< Dense, for a CONSTANT. See `Graph::dataOf` for a VARIABLE.
  SharedName name;        ///< Null for the inner values of a builder.
  std::shared_ptr<const KnownInts> known;
  ValueId switched = kNoValue;  ///< For an output of a switch, the value that it stands for.
  /// Taken out of the graph: part of a call that failed, or of a body that moved into its loop.
  bool retired = false;

  static Value placeholder(TensorType type);
  /// Shares `array`, which must be dense.
  static Value constant(NDArray array);

  /// Whether it is a builder's own constant. One with a name can be changed or differentiated.
  bool isLiteral() const { return kind == VariableType::CONSTANT && !name; }
  /// "'hidden' float32[?, 128]", or the type alone.
  std::string describe() const;
};

struct Node {
  OpPtr op;
  ValueIds inputs;
  ValueId firstOutput = kNoValue;
  int32_t outputCount = 0;
  std::shared_ptr<const Call> call;
  /// A BOOL scalar without which the node does not run. Only the passes' graphs have guards,
  /// in place of switches and merges.
  ValueId guard = kNoValue;

  ValueIds outputs() const;
  /// Says which of the user's calls failed.
  void explain(Error& error) const;
};

}  // namespace tapeless
