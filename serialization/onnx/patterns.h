#pragma once

#include "ops/elementwise/element_op.h"
#include "serialization/onnx/node.h"

/// Looking at how a value was computed. Null is the result of no op, so these can be chained.
namespace tapeless::onnx {

/// The inputs of the node that gives `x`, if its op has that name or is that routine's. Else none.
Vars operandsOf(V x, std::string_view op);
Vars operandsOf(V x, Routine routine);

/// What `x` is a copy of.
SDVariable behindIdentities(SDVariable x);
/// The same, perhaps in another floating dtype.
SDVariable behindCopies(SDVariable x);

/// The same as `behindCopies`, but only through casts among `dtype` and the one it is computed in.
SDVariable behindWidening(SDVariable x, DataType dtype);

/// The first operand of that op, if `x` is its result or a copy of that. Null if it is not.
template <class Which>
SDVariable argumentOf(V x, Which op) {
  const Vars operands = operandsOf(behindCopies(x), op);
  return operands.empty() ? SDVariable() : operands[0];
}

/// The axes of the reduction that gives `x`.
ReduceOver reductionOf(V x);

/// Whether `x` is `number`, as well as float32 can tell.
bool isScalarOf(V x, double number);
/// The other operand, if `x` is that op of something and `number`. Null if it is not.
SDVariable besideNumber(V x, Routine op, double number);

}  // namespace tapeless::onnx
