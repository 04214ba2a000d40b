#pragma once

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

struct Suppression {
  SDVariable most;            ///< Of the boxes to choose for each image and class.
  SDVariable overlapLimit;    ///< The intersection over union above which a box goes.
  SDVariable scoreThreshold;  ///< Null lets in every score but NaN.
  bool hasCentres = false;    ///< Whether a box is its centre and its sizes, and not two corners.
};

/// For `boxes` [batch, n, 4] and `scores` [batch, classes, n], the INT64 [k, 3] that holds the
/// image, the class and the box of each choice.
SDVariable suppressOverlaps(const SDVariable& boxes, const SDVariable& scores,
                            const Suppression& how);

}  // namespace tapeless
