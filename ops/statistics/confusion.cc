#include "ops/shape/checks.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable tally(V labels, V predictions, V weights, V classes) {
  const SDBase sd = labels.sd();
  const SDVariable rows = requireVector(labels);
  const auto checked = [&](V each) {
    return sd.gather(positionsBelow(classes), requireShapeOf(require(each, kIntegers), rows), 0);
  };
  const SDVariable cells = checked(labels) * classes + checked(predictions);
  const SDVariable amounts = widened(requireShapeOf(require(weights, kNumeric), rows));
  const SDVariable zeros = sd.create({classes, classes}, amounts.dataType());
  return castLike(reshapeLike(sd.scatterAdd(flattened(zeros), cells, amounts), zeros), weights);
}

}  // namespace

SDVariable SDMath::confusionMatrixImpl(V labels, V predictions) const {
  return confusionMatrix(labels, predictions, DataType::INT32);
}

SDVariable SDMath::confusionMatrixImpl(V labels, V predictions, DataType dtype) const {
  requireDtype(dtype, kNumeric);
  const SDBase sd = labels.sd();
  return sd.castTo(confusionMatrix(labels, predictions, sd.onesLike(labels, DataType::INT64)),
                   dtype);
}

SDVariable SDMath::confusionMatrixImpl(V labels, V predictions, int64_t classes) const {
  return confusionMatrix(labels, predictions, labels.sd().onesLike(labels, DataType::INT32),
                         classes);
}

SDVariable SDMath::confusionMatrixImpl(V labels, V predictions, V weights) const {
  const SDBase sd = labels.sd();
  const SDVariable largest = sd.max(sd.max(asIndices(labels)), sd.max(asIndices(predictions)));
  return tally(labels, predictions, weights, sd.clipByValue(largest, -1, INT64_MAX - 1) + 1);
}

SDVariable SDMath::confusionMatrixImpl(V labels, V predictions, int64_t classes, V weights) const {
  return confusionMatrix(labels, predictions, weights, classes);
}

SDVariable SDMath::confusionMatrixImpl(V labels, V predictions, V weights, int64_t classes) const {
  if (classes < 0) throw ValueError("there cannot be ", classes, " classes");
  return tally(labels, predictions, weights, labels.sd().constant(classes));
}

}  // namespace tapeless
