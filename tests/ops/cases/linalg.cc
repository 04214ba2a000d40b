#include "tapeless/core/sparse_ndarray.h"
#include "tests/ops/harness/entry.h"

namespace tapeless::testing {
namespace {

SparseNDArray smallSparse(DataType dtype) {
  return SparseNDArray::fromDense(NDArray::of<double>({{0, 2}, {0, 0}, {-1, 3}}).castTo(dtype));
}

// clang-format off
const Family kLinalg("linalg", {
    ENTRY("linalg.cholesky", sd.linalg().cholesky(x)),
    ENTRY("linalg.tryCholesky", sd.linalg().tryCholesky(x)),
    ENTRY("linalg.lu", sd.linalg().lu(x)),
    ENTRY("linalg.qr", sd.linalg().qr(x, c.flag("full"))),
    ENTRY("linalg.qr/fullTriangle", sd.linalg().qr(x, true)[1]),
    ENTRY("linalg.svd", sd.linalg().svd(x, c.flag("full"), c.flag("vectors"))),
    ENTRY("linalg.eigh", sd.linalg().eigh(x)),
    ENTRY("linalg.eigh/values", sd.linalg().eigh(x)[0]),
    ENTRY("linalg.logdet", sd.linalg().logdet(x)),
    ENTRY("linalg.solve", sd.linalg().solve(x, y, c.flag("adjoint"))),
    ENTRY("linalg.triangularSolve", sd.linalg().triangularSolve(x, y, c.flag("lower"), c.flag("adjoint"))),
    ENTRY("linalg.lstsq", sd.linalg().lstsq(x, y, c.real("l2"), c.flag("fast"))),
    ENTRY("linalg.matrixBandPart", sd.linalg().matrixBandPart(x, c.integer("lower"), c.integer("upper"))),
    ENTRY("linalg.triu", sd.linalg().triu(x, c.integer("k"))),
    ENTRY("linalg.tri", sd.linalg().tri(c.dtype("dtype"), c.integer("rows"), c.integer("columns"), c.integer("k"))),
    ENTRY("linalg.tri/float", sd.linalg().tri(c.integer("rows"), c.integer("columns"))),
    ENTRY("linalg.einsum", sd.linalg().einsum(c.text("equation"), c.inputs())),
    ENTRY("linalg.expm", sd.linalg().expm(x)),
    ENTRY("linalg.sparseMmul", sd.linalg().sparseMmul(y, x, c.ints("shape"), z)),
    ENTRY("linalg.sparseMmul/array", sd.linalg().sparseMmul(smallSparse(c.dtype("dtype")), x)),
});
// clang-format on

}  // namespace
}  // namespace tapeless::testing
