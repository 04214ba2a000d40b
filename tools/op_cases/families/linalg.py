"""SDLinalg."""

from math import inf, nan
from typing import Any

import numpy as np
from scipy import linalg, sparse

from op_cases.dtypes import BC, NC, Array, B, F, T
from op_cases.inputs import Input, data, indices, rand, shaped
from op_cases.table import Case, Typed, case, op

# Well conditioned, and with well separated eigenvalues and singular values.
DEFINITE = data([[[4, 1, -1], [0.5, 7, 2], [-1, 2, 11]], [[9, -2, 1], [-2, 5, 0], [1, 1, 2]]])
SQUARE = data([[1, 5, -1], [0.5, 1, 3], [-8, 2, 1]])
TALL = data([[[4, 1], [-1, 2], [2, -0.5]], [[-1, 6], [3, 1], [0.5, 2]]])
WIDE = data([[5, 1, -2], [-1, 2, 0.5]])
NOT_FINITE = data([[[1, nan], [0, 1]], [[inf, 0], [0, 1]]])
NANS = np.full((2, 2, 2), nan)
NOT_SQUARE = case(rand(2, 3)).fails("ShapeError", "'x'", "square")


def symmetric(x: Array) -> Array:
    return np.asarray((x + x.mT) / 2)


def signs(columns: Array) -> Array:
    """Those that make the largest element of each column positive."""
    if columns.size == 0:
        return np.ones(1)
    return np.asarray(
        np.sign(np.take_along_axis(columns, abs(columns).argmax(-2, keepdims=True), -2))
    )


def lu(x: Array) -> tuple[Array, Typed]:
    rows, lower, upper = linalg.lu(x, p_indices=True)
    return np.tril(lower, -1) + upper, Typed(np.argsort(rows), "int64")


def svd(x: Array, full: bool, vectors: bool) -> list[Array]:
    u, s, vt = np.linalg.svd(x, full_matrices=full)
    return [s, u * signs(u), vt.mT * signs(u)] if vectors else [s]


