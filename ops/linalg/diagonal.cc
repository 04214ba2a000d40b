#include "ops/linalg/diagonal.h"

#include "ops/linalg/matrix_tools.h"
#include "ops/shape/checks.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable rowNumbers(V rows) { return insertAxes(positionsBelow(rows), {1}); }

SDVariable identityMask(V rows, V columns) {
  return rows.sd().eq(rowNumbers(rows), positionsBelow(columns));
}

SDVariable identities(V rows, V columns, V batch, DataType dtype) {
  const SDBase sd = rows.sd();
  return broadcastTo(sd.castTo(identityMask(rows, columns), dtype),
                     Sizes{batch, rows, columns}.toVariable(sd.graph()));
}

}  // namespace

SDVariable mainDiagonals(V x) {
  const SDBase sd = x.sd();
  checkRankAtLeast(x, 2);
  const SDVariable columns = sd.sizeAt(x, -1);
  const SDVariable length = sd.min(sd.sizeAt(x, -2), columns);
  const SDVariable flat = sd.reshape(x, {batchSizes(x), sizeOver(x, {-2, -1})});
  return sd.gather(flat, positionsBelow(length) * (columns + 1), -1);
}

SDVariable diagonalMask(V x) { return identityMask(x.sd().sizeAt(x, -2), x.sd().sizeAt(x, -1)); }

SDVariable SDMath::eyeImpl(int64_t rows) const { return eye(rows, rows); }

SDVariable SDMath::eyeImpl(int64_t rows, int64_t columns, DataType dtype, const Axes& batch) const {
  const SDBase sd(graph());
  requireDtype(dtype, kNumericOrBool);
  return identities(sd.constant(rows), sd.constant(columns),
                    Sizes(batch.values).toVariable(graph()), dtype);
}

SDVariable SDMath::eyeImpl(V rows) const { return eye(rows, rows); }

SDVariable SDMath::eyeImpl(V rows, V columns) const {
  return eye(rows, columns, Sizes().toVariable(graph()));
}

SDVariable SDMath::eyeImpl(V rows, V columns, V batch) const {
  return identities(asIndices(requireScalar(rows)), asIndices(requireScalar(columns)),
                    asIndices(requireVector(batch)), DataType::FLOAT);
}

SDVariable SDMath::diagImpl(V x) const {
  const SDBase sd = x.sd();
  if (knownRank(require(x, kArithmetic)) == 0) {
    throw RankError(toString(x), " must have rank 1 or more");
  }
  const SDVariable matrix =
      sd.where(flattened(x), numberLike(x, 0), identityMask(sd.size(x), sd.size(x)));
  return sd.reshape(matrix, {sd.shape(x), sd.shape(x)});
}

SDVariable SDMath::diagPartImpl(V x) const {
  const SDBase sd = x.sd();
  const int64_t rank = knownRank(require(x, kArithmetic));
  if (rank == 0 || rank % 2 != 0) throw RankError(toString(x), " must have an even rank above 0");
  const SDVariable half = sd.slice(sd.shape(x), {0}, {rank / 2});
  const SDVariable checked = requireShapeOf(x, sd.create({half, half}, x.dataType()));
  const SDVariable size = sd.size(sd.create(half, x.dataType()));
  return sd.reshape(mainDiagonals(sd.reshape(checked, {size, size})), half);
}

SDVariable SDMath::setDiagImpl(V x, V diagonal) const {
  const SDBase sd = x.sd();
  requireSameType(require(x, kArithmetic), diagonal);
  const SDVariable checked = requireShapeOf(diagonal, mainDiagonals(x));
  const SDVariable nearest = sd.min(rowNumbers(sd.sizeAt(x, -2)), positionsBelow(sd.sizeAt(x, -1)));
  return sd.where(sd.gather(checked, nearest, -1), x, diagonalMask(x));
}

SDVariable SDMath::traceImpl(V x) const {
  return x.sd().sum(mainDiagonals(require(x, kArithmetic)), -1);
}

}  // namespace tapeless
