#include "ops/building/toolkit.h"

#include "core/rounding.h"

namespace tapeless {
namespace {

InferContext contextOf(const SDVariable& x) { return x.graph().inferContext({{x.id()}}); }

const Value& sourceOfBroadcast(const Graph& graph, ValueId id) {
  id = graph.behindSwitches(id);
  const Node* producer = graph.producer(id);
  const bool isBroadcast =
      producer != nullptr && producer->op->traits().kind == OpTraits::Kind::Broadcast;
  return graph.value(isBroadcast ? graph.behindSwitches(producer->inputs[0]) : id);
}

}  // namespace

SDVariable require(const SDVariable& x, TypeClass types) {
  requireType(x.graph().value(x.id()), types);
  return x;
}

void requireSameType(const SDVariable& x, const SDVariable& y) {
  x.graph().inferContext(idsOf(x.graph(), {x, y})).requireSameType(0, 1);
}

void requireDtype(DataType dtype, TypeClass types) {
  if (!types.contains(dtype)) {
    throw TypeError("the dtype must be ", types.description, ", not ", dtype);
  }
}

int64_t knownRank(const SDVariable& x) {
  if (!x.getShape().isUnknown()) return x.getShape().rank();
  throw RankError("the rank of ", x, " must be known while building. Reshape it first");
}

void checkRank(const SDVariable& x, int64_t rank) { contextOf(x).requireRank(0, rank); }

void checkRankAtLeast(const SDVariable& x, int64_t rank) {
  contextOf(x).requireRankAtLeast(0, rank);
}

void checkShape(const SDVariable& x, const Shape& shape) { contextOf(x).requireShape(0, shape); }

void checkAxes(const SDVariable& x, const std::vector<int64_t>& axes) {
  ReduceOver{axes}.infer(contextOf(x));
}

SDVariable numberLike(const SDVariable& x, Num number) {
  return x.sd().constant(NDArray::full({}, x.dataType(), number));
}

SDVariable filledLike(const SDVariable& x, DataType dtype, Num number) {
  return broadcastLike(x.sd().constant(NDArray::full({}, dtype, number)), x);
}

std::optional<double> uniformValue(const SDVariable& x) {
  const Value& source = sourceOfBroadcast(x.graph(), x.id());
  if (source.kind != VariableType::CONSTANT || source.array.size() != 1 ||
      !kNumericOrBool.contains(x.dataType())) {
    return std::nullopt;
  }
  return source.array.item();
}

std::optional<double> literalValue(const SDVariable& x) {
  return sourceOfBroadcast(x.graph(), x.id()).isLiteral() ? uniformValue(x) : std::nullopt;
}

SDVariable asIndices(const SDVariable& x) {
  require(x, kIntegers);
  if (x.dataType() != DataType::UINT64) return x.sd().castTo(x, DataType::INT64);
  // A huge value must not wrap round to a negative one, which may have a meaning.
  return x.sd().castTo(x.sd().min(x, numberLike(x, INT64_MAX)), DataType::INT64);
}

SDVariable asClasses(const SDVariable& x, const SDVariable& depth) {
  const SDVariable whole = x.sd().castTo(x, DataType::INT64);
  return isFloating(x.dataType()) ? x.sd().where(depth, whole, x.math().isNaN(x)) : whole;
}

SDVariable widened(const SDVariable& x) { return x.sd().castTo(x, computeType(x.dataType())); }

SDVariable castLike(const SDVariable& x, const SDVariable& like) {
  return x.sd().castTo(x, like.dataType());
}

SDVariable wideEnoughFor(const SDVariable& x, Num number) {
  const double value = number.as<double>();
  if (x.dataType() == DataType::COMPLEX64 && leavesRange(value, DataType::FLOAT)) {
    return x.sd().castTo(x, DataType::COMPLEX128);
  }
  if (!isFloating(x.dataType()) || !leavesRange(value, x.dataType())) return x;
  return leavesRange(value, DataType::FLOAT) ? x.sd().castTo(x, DataType::DOUBLE) : widened(x);
}

SDVariable withNumber(
    const SDVariable& x, Num number,
    const std::function<SDVariable(const SDVariable&, const SDVariable&)>& combine) {
  if (!isComplex(x.dataType())) require(x, kNumeric);
  const SDVariable wide = widened(wideEnoughFor(x, number));
  return castLike(
      combine(wide, x.sd().constant(NDArray::full({}, realType(wide.dataType()), number))), x);
}

SDVariable keptWhere(const SDVariable& x, const SDVariable& keep) {
  return x.sd().where(x, numberLike(x, 0), keep);
}

Shape ReduceOver::infer(const InferContext& c) const {
  if (!c.shape(0).isUnknown()) {
    for (const int64_t axis : axes) c.requireAxis(0, axis);
  }
  return reducedShape(c.shape(0), axes, keepDims);
}

SDVariable ReduceOver::aligned(const SDVariable& result) const {
  return keepDims ? result : insertAxes(result, axes);
}

SDVariable ReduceOver::fromKept(const SDVariable& kept) const {
  if (keepDims) return kept;
  return axes.empty() ? kept.sd().reshape(kept, {}) : dropAxes(kept, axes);
}

}  // namespace tapeless
