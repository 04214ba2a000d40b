#pragma once

#include "tapeless/graph/contexts.h"

namespace tapeless {

/// That of the inputs 0 and 1, [..., m, k] by [..., k, n]. Throws ShapeError if they do not fit.
Shape productShapeOf(const InferContext& c);

}  // namespace tapeless
