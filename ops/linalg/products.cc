// Products that need no primitive of their own.

#include "ops/shape/checks.h"

namespace tapeless {
namespace {

/// One side of a contraction.
struct Contracted {
  Contracted(SDVariable operand, const std::vector<int64_t>& axes)
      : x(std::move(operand)), summed(axes) {
    const int64_t rank = knownRank(x);
    checkAxes(x, axes);
    const std::vector<bool> isSummed = markAxes(axes, rank);
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (axes.empty() || !isSummed[axis]) kept.push_back(axis);
    }
  }

  SDVariable sizesOf(const std::vector<int64_t>& axes) const {
    Vars sizes;
    for (const int64_t axis : axes) sizes.push_back(x.sd().sizeAt(x, axis));
    return Sizes(sizes).toVariable(x.graph());
  }

  SDVariable lengthOf(const std::vector<int64_t>& axes) const {
    return axes.empty() ? x.sd().constant(int64_t{1}) : sizeOver(x, axes);
  }

  SDVariable permuted(std::vector<int64_t> first, const std::vector<int64_t>& second) const {
    first.insert(first.end(), second.begin(), second.end());
    return x.sd().permute(x, first);
  }

  SDVariable x;
  std::vector<int64_t> summed;
  std::vector<int64_t> kept;
};

}  // namespace

Vars SDBase::batchMmulImpl(const Vars& a, const Vars& b) const {
  return batchMmul(a, b, false, false);
}

Vars SDBase::batchMmulImpl(const Vars& a, const Vars& b, Flag transposeA, Flag transposeB) const {
  if (a.size() != b.size()) {
    throw ValueError("the lists must be equally long, not ", a.size(), " and ", b.size());
  }
  const auto matrix = [](const Vars& list, size_t i) {
    knownRank(list[i]);
    checkRank(list[i], 2);
    return requireShapeOf(list[i], list[0]);
  };
  Vars products;
  for (size_t i = 0; i < a.size(); ++i) {
    products.push_back(mmul(matrix(a, i), matrix(b, i), transposeA, transposeB, false));
  }
  return products;
}

SDVariable SDBase::tensorMmulImpl(const SDVariable& x, const SDVariable& y, const Axes& dimsX,
                                  const Axes& dimsY) const {
  if (dimsX.values.size() != dimsY.values.size()) {
    throw ShapeError("the axes ", dimsX.values, " and ", dimsY.values, " must come in pairs");
  }
  requireSameType(require(x, kArithmetic), y);
  const Contracted left(x, dimsX.values);
  const Contracted right(y, dimsY.values);
  const SDVariable inner = requireEqual(
      left.lengthOf(left.summed), left.sizesOf(left.summed), right.sizesOf(right.summed),
      ShapeError("the axes ", dimsX.values, " and ", dimsY.values, " must have equal sizes"));
  const SDVariable product =
      mmul(reshape(left.permuted(left.kept, left.summed), {left.lengthOf(left.kept), inner}),
           reshape(right.permuted(right.summed, right.kept), {inner, right.lengthOf(right.kept)}));
  return reshape(product, {left.sizesOf(left.kept), right.sizesOf(right.kept)});
}

SDVariable SDBase::tensorMmulImpl(const SDVariable& x, const SDVariable& y, const Axes& dimsX,
                                  const Axes& dimsY, Flag transposeX, Flag transposeY,
                                  Flag transposeZ) const {
  const SDVariable z =
      tensorMmul(transposeX ? transpose(x) : x, transposeY ? transpose(y) : y, dimsX, dimsY);
  return transposeZ ? transpose(z) : z;
}

SDVariable SDMath::crossImpl(const SDVariable& a, const SDVariable& b) const {
  const SDBase sd = a.sd();
  requireSameType(require(a, kNumeric), b);
  if (a.getShape().isScalar() || !Shape{a.getShape()[-1]}.isCompatibleWith({3})) {
    throw ShapeError("the last axis of ", a, " must have size 3");
  }
  const auto turned = [&](const SDVariable& x) { return sd.gather(x, {1, 2, 0}, -1); };
  const SDVariable left = widened(requireShapeOf(a, turned(a)));
  const SDVariable right = widened(requireShapeOf(b, a));
  return castLike(turned(left * turned(right) - turned(left) * right), a);
}

}  // namespace tapeless
