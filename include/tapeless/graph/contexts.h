#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tapeless/core/data_type.h"
#include "tapeless/graph/value.h"

namespace [[gnu::visibility("default")]] tapeless {

/// Throws TypeError, naming the value, unless its dtype is in `types`.
void requireType(const Value& value, TypeClass types);

/// What a shape rule sees of a node's inputs. Sizes, and even ranks, may be unknown.
/// The checks throw errors that name the user's variables; the engine adds the op.
class InferContext {
 public:
  explicit InferContext(std::vector<const Value*> inputs) : inputs_(std::move(inputs)) {}

  size_t inputCount() const { return inputs_.size(); }
  const TensorType& input(size_t i) const { return value(i).type; }
  DataType dataType(size_t i) const { return input(i).dtype; }
  const Shape& shape(size_t i) const { return input(i).shape; }
  std::string describe(size_t i) const { return value(i).describe(); }

  bool knowsAllShapes() const;

  /// The input's data if it is known already, else null.
  const NDArray* constant(size_t i) const;
  /// What is known of an integer input of rank 0 or 1; none if not even its length is.
  std::optional<KnownInts> knownInts(size_t i) const;
  /// The same, if all of it is known.
  std::optional<std::vector<int64_t>> ints(size_t i) const;

  void requireInputCount(size_t count) const;
  void require(size_t i, TypeClass types) const { requireType(value(i), types); }
  void requireSameType(size_t i, size_t j) const;
  /// These pass an unknown rank, which is checked again once it is known.
  void requireRank(size_t i, int64_t rank) const;
  void requireRankAtLeast(size_t i, int64_t rank) const;
  void requireShape(size_t i, const Shape& wanted) const;
  /// The axis in [0, rank) of an input whose rank is known.
  int64_t requireAxis(size_t i, int64_t axis) const;
  /// The shape that the inputs from `first` on broadcast to.
  Shape broadcastInputs(size_t first = 0) const;

 private:
  const Value& value(size_t i) const;

  std::vector<const Value*> inputs_;
};

/// What a kernel is bound to. Every size is known.
class BindContext {
 public:
  std::vector<Operand> inputs;
  std::vector<const NDArray*> constants;  ///< For each input, its data if every run has the same.
  std::vector<Operand> outputs;
  KernelOptions options;
  bool optimize = true;  ///< For ops that plan subgraphs.

  const Operand& input(size_t i) const { return inputs[i]; }
  const Operand& output(size_t i = 0) const { return outputs[i]; }
};

}  // namespace tapeless
