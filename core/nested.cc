#include "tapeless/core/nested.h"

#include "tapeless/core/errors.h"

namespace tapeless {

void detail::throwRagged(const Shape& expected, size_t axis) {
  throw ShapeError("the nested values are ragged: their first items give the shape ", expected,
                   ", but others differ at depth ", axis);
}

}  // namespace tapeless
