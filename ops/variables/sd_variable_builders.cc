// The methods of SDVariable that call a builder on it.

#include "tapeless/ops/sd_base.h"
#include "tapeless/ops/sd_math.h"

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are whole parameter and argument lists.
#define TAPELESS_FORWARD(fn, builder, params, args)                 \
  SDVariable SDVariable::fn(TAPELESS_HEAD params SourceLine line) const { \
    return builder(*this TAPELESS_TAIL args, line);                 \
  }                                                                 \
  SDVariable SDVariable::fn(Name name TAPELESS_TAIL params) const { \
    return builder(name, *this TAPELESS_TAIL args);                 \
  }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

namespace tapeless {

TAPELESS_FORWARD(add, math().add, (const SDVariable& y), (y))
TAPELESS_FORWARD(add, math().add, (Num y), (y))
TAPELESS_FORWARD(sub, math().sub, (const SDVariable& y), (y))
TAPELESS_FORWARD(sub, math().sub, (Num y), (y))
TAPELESS_FORWARD(mul, math().mul, (const SDVariable& y), (y))
TAPELESS_FORWARD(mul, math().mul, (Num y), (y))
TAPELESS_FORWARD(div, math().div, (const SDVariable& y), (y))
TAPELESS_FORWARD(div, math().div, (Num y), (y))
TAPELESS_FORWARD(rsub, math().rsub, (const SDVariable& y), (y))
TAPELESS_FORWARD(rsub, math().rsub, (Num y), (y))
TAPELESS_FORWARD(rdiv, math().rdiv, (const SDVariable& y), (y))
TAPELESS_FORWARD(rdiv, math().rdiv, (Num y), (y))
TAPELESS_FORWARD(mod, math().mod, (const SDVariable& y), (y))
TAPELESS_FORWARD(mod, math().mod, (Num y), (y))
TAPELESS_FORWARD(pow, math().pow, (const SDVariable& y), (y))
TAPELESS_FORWARD(pow, math().pow, (Num y), (y))
TAPELESS_FORWARD(squaredDifference, math().squaredDifference, (const SDVariable& y), (y))
TAPELESS_FORWARD(squaredDifference, math().squaredDifference, (Num y), (y))
TAPELESS_FORWARD(neg, math().neg, (), ())
TAPELESS_FORWARD(fdiv, math().floorDiv, (const SDVariable& y), (y))
TAPELESS_FORWARD(fdiv, math().floorDiv, (Num y), (y))
TAPELESS_FORWARD(eq, sd().eq, (const SDVariable& y), (y))
TAPELESS_FORWARD(eq, sd().eq, (Num y), (y))
TAPELESS_FORWARD(neq, sd().neq, (const SDVariable& y), (y))
TAPELESS_FORWARD(neq, sd().neq, (Num y), (y))
TAPELESS_FORWARD(lt, sd().lt, (const SDVariable& y), (y))
TAPELESS_FORWARD(lt, sd().lt, (Num y), (y))
TAPELESS_FORWARD(lte, sd().lte, (const SDVariable& y), (y))
TAPELESS_FORWARD(lte, sd().lte, (Num y), (y))
TAPELESS_FORWARD(gt, sd().gt, (const SDVariable& y), (y))
TAPELESS_FORWARD(gt, sd().gt, (Num y), (y))
TAPELESS_FORWARD(gte, sd().gte, (const SDVariable& y), (y))
TAPELESS_FORWARD(gte, sd().gte, (Num y), (y))
TAPELESS_FORWARD(sum, sd().sum, (const Axes& axes), (axes))
TAPELESS_FORWARD(sum, sd().sum, (Flag keepDims, const Axes& axes), (keepDims, axes))
TAPELESS_FORWARD(mean, sd().mean, (const Axes& axes), (axes))
TAPELESS_FORWARD(mean, sd().mean, (Flag keepDims, const Axes& axes), (keepDims, axes))
TAPELESS_FORWARD(prod, sd().prod, (const Axes& axes), (axes))
TAPELESS_FORWARD(prod, sd().prod, (Flag keepDims, const Axes& axes), (keepDims, axes))
TAPELESS_FORWARD(min, sd().min, (const Axes& axes), (axes))
TAPELESS_FORWARD(min, sd().min, (Flag keepDims, const Axes& axes), (keepDims, axes))
TAPELESS_FORWARD(max, sd().max, (const Axes& axes), (axes))
TAPELESS_FORWARD(max, sd().max, (Flag keepDims, const Axes& axes), (keepDims, axes))
TAPELESS_FORWARD(norm1, sd().norm1, (const Axes& axes), (axes))
TAPELESS_FORWARD(norm1, sd().norm1, (Flag keepDims, const Axes& axes), (keepDims, axes))
TAPELESS_FORWARD(norm2, sd().norm2, (const Axes& axes), (axes))
TAPELESS_FORWARD(norm2, sd().norm2, (Flag keepDims, const Axes& axes), (keepDims, axes))
TAPELESS_FORWARD(normmax, sd().normmax, (const Axes& axes), (axes))
TAPELESS_FORWARD(normmax, sd().normmax, (Flag keepDims, const Axes& axes), (keepDims, axes))
TAPELESS_FORWARD(argmax, sd().argmax, (const Axes& axes), (axes))
TAPELESS_FORWARD(argmax, sd().argmax, (Flag keepDims, const Axes& axes), (keepDims, axes))
TAPELESS_FORWARD(argmin, sd().argmin, (const Axes& axes), (axes))
TAPELESS_FORWARD(argmin, sd().argmin, (Flag keepDims, const Axes& axes), (keepDims, axes))
TAPELESS_FORWARD(dot, sd().dot, (const SDVariable& y, const Axes& axes), (y, axes))
TAPELESS_FORWARD(dot, sd().dot, (const SDVariable& y, Flag keepDims, const Axes& axes),
                 (y, keepDims, axes))
TAPELESS_FORWARD(mmul, sd().mmul, (const SDVariable& y), (y))
TAPELESS_FORWARD(mmul, sd().mmul,
                 (const SDVariable& y, Flag transposeX, Flag transposeY, Flag transposeZ),
                 (y, transposeX, transposeY, transposeZ))
TAPELESS_FORWARD(castTo, sd().castTo, (DataType dtype), (dtype))
TAPELESS_FORWARD(reshape, sd().reshape, (const Sizes& shape), (shape))
TAPELESS_FORWARD(permute, sd().permute, (const Sizes& order), (order))
TAPELESS_FORWARD(shape, sd().shape, (), ())
TAPELESS_FORWARD(rank, sd().rank, (), ())
TAPELESS_FORWARD(std, sd().standardDeviation, (Flag biasCorrected, const Axes& axes),
                 (biasCorrected, axes))
TAPELESS_FORWARD(std, sd().standardDeviation, (Flag biasCorrected, Flag keepDims, const Axes& axes),
                 (biasCorrected, keepDims, axes))
TAPELESS_FORWARD(length, sd().size, (), ())
TAPELESS_FORWARD(dup, sd().identity, (), ())
TAPELESS_FORWARD(assign, sd().scalarSet, (Num value), (value))
TAPELESS_FORWARD(get, sd().createView, (const std::vector<SDIndex>& selectors), (selectors))
TAPELESS_FORWARD(getView, sd().createView, (const std::vector<SDIndex>& selectors), (selectors))

SDVariable SDVariable::operator[](const Subscript& subscript) const {
  const std::vector<SDIndex>& selectors = subscript.selectors;
  if (selectors.size() == 1 && selectors[0].kind == SDIndex::Kind::Point && selectors[0].begin) {
    for (const SDVariable& indices : selectors[0].begin->variables()) {
      if (indices.getShape().rank() > 0) return sd().gather(*this, indices, 0, subscript.line);
    }
  }
  return sd().createView(*this, selectors, subscript.line);
}

}  // namespace tapeless

#undef TAPELESS_FORWARD
