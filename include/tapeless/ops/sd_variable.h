#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tapeless/core/ndarray.h"
#include "tapeless/graph/value_id.h"
#include "tapeless/ops/arguments.h"

// NOLINTBEGIN(bugprone-macro-parentheses): `params` is a whole parameter list.
#define TAPELESS_TAIL(...) __VA_OPT__(, ) __VA_ARGS__
#define TAPELESS_HEAD(...) __VA_ARGS__ __VA_OPT__(, )
/// Declares a method with and without a leading name for its result, as `TAPELESS_BUILDER` does.
#define TAPELESS_METHOD(fn, params, args)                                    \
  SDVariable fn(TAPELESS_HEAD params SourceLine line = TAPELESS_HERE) const; \
  template <class Line = SourceLine>                                         \
  SDVariable fn params const {                                               \
    return fn(TAPELESS_HEAD args Line::unknown());                           \
  }                                                                          \
  SDVariable fn(Name name TAPELESS_TAIL params) const;
// NOLINTEND(bugprone-macro-parentheses)

namespace [[gnu::visibility("default")]] tapeless {

class Feeds;
class SDBase;
struct SDIndex;
class SDMath;
struct Subscript;
class Sizes;

/// A value in a graph: a weight, a constant, a placeholder or an op's output.
/// It is a cheap handle, and keeps its graph alive.
class SDVariable {
 public:
  /// Refers to nothing. Using it throws ValueError.
  SDVariable() = default;
  SDVariable(Graph& graph, ValueId id);

  bool isNull() const { return graph_ == nullptr; }
  Graph& graph() const;
  ValueId id() const { return id_; }
  /// Whether the two are handles of one value.
  bool isSameAs(const SDVariable& other) const {
    return graph_ == other.graph_ && id_ == other.id_;
  }

  /// Empty for a value inside a builder.
  std::string name() const;
  /// Gives it this name, inside the current scope. Throws ValueError if that is taken.
  SDVariable rename(Name name) const;
  DataType dataType() const;
  /// As far as it is known while building.
  const Shape& getShape() const;
  VariableType variableType() const;
  bool isConstant() const { return variableType() == VariableType::CONSTANT; }
  bool isPlaceHolder() const { return variableType() == VariableType::PLACEHOLDER; }

  /// A copy of the data of a variable or constant. Anything else is evaluated without feeds.
  NDArray getArr() const;
  /// Copies new data, of the same type, into a variable or constant.
  void setArray(const NDArray& array) const;
  SDVariable convertToConstant() const;
  SDVariable convertToVariable() const;
  SDVariable markAsLoss() const;

  /// Computes its value, in inference mode.
  NDArray eval() const;
  NDArray eval(const Feeds& feeds) const;
  /// The gradient of the graph's losses with respect to it, as a new variable.
  SDVariable gradient() const;

  /// The builders of its graph.
  SDBase sd() const;
  SDMath math() const;

  /// The builder that made it, or the op of an imported model. Empty for a variable, constant or
  /// placeholder.
  std::string opName() const;
  /// The variables that were given to that call, in order, and then those that its bodies use.
  /// Plain numbers are left out, and so are an imported model's small constants.
  std::vector<SDVariable> inputs() const;
  /// The results of the calls that have it among their `inputs`.
  std::vector<SDVariable> readers() const;

  /// `x[2]`, `x[{i, SDIndex::interval(1, 3)}]`: `createView`, with a number or a scalar variable
  /// for a point. A variable of higher rank, alone, gathers along axis 0.
  SDVariable operator[](const Subscript& subscript) const;

  // The builders of `math()`, with this as their first input. Each also takes a leading name.

  TAPELESS_METHOD(add, (const SDVariable& y), (y))
  TAPELESS_METHOD(add, (Num y), (y))
  TAPELESS_METHOD(sub, (const SDVariable& y), (y))
  TAPELESS_METHOD(sub, (Num y), (y))
  TAPELESS_METHOD(mul, (const SDVariable& y), (y))
  TAPELESS_METHOD(mul, (Num y), (y))
  TAPELESS_METHOD(div, (const SDVariable& y), (y))
  TAPELESS_METHOD(div, (Num y), (y))
  TAPELESS_METHOD(rsub, (const SDVariable& y), (y))
  TAPELESS_METHOD(rsub, (Num y), (y))
  TAPELESS_METHOD(rdiv, (const SDVariable& y), (y))
  TAPELESS_METHOD(rdiv, (Num y), (y))
  TAPELESS_METHOD(mod, (const SDVariable& y), (y))
  TAPELESS_METHOD(mod, (Num y), (y))
  TAPELESS_METHOD(pow, (const SDVariable& y), (y))
  TAPELESS_METHOD(pow, (Num y), (y))
  TAPELESS_METHOD(squaredDifference, (const SDVariable& y), (y))
  TAPELESS_METHOD(squaredDifference, (Num y), (y))
  TAPELESS_METHOD(neg, (), ())
  /// `floorDiv`.
  TAPELESS_METHOD(fdiv, (const SDVariable& y), (y))
  TAPELESS_METHOD(fdiv, (Num y), (y))

  // Those of `SDBase`, likewise.

