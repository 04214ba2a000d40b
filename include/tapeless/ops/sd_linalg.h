#pragma once

#include <cstdint>
#include <string_view>

#include "tapeless/ops/builder.h"
#include "tapeless/ops/sizes.h"

namespace [[gnu::visibility("default")]] tapeless {

class SparseNDArray;

/// The builders of `sd.linalg()`. Matrices lie in the last two axes, and the others are a batch.
/// A matrix that holds a NaN or an infinity has factors of NaN. Gradients are of any order.
class SDLinalg : public Builders {
 public:
  using Builders::Builders;

  // Factorisations of floating matrices

  /// The lower triangular L for which L L' is (x + x') / 2. Throws ValueError unless that is
  /// positive definite.
  TAPELESS_BUILDER(cholesky, (const SDVariable& x), (x))
  /// The same without an error, so that a graph can try again with a larger diagonal. Gives the
  /// factors, and a BOOL for each matrix that says whether it has one. The others' are NaN, and
  /// pass no gradient on.
  TAPELESS_LIST_BUILDER(tryCholesky, (const SDVariable& x), (x))
  /// For square x: L and U in one matrix, without the unit diagonal of L, and the INT64 order of
  /// the rows of x that L U has. Singular matrices have factors, but no gradient.
  TAPELESS_LIST_BUILDER(lu, (const SDVariable& x), (x))
  /// For x [..., m, n] and k = min(m, n): orthonormal q [..., m, k] and upper triangular r
  /// [..., k, n], with LAPACK's signs. `full` makes k = m. The gradient needs the first min(m, n)
  /// columns of x to be independent, and none flows through a q with more columns than x.
  TAPELESS_LIST_BUILDER(qr, (const SDVariable& x, Flag full = false), (x, full))
  /// For x [..., m, n] and k = min(m, n): the singular values s [..., k] in descending order and,
  /// if `computeUV`, u [..., m, k] and v [..., n, k] for which x = u diag(s) v'. The largest
  /// element of each column of u is positive. `fullUV` makes u and v square; no gradient flows
  /// through one that has gained columns. That of a vector, and the second derivative of a value,
  /// are not finite if the value is repeated to within rounding.
  TAPELESS_LIST_BUILDER(svd, (const SDVariable& x, Flag fullUV = false, Flag computeUV = true),
                        (x, fullUV, computeUV))
  /// The eigenvalues of (x + x') / 2 in ascending order, and the eigenvectors as columns. The
  /// largest element of each is positive. The gradient of a vector, and the second derivative of
  /// a value, are not finite if the value is repeated to within rounding.
  TAPELESS_LIST_BUILDER(eigh, (const SDVariable& x), (x))
  /// The logarithm of the determinant of (x + x') / 2, which must be positive definite.
  TAPELESS_BUILDER(logdet, (const SDVariable& x), (x))
  /// The exponential of square matrices, I + x + x x / 2 + ...
  TAPELESS_BUILDER(expm, (const SDVariable& x), (x))

  // Linear systems

  /// The x for which a x = b, or a' x = b if `adjoint`. b is [..., m, k] or one vector [m], and the
  /// batches broadcast. A pivot that is 0, or only rounding error, throws ValueError.
  TAPELESS_BUILDER(solve, (const SDVariable& a, const SDVariable& b, Flag adjoint = false),
                   (a, b, adjoint))
  /// The same, reading only the lower or the upper triangle of a.
  TAPELESS_BUILDER(triangularSolve,
                   (const SDVariable& a, const SDVariable& b, Flag lower = true,
                    Flag adjoint = false),
                   (a, b, lower, adjoint))
  /// The shortest x that minimises |a x - b|^2 + l2 |x|^2, with b as for `solve`. It takes the
  /// pseudo-inverse, in which singular values below epsilon * max(m, n) of the largest count as 0.
  /// With `fast`, a matrix of full rank takes QR in DOUBLE instead, even if it is badly scaled.
  TAPELESS_BUILDER(lstsq,
                   (const SDVariable& a, const SDVariable& b, double l2 = 0, Flag fast = true),
                   (a, b, l2, fast))

  // Triangles and bands, of boolean, integer or floating data

  /// Keeps the main diagonal, `lower` below it and `upper` above it, and zeroes the rest.
  /// A negative count keeps all on its side.
  TAPELESS_BUILDER(matrixBandPart, (const SDVariable& x, int64_t lower, int64_t upper),
                   (x, lower, upper))
  /// Zeroes what lies below diagonal `k`, which counts upwards from the main one.
  TAPELESS_BUILDER(triu, (const SDVariable& x, int64_t k = 0), (x, k))
  /// Ones on and below diagonal `k`, and zeros above. The dtype is FLOAT unless given.
  TAPELESS_BUILDER(tri, (DataType dtype, int64_t rows, int64_t columns, int64_t k = 0),
                   (dtype, rows, columns, k))
  TAPELESS_BUILDER(tri, (int64_t rows, int64_t columns, int64_t k = 0), (rows, columns, k))

  // Products

  /// NumPy's `einsum` for integer or floating data, as in "bij,bjk->bik": with "...", repeated
  /// letters, an implicit result and axes of size 1 that broadcast. It multiplies first the pair
  /// of inputs whose product is smallest. Ranks must be known.
  TAPELESS_BUILDER(einsum, (std::string_view equation, const Vars& inputs), (equation, inputs))
  /// The product of a sparse matrix of `shape`, {m, n}, and the floating x [n] or [n, columns]. The
  /// matrix has `values` [k] at the integer `indices` [k, 2]; repeats add up. Gradients reach
  /// `values` and `x`. An index outside the shape throws IndexError. It is fastest if `indices` is
  /// a constant.
  TAPELESS_BUILDER(sparseMmul,
                   (const SDVariable& indices, const SDVariable& values, const Sizes& shape,
                    const SDVariable& x),
                   (indices, values, shape, x))
  /// The same for a constant matrix in the dtype of `x`, whose default value is 0.
  TAPELESS_BUILDER(sparseMmul, (const SparseNDArray& matrix, const SDVariable& x), (matrix, x))
};

}  // namespace tapeless
