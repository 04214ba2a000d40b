#include "ops/shape/permute.h"
#include "ops/shape/size_lists.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {

SDVariable SDBase::argsortImpl(const SDVariable& x, int64_t axis, Flag descending) const {
  const SDVariable length = sizeAt(require(x, kNumeric), axis);
  const SDVariable rows = moveAxis(x, axis, -1);
  const auto largestFirst = [&](const SDVariable& keys) {
    return SDNN(graph()).topK(keys, length)[1];
  };
  // Reversing twice leaves equal elements in their order.
  const SDVariable order =
      descending ? largestFirst(rows) : length - 1 - reverse(largestFirst(reverse(rows, -1)), -1);
  return moveAxis(order, -1, axis);
}

SDVariable SDBase::sortImpl(const SDVariable& x, int64_t axis, Flag descending) const {
  return x.math().takeAlongAxis(x, argsort(x, axis, descending), axis);
}

}  // namespace tapeless