  TAPELESS_METHOD(eq, (const SDVariable& y), (y))
  TAPELESS_METHOD(eq, (Num y), (y))
  TAPELESS_METHOD(neq, (const SDVariable& y), (y))
  TAPELESS_METHOD(neq, (Num y), (y))
  TAPELESS_METHOD(lt, (const SDVariable& y), (y))
  TAPELESS_METHOD(lt, (Num y), (y))
  TAPELESS_METHOD(lte, (const SDVariable& y), (y))
  TAPELESS_METHOD(lte, (Num y), (y))
  TAPELESS_METHOD(gt, (const SDVariable& y), (y))
  TAPELESS_METHOD(gt, (Num y), (y))
  TAPELESS_METHOD(gte, (const SDVariable& y), (y))
  TAPELESS_METHOD(gte, (Num y), (y))
  TAPELESS_METHOD(sum, (const Axes& axes = {}), (axes))
  TAPELESS_METHOD(sum, (Flag keepDims, const Axes& axes = {}), (keepDims, axes))
  TAPELESS_METHOD(mean, (const Axes& axes = {}), (axes))
  TAPELESS_METHOD(mean, (Flag keepDims, const Axes& axes = {}), (keepDims, axes))
  TAPELESS_METHOD(prod, (const Axes& axes = {}), (axes))
  TAPELESS_METHOD(prod, (Flag keepDims, const Axes& axes = {}), (keepDims, axes))
  TAPELESS_METHOD(min, (const Axes& axes = {}), (axes))
  TAPELESS_METHOD(min, (Flag keepDims, const Axes& axes = {}), (keepDims, axes))
  TAPELESS_METHOD(max, (const Axes& axes = {}), (axes))
  TAPELESS_METHOD(max, (Flag keepDims, const Axes& axes = {}), (keepDims, axes))
  TAPELESS_METHOD(norm1, (const Axes& axes = {}), (axes))
  TAPELESS_METHOD(norm1, (Flag keepDims, const Axes& axes = {}), (keepDims, axes))
  TAPELESS_METHOD(norm2, (const Axes& axes = {}), (axes))
  TAPELESS_METHOD(norm2, (Flag keepDims, const Axes& axes = {}), (keepDims, axes))
  TAPELESS_METHOD(normmax, (const Axes& axes = {}), (axes))
  TAPELESS_METHOD(normmax, (Flag keepDims, const Axes& axes = {}), (keepDims, axes))
  TAPELESS_METHOD(argmax, (const Axes& axes = {}), (axes))
  TAPELESS_METHOD(argmax, (Flag keepDims, const Axes& axes = {}), (keepDims, axes))
  TAPELESS_METHOD(argmin, (const Axes& axes = {}), (axes))
  TAPELESS_METHOD(argmin, (Flag keepDims, const Axes& axes = {}), (keepDims, axes))
  TAPELESS_METHOD(dot, (const SDVariable& y, const Axes& axes = {}), (y, axes))
  TAPELESS_METHOD(dot, (const SDVariable& y, Flag keepDims, const Axes& axes = {}),
                  (y, keepDims, axes))
  TAPELESS_METHOD(mmul, (const SDVariable& y), (y))
  TAPELESS_METHOD(mmul, (const SDVariable& y, Flag transposeX, Flag transposeY, Flag transposeZ),
                  (y, transposeX, transposeY, transposeZ))
  TAPELESS_METHOD(castTo, (DataType dtype), (dtype))
  TAPELESS_METHOD(reshape, (const Sizes& shape), (shape))
  TAPELESS_METHOD(permute, (const Sizes& order), (order))
  TAPELESS_METHOD(shape, (), ())
  TAPELESS_METHOD(rank, (), ())
  /// `standardDeviation`.
  TAPELESS_METHOD(std, (Flag biasCorrected, const Axes& axes = {}), (biasCorrected, axes))
  TAPELESS_METHOD(std, (Flag biasCorrected, Flag keepDims, const Axes& axes = {}),
                  (biasCorrected, keepDims, axes))
  /// `size`.
  TAPELESS_METHOD(length, (), ())
  /// `identity`.
  TAPELESS_METHOD(dup, (), ())
  /// `scalarSet`: a new value. This one does not change.
  TAPELESS_METHOD(assign, (Num value), (value))
  /// Both are `createView`.
  TAPELESS_METHOD(get, (const std::vector<SDIndex>& selectors), (selectors))
  TAPELESS_METHOD(getView, (const std::vector<SDIndex>& selectors), (selectors))

 private:
  std::shared_ptr<Graph> graph_;
  ValueId id_ = kNoValue;
};

using Vars = std::vector<SDVariable>;

/// "'hidden' float32[?, 128]"
std::string toString(const SDVariable& variable);
template <std::same_as<SDVariable> T>  // A template, so that one of the user's own goes first.
std::ostream& operator<<(std::ostream& out, const T& variable) {
  return out << toString(variable);
}

/// How an `SDVariable` reaches the layers above it. `SameDiff` installs one in its graph.
class GraphHost {
 public:
  virtual ~GraphHost() = default;
  virtual NDArray eval(const SDVariable& variable, const Feeds& feeds) = 0;
  virtual SDVariable gradient(const SDVariable& variable) = 0;
};

}  // namespace tapeless
