// Reductions across a list of inputs.

#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// The inputs, checked to have one dtype and one shape.
Vars alike(Vars inputs, TypeClass types) {
  if (inputs.empty()) throw ValueError("it needs at least one input");
  require(inputs[0], types);
  for (size_t i = 1; i < inputs.size(); ++i) {
    requireSameType(inputs[0], inputs[i]);
    inputs[i] = requireShapeOf(inputs[i], inputs[0]);
  }
  return inputs;
}

}  // namespace

SDVariable SDMath::mergeAddImpl(const Vars& inputs) const {
  const Vars terms = alike(inputs, kNumeric);
  SDVariable total = widened(terms[0]);
  for (size_t i = 1; i < terms.size(); ++i) total += widened(terms[i]);
  return castLike(total, inputs[0]);
}

SDVariable SDMath::mergeAvgImpl(const Vars& inputs) const {
  const SDBase sd(graph());
  return sd.mean(sd.stack(0, alike(inputs, kFloating)), 0);
}

SDVariable SDMath::mergeMaxImpl(const Vars& inputs) const {
  const SDBase sd(graph());
  return sd.max(sd.stack(0, alike(inputs, kNumeric)), 0);  // Stacked, so that ties share evenly.
}

SDVariable SDMath::mergeMaxIndexImpl(const Vars& inputs, DataType dtype) const {
  const SDBase sd(graph());
  const SDVariable index = sd.argmax(sd.stack(0, alike(inputs, kNumeric)), 0);
  requireDtype(dtype, kIntegers);
  Num(inputs.size() - 1).requireFits(dtype);
  return sd.castTo(index, dtype);
}

}  // namespace tapeless
