#pragma once

#include "ops/complex/parts.h"

namespace tapeless {

/// An element-wise op of which some input is complex. Null if it has no meaning for those.
SDVariable complexElementwise(ElementOp op, const Vars& inputs);

/// A product of real data, such as `mmul`, extended to factors of which one or both are complex.
SDVariable complexProduct(const SDVariable& x, const SDVariable& y,
                          SDVariable (*product)(const SDVariable&, const SDVariable&));

/// Bool, integer, floating or complex data as complex data.
SDVariable castToComplex(const SDVariable& x, DataType dtype);

}  // namespace tapeless
