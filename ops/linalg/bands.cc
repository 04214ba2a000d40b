#include "ops/linalg/matrix_tools.h"
#include "tapeless/ops/sd_linalg.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

}  // namespace

SDVariable SDLinalg::matrixBandPartImpl(V x, int64_t lower, int64_t upper) const {
  const SDVariable diagonals = diagonalNumbers(require(x, kNotText));
  return keptWhere(x, x.math().logicalAnd(diagonals >= (lower < 0 ? INT64_MIN : -lower),
                                          diagonals <= (upper < 0 ? INT64_MAX : upper)));
}

SDVariable SDLinalg::triuImpl(V x, int64_t k) const {
  return keptWhere(x, diagonalNumbers(require(x, kNotText)) >= k);
}

SDVariable SDLinalg::triImpl(DataType dtype, int64_t rows, int64_t columns, int64_t k) const {
  requireDtype(dtype, kNumericOrBool);
  return (diagonalNumbers(SDBase(graph()).create({rows, columns}, dtype)) <= k).castTo(dtype);
}

SDVariable SDLinalg::triImpl(int64_t rows, int64_t columns, int64_t k) const {
  return tri(DataType::FLOAT, rows, columns, k);
}

}  // namespace tapeless
