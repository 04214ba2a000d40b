#include "tapeless/ops/sd_leaves.h"

#include "tapeless/graph/graph.h"

namespace tapeless {
namespace {

void requireTrainable(DataType dtype) {
  if (isFloating(dtype)) return;
  throw TypeError("a trainable variable must be floating point, not ", dtype,
                  ". Cast the data, or make it a constant");
}

SDVariable addVariable(Graph& graph, NDArray values) {
  Value variable = Value::constant(std::move(values));
  variable.kind = VariableType::VARIABLE;
  return {graph, graph.addLeaf(std::move(variable))};
}

}  // namespace

SDVariable SDLeaves::varImpl(const NDArray& values) const {
  requireTrainable(values.dataType());
  return addVariable(graph(), values.dup());
}

SDVariable SDLeaves::varImpl(DataType dtype, const Shape& shape) const {
  requireTrainable(dtype);
  return addVariable(graph(), NDArray::zeros(shape, dtype));
}

SDVariable SDLeaves::varImpl(const WeightInit& init, DataType dtype, const Shape& shape) const {
  requireTrainable(dtype);
  NDArray values = init.draw(dtype, shape, graph().random->forInitialization());
  ++graph().random->initializations;
  return addVariable(graph(), std::move(values));
}

SDVariable SDLeaves::placeHolderImpl(DataType dtype, const Shape& shape) const {
  sizeOf(dtype);  // Throws for a number that is no dtype.
  return {graph(), graph().addLeaf(Value::placeholder({dtype, shape}))};
}

SDVariable SDLeaves::constantImpl(const NDArray& values) const {
  return {graph(), graph().addLeaf(Value::constant(values.dup()))};
}

SDVariable SDLeaves::zeroImpl(DataType dtype, const Shape& shape) const {
  return constant(NDArray::zeros(shape, dtype));
}

SDVariable SDLeaves::oneImpl(DataType dtype, const Shape& shape) const {
  return constant(NDArray::ones(shape, dtype));
}

}  // namespace tapeless
