#include "ops/shape/size_lists.h"

namespace tapeless {

SDVariable SDBase::rollImpl(const SDVariable& x, const SDInteger& shift, int64_t axis) const {
  const SDVariable length = sizeAt(x, axis);
  const SDVariable period = scalarMax(length, 1);
  const SDVariable start = length - x.math().floorMod(shift.toVariable(graph()), period);
  // Tile programs read slices where they lie, but their sizes must not depend on data.
  const SDVariable rolled =
      shift.number() ? concat(axis, {sliceAxis(x, axis, start, -1), sliceAxis(x, axis, 0, start)})
                     : gather(x, x.math().floorMod(positionsBelow(length) + start, period), axis);
  return requireShapeOf(rolled, x);
}

}  // namespace tapeless