def eigh(x: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(symmetric(x))
    return values, vectors * signs(vectors)


def solve(a: Array, b: Array, adjoint: bool) -> Array:
    return np.asarray(np.linalg.solve(a.mT if adjoint else a, b))


def lstsq(a: Array, b: Array, l2: float, fast: bool) -> Array:
    if l2 == 0:
        return np.asarray(np.linalg.pinv(a) @ b)
    return np.asarray(np.linalg.solve(a.mT @ a + l2 * np.eye(a.shape[-1]), a.mT @ b))


def band(x: Array, lower: int, upper: int) -> Array:
    kept = np.triu(x, -lower) if lower >= 0 else x
    return np.asarray(np.tril(kept, upper) if upper >= 0 else kept)


def near(*inputs: Input, **arguments: Any) -> Case:
    return case(*inputs, **arguments).cancels()


def summed(equation: str, *shapes: tuple[int, ...]) -> Case:
    return near(*(rand(*shape) for shape in shapes), equation=equation)


ENTRIES_AT = indices([[2, 1], [0, 0], [2, 1], [0, 1]])
ENTRIES = [
    op(
        "linalg.cholesky",
        F,
        lambda x: np.linalg.cholesky(symmetric(x)),
        *map(near, (DEFINITE, rand(0, 0), rand(0, 2, 2))),
        case(NOT_FINITE).gives(NANS),
        case(data([[1, 2], [2, 1]])).fails("ValueError", "positive definite"),
        NOT_SQUARE,
        case(rand(2)).fails("ShapeError", "'x'"),
    ),
    op(
        "linalg.tryCholesky",
        F,
        lambda x: (np.linalg.cholesky(symmetric(x)), Typed(np.ones(x.shape[:-2]), "bool")),
        *map(near, (DEFINITE, rand(0, 0), rand(0, 2, 2))),
        case(NOT_FINITE).gives(NANS, Typed(np.zeros(2), "bool")),
        NOT_SQUARE,
    ),
    op(
        "linalg.lu",
        F,
        lu,
        *map(near, (SQUARE, DEFINITE)),
        case(rand(2, 0, 0)).gives(np.zeros((2, 0, 0)), Typed(np.zeros((2, 0)), "int64")),
        NOT_SQUARE,
    ),
    op(
        "linalg.qr",
        F,
        lambda x, full: tuple(np.linalg.qr(x, "complete" if full else "reduced")),
        *(near(x, full=False) for x in (SQUARE, TALL, WIDE, rand(2, 0))),
        *(near(x, full=True) for x in (SQUARE, WIDE)),
        case(NOT_FINITE, full=False).gives(NANS, NANS),
    ),
    op("linalg.qr/fullTriangle", F, lambda x: np.linalg.qr(x, "complete")[1], near(TALL)),
    op(
        "linalg.svd",
        F,
        svd,
        *(near(x, full=False, vectors=True) for x in (SQUARE, TALL, WIDE, rand(0, 2))),
        near(SQUARE, full=True, vectors=True),
        near(TALL, full=True, vectors=False),
        case(data([[2, 0], [0, 2]]), full=False, vectors=False).gradients(np.eye(2)),
        case(NOT_FINITE, full=False, vectors=True).gives(NANS[0], NANS, NANS),
    ),
    op(
        "linalg.eigh",
        F,
        eigh,
        *map(near, (DEFINITE, SQUARE, rand(0, 0))),
        case(NOT_FINITE).gives(NANS[0], NANS),
        NOT_SQUARE,
    ),
    op(
        "linalg.eigh/values",
        F,
        lambda x: eigh(x)[0],
        case(data([[2, 0], [0, 2]])).gradients(np.eye(2)),
    ),
    op(
        "linalg.logdet",
        F,
        lambda x: np.linalg.slogdet(symmetric(x))[1],
        *map(near, (DEFINITE, rand(0, 0))),
        case(data(np.eye(3) * 2.0**100)).only(F - {"float16"}).kink(),
        case(data([[-1]])).fails("ValueError", "positive definite"),
    ),
    op(
        "linalg.solve",
        F,
        solve,
        near(SQUARE, rand(3, 2), adjoint=False),
        near(SQUARE, rand(2, 3, 1), adjoint=True),
        near(DEFINITE, shaped(rand(3)), adjoint=False),
        near(SQUARE, rand(3, 0), adjoint=False),
        case(NOT_FINITE, rand(2, 2), adjoint=False).gives(NANS),
        case(data([[1, 2], [2, 4]]), rand(2, 1), adjoint=False).fails("ValueError", "singular"),
        case(SQUARE, rand(1, 2), adjoint=False).fails("ShapeError", "'x'", "'y'"),
        case(WIDE, rand(2, 1), adjoint=False).fails("ShapeError", "square"),
    ),
    op(
        "linalg.triangularSolve",
        F,
        lambda a, b, lower, adjoint: solve(np.tril(a) if lower else np.triu(a), b, adjoint),
        *(
            near(DEFINITE, rand(3, 2), lower=lower, adjoint=adjoint)
            for lower in (True, False)
            for adjoint in (True, False)
        ),
        case(data([[2, nan], [1, 1]]), data([[2], [3]]), lower=True, adjoint=False).gradients(
            [[0, 0], [-1, -2]], [[0], [1]]
        ),
        case(data([[1, 2], [2, 0]]), rand(2, 1), lower=True, adjoint=False).fails(
            "ValueError", "singular"
        ),
    ),
    op(
        "linalg.lstsq",
        F,
        lstsq,
        *(
            near(a, b, l2=l2, fast=fast)
            for a, b in ((TALL, rand(3, 2)), (WIDE, rand(2, 1)))
            for l2 in (0.0, 0.5)
            for fast in (True, False)
        ),
        near(data([[1, 0], [0, 1]]), rand(2, 1), l2=0.0, fast=False),
        near(data([[1, 2], [2, 4], [0, 0]]), rand(3, 1), l2=0.0, fast=False).kink(),
        near(rand(0, 2), rand(0, 1), l2=0.0, fast=False),
        near(data([[1, 1], [1, 1]]), data([[1], [3]]), l2=0.0, fast=True).kink(),
        case(WIDE, rand(2, 1), l2=-1.0, fast=True).fails("ValueError", "l2"),
        near(rand(0, 2), rand(0, 1), l2=0.0, fast=True),
    ),
    op(
        "linalg.matrixBandPart",
        BC,
        band,
        *(
            case(rand(3, 4), lower=lower, upper=upper)
            for lower, upper in ((1, 0), (-1, 1), (0, -1))
        ),
        case(data([[[1, nan], [inf, 2]]]), lower=0, upper=0),
        case(rand(3), lower=0, upper=0).fails("ShapeError", "'x'"),
    ),
    op(
        "linalg.triu",
        BC,
        np.triu,
        *(case(rand(2, 2, 3), k=k) for k in (0, 1, -1)),
        case(rand(0, 2), k=0),
    ),
    op(
        "linalg.tri",
        B,
        lambda dtype, rows, columns, k: np.tri(rows, columns, k, int),
        *(case(dtype=T, rows=2, columns=3, k=k) for k in (0, 1, -1)),
        case(dtype=T, rows=-1, columns=3, k=0).fails("ShapeError", "-1"),
    ),
    op(
        "linalg.tri/float",
        frozenset(["float32"]),
        lambda rows, columns: np.tri(rows, columns, dtype=int),
        case(rows=3, columns=2),
    ),
    op(
        "linalg.einsum",
        NC,
        lambda *inputs, equation: np.einsum(equation, *inputs),
        summed("ij,jk->ik", (2, 3), (3, 2)),
        summed("bqhd, bkhd -> bhqk", (2, 1, 2, 2), (2, 3, 2, 2)),
        summed("ijk,kjl->li", (2, 3, 2), (2, 3, 1)),
        summed("...ij,...j", (2, 1, 2, 3), (2, 3)),
        summed("i...,i->...", (3, 2), (3,)),
        summed("bi,bi->b", (2, 3), (2, 3)),
        summed("i,j,ij", (2,), (3,), (2, 3)),
        summed("ab,bc,cd->da", (1, 2), (2, 3), (3, 2)),
        summed("b,A", (2,), (3,)),
        summed("ii", (3, 3)),
        summed("iji->ji", (2, 3, 2)),
        summed("ij,k->j", (2, 3), (2,)),
        summed("ij,jk", (2, 1), (3, 2)),
        summed(",i", (), (2,)),
        summed("ij,jk", (2, 0), (0, 3)),
        summed("ij,jk", (2, 3), (2, 2)).fails("ShapeError"),
        summed("ii", (2, 1)).fails("ShapeError"),
        summed("ijk", (2, 3)).fails("ShapeError", "'ijk'", "'x'"),
        *(
            summed(equation, (2, 3)).fails("ValueError", cause)
            for equation, cause in (
                ("ij,j", "2 terms"),
                ("ij->k", "'k'"),
                ("ij->ii", "'i'"),
                ("i1", "letters"),
                ("i...->i", "'...'"),
                ("......", "letters"),
            )
        ),
        summed("iii->i", (3, 3, 3)),
        summed("iijj->ji", (2, 2, 3, 3)),
        summed("ijiji,j", (2, 2, 2, 2, 2), (2,)),
    ),
    op(
        "linalg.expm",
        F,
        linalg.expm,
        case(rand(2, 2, 2)).cancels(),
        case(rand(3, 3, low=-0.5, high=0.5)).cancels(),
        case(data([[0, 0], [0, 0]])),
        case(data([[0, -8], [8, 0]]))
        .cancels()
        .gives([[np.cos(8), -np.sin(8)], [np.sin(8), np.cos(8)]]),
        case(data([[-(2**15), 0], [0, 1]])).kink().gives([[0, 0], [0, np.e]]),
        case(data([[1, 2**40], [0, -1]]))
        .only("float64")
        .kink()
        .gives([[np.e, 2**40 * np.sinh(1)], [0, 1 / np.e]]),
        case(data([[[1]], [[inf]], [[-(2**15)]]])).gives([[[np.e]], [[nan]], [[0]]]),
        case(rand(2, 0, 0)).gives(np.zeros((2, 0, 0))),
        case(rand(2, 3)).fails("ShapeError", "square"),
    ),
    op(
        "linalg.sparseMmul",
        F,
        lambda values, at, x, shape: sparse.coo_array((values, at.T), shape).toarray() @ x,
        case(rand(4), ENTRIES_AT, rand(2), shape=(3, 2)).cancels(),
        case(rand(4), ENTRIES_AT, rand(3, 2), shape=(3, 3)).cancels(),
        case(rand(0), indices(np.zeros((0, 2))), rand(2), shape=(1, 2)).either_zero(),
        case(data([2]), indices([[0, 1]]), data([nan, 3]), shape=(2, 2)).gives([6, 0]),
        case(rand(4), ENTRIES_AT, rand(2), shape=(2, 2)).fails("IndexError", "index 2"),
        case(rand(1), indices([[0, -1]]), rand(2), shape=(2, 2)).fails("IndexError", "index -1"),
        case(rand(3), ENTRIES_AT, rand(2), shape=(3, 2)).fails("ShapeError", "'y'"),
        case(rand(4), ENTRIES_AT, rand(3), shape=(3, 2)).fails("ShapeError", "'z'"),
    ),
    op(
        "linalg.sparseMmul/array",
        F,
        lambda x, dtype: np.array([[0, 2], [0, 0], [-1, 3]]) @ x,
        case(rand(2, 2), dtype=T).cancels(),
        rejects=frozenset(),
    ),
]
