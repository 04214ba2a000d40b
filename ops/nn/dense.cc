#include "ops/shape/checks.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {

SDVariable SDNN::linearImpl(const SDVariable& x, const SDVariable& w, const SDVariable& b) const {
  checkRank(w, 2);
  if (!b.getShape().isCompatibleWith({w.getShape()[1]})) {
    throw ShapeError("the bias ", b, " must have one element for each column of ", w);
  }
  const bool isSettled = !w.getShape().hasUnknownDimension() && !b.getShape().hasUnknownDimension();
  const SDVariable product = x.sd().mmul(require(x, kFloating), w);
  return product + (isSettled ? b : requireShape(b, {x.sd().sizeAt(w, 1)}));
}

SDVariable SDNN::reluLayerImpl(const SDVariable& x, const SDVariable& w,
                               const SDVariable& b) const {
  return relu(linear(x, w, b));
}

SDVariable SDNN::biasAddImpl(const SDVariable& x, const SDVariable& bias, Flag nchw) const {
  requireSameType(require(x, kFloating), bias);
  const int64_t axis = nchw ? 1 : -1;
  return x + alongAxisOf(requireShape(bias, {x.sd().sizeAt(x, axis)}), x, axis);
}

}  // namespace tapeless
