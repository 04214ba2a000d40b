#pragma once

#include "ops/building/toolkit.h"

/// What the ops of this folder are written with. Matrices lie in the last two axes.
namespace tapeless {

/// The shape of input 0, which must be FLOAT or DOUBLE matrices. If `square`, the two sizes are
/// checked and completed from each other.
Shape matrixShape(const InferContext& c, bool square);
/// `matrices` with `last` in place of its last two sizes.
Shape withMatrixSizes(const Shape& matrices, const Shape& last);

/// a' b, and a b'.
SDVariable transposedTimes(const SDVariable& a, const SDVariable& b);
SDVariable timesTransposed(const SDVariable& a, const SDVariable& b);

/// The INT64 [m, n] that holds each element's column minus its row.
SDVariable diagonalNumbers(const SDVariable& x);
/// The sizes before the last two.
SDVariable batchSizes(const SDVariable& x);
/// The identity, with the dtype of `like`.
SDVariable identityOfSize(const SDVariable& size, const SDVariable& like);

}  // namespace tapeless
