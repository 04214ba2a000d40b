#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "serialization/onnx/export/model_writer.h"

/// Writing ONNX's nodes as expressions.
namespace tapeless::onnx::writing {

using List = std::vector<int64_t>;

class Emitter;

/// A value of the model that is being written.
struct Wire {
  Emitter* emitter = nullptr;
  std::string name;  ///< Empty for a small constant, which is written wherever it is used.
  DataType dtype{};
  std::optional<NDArray> constant = {};
};

using W = const Wire&;
using Wires = std::vector<Wire>;

struct Setting {
  std::string_view name;
  std::variant<int64_t, double, std::string_view, List, GraphProto*> value;  ///< A graph is moved.
};

using Settings = std::vector<Setting>;

class Emitter {
 public:
  Emitter(GraphProto& main, LargeTensors& tensors) : tensors_(tensors), target_(&main) {}

  /// Keeps `name` from being given to anything else.
  void reserve(const std::string& name) { names_.insert(name); }
  /// A wire that nothing defines yet.
  Wire fresh(std::string_view hint, DataType dtype);
  Wire constant(const NDArray& array);
  /// The data of a wire that `constant` gave, and none for any other.
  std::optional<NDArray> dataOf(W wire) const;
  /// A constant of UINT4. `bytes` hold two elements each, the first in the low bits.
  Wire nibbles(const NDArray& bytes, const Shape& shape);
  Wire integer(int64_t value) { return constant(NDArray::scalarOf(value)); }
  Wire integers(const List& values) { return constant(NDArray::vectorOf(values)); }

  /// An input without an emitter is left out.
  void addNode(std::string_view op, const Wires& inputs, const Wires& outputs,
               const Settings& settings = {});
  /// Has `body` write into a graph of its own, whose inputs and results have these types.
  GraphProto subgraph(const std::vector<TensorType>& inputs, const std::vector<TensorType>& results,
                      const std::function<Wires(const Wires&)>& body);
  Wires branch(W condition, const std::vector<TensorType>& results,
               const std::function<Wires()>& ifTrue, const std::function<Wires()>& ifFalse);
  /// How many graphs lie around the one that is being written.
  int depth() const { return depth_; }

  /// Whether something has been written that the usual opset lacks, and the next one has.
  bool needsBlocks = false;

 private:
  std::string nameOf(W wire);

  LargeTensors& tensors_;
  GraphProto* target_;
  int depth_ = 0;
  std::set<std::string> names_;
  /// The large constants, each of which is written when it is first read.
  std::map<std::string, NDArray> constants_;
  std::set<std::string> unwritten_;
};

/// `dtype` if `op` takes it, and else a wider one to compute in. That of UINT64 has its bits.
DataType workingType(std::string_view op, DataType dtype);

/// A node with one result, in the dtype of its first input unless one is given. Data of a dtype
/// that the op does not take is widened, and the result cast back.
Wire op(std::string_view name, const Wires& inputs, const Settings& settings = {});
Wire op(std::string_view name, DataType result, const Wires& inputs, const Settings& settings = {});

/// A scalar in the dtype of `like`.
Wire number(W like, Num value);
Wire cast(W x, DataType dtype);
/// A comparison or a logical op.
Wire test(std::string_view name, const Wires& inputs);
Wire select(W condition, W ifTrue, W ifFalse);
/// x * y, but 0 if either is.
Wire productOrZero(W x, W y);
Wire shapeOf(W x);
Wire sizeAt(W x, int64_t axis);
/// Element `i` of a vector.
Wire entry(W list, int64_t i);
/// Scalars and vectors of INT64, as one vector.
Wire join(const Wires& parts);
Wire reshape(W x, W shape);
Wire flatten(W x);
Wire unsqueeze(W x, const List& axes);
Wire transpose(W x, const List& order);
Wire reverse(W x, const List& axes);
/// `reducer` is an op such as "ReduceSum". No axes stands for all.
Wire reduce(std::string_view reducer, W x, const List& axes, bool keepDims);
/// The row-major position of each element of that shape.
Wire numbered(W shape);
/// `x` with each of `updates` combined into the row-major position that `places` has for it.
Wire scatterFlat(W x, W places, W updates, std::string_view reduction);

Wire operator+(W x, W y);
Wire operator-(W x, W y);
Wire operator*(W x, W y);
Wire operator/(W x, W y);
Wire operator+(W x, Num y);
Wire operator-(W x, Num y);
Wire operator*(W x, Num y);
Wire operator/(W x, Num y);
Wire operator<(W x, W y);
Wire operator<(W x, Num y);
Wire equals(W x, Num y);

}  // namespace tapeless::onnx::writing
