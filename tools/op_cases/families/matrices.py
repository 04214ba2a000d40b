"""SDMath's matrices, vectors and lists."""

from math import isqrt, nan
from typing import Any

import numpy as np

from op_cases.dtypes import NC, A, Array, B, F, I, N, T
from op_cases.inputs import data, indices, rand
from op_cases.table import Case, Entry, Typed, case, op


def eye(rows: Any, columns: Any = None, batch: Any = (), **_: Any) -> Array:
    matrix = np.eye(int(rows), None if columns is None else int(columns))
    return np.broadcast_to(matrix, (*batch, *matrix.shape))


def diag_part(x: Array) -> Array:
    side = isqrt(x.size)
    return x.reshape(side, side).diagonal().reshape(x.shape[: x.ndim // 2])


def set_diag(x: Array, diagonal: Array) -> Array:
    steps = np.arange(diagonal.shape[-1])
    x[..., steps, steps] = diagonal
    return x


def confusion(
    labels: Array, predictions: Array, weights: Any = 1, classes: int | None = None, **_: Any
) -> Array:
    side = int(np.max([*labels, *predictions], initial=0)) + 1 if classes is None else classes
    matrix = np.zeros((side, side), np.asarray(weights).dtype)
    np.add.at(matrix, (labels, predictions), weights)
    return matrix


def list_diff(x: Array, y: Array) -> tuple[Array, Typed]:
    positions = np.flatnonzero(~np.isin(x, y))
    return x[positions], Typed(positions, "int64")


def meshgrid(name: str, **cartesian: bool) -> Entry:
    return op(
        name,
        A,
        lambda *inputs, cartesian=True: np.meshgrid(*inputs, indexing="xy" if cartesian else "ij"),
        case(rand(2), rand(3), rand(1), **cartesian),
        case(rand(2), **cartesian),
        case(rand(0), rand(2), **cartesian),
        case(rand(2), rand(2, 1), **cartesian).fails("ShapeError", "'y'"),
        case(**cartesian).fails("ValueError", "at least one"),
    )


def square_cases() -> list[Case]:
    return [
        case(
            data([[[0.5, 2, 0], [0, 1, 3], [4, 1, 0.5]], [[3, 1, 0], [1, -2, 0.5], [0, 1, 2]]])
        ).cancels(),
        case(rand(1, 1)),
        case(rand(2, 0, 0)),
        case(rand(0, 2, 2)),
        case(rand(2, 3)).fails("ShapeError", "square"),
        case(rand(2)).fails("RankError"),
    ]


LABELS, PREDICTIONS = indices([1, 0, 1]), indices([0, 0, 0])
WEIGHTED = (
    case(LABELS, PREDICTIONS, rand(3), classes=3).cancels(),
    case(LABELS, PREDICTIONS, rand(3), classes=1).fails("IndexError", "1"),
)
ONE_NAN = data([[[1, 0], [nan, 1]], [[0, 2], [4, 0]]])

ENTRIES = [
    op(
        "math.eye",
        frozenset({"float32"}),
        eye,
        case(rows=2),
        case(rows=0),
        case(rows=-1).fails("ShapeError", "-1"),
    ),
    op(
        "math.eye/columns",
        B,
        eye,
        case(rows=2, columns=3, dtype=T, batch=()),
        case(rows=2, columns=1, dtype=T, batch=(2, 1)),
        case(rows=1, columns=1, dtype=T, batch=(-1,)).fails("ShapeError", "-1"),
    ),
    op(
        "math.eye/variable",
        I,
        eye,
        case(data(2)),
        case(data(-2)).fails("ShapeError", "-2"),
        case(data([2])).fails("ShapeError", "'x'"),
        result="float32",
    ),
    op("math.eye/variables", I, eye, case(data(3), indices(2)), result="float32"),
    op("math.eye/batch", I, eye, case(data(1), data(2), indices([2])), result="float32"),
    op(
        "math.diag",
        NC,
        lambda x: np.diag(x.ravel()).reshape(x.shape * 2),
        *(case(x) for x in (rand(3), rand(2, 1), rand(0), data([nan, 1]))),
        case(rand()).fails("RankError", "'x'"),
    ),
    op(
        "math.diagPart",
        NC,
        diag_part,
        *(case(x) for x in (rand(3, 3), rand(1, 2, 1, 2), rand(0, 0))),
        case(rand(1, 2, 2, 1)).fails("ShapeError", "'x'"),
        case(rand(2)).fails("RankError", "'x'"),
    ),
    op(
        "math.setDiag",
        NC,
        set_diag,
        case(rand(2, 3), rand(2)),
        case(rand(2, 3, 2), rand(2, 2)),
        case(rand(2, 0), rand(0)),
        case(rand(2, 3), rand(3)).fails("ShapeError", "'y'"),
    ),
    op(
        "math.trace",
        NC,
        lambda x: np.trace(x, axis1=-2, axis2=-1),
        *(case(x).cancels() for x in (rand(2, 3), rand(2, 3, 2), rand(2, 0), rand(0, 2, 2))),
        case(data([[1, nan], [nan, 2]])).gradients(np.eye(2)),
        case(rand(2)).fails("ShapeError", "'x'"),
    ),
    op(
        "math.matrixDeterminant",
        F,
        np.linalg.det,
        *square_cases(),
        case(data([[1, 2], [2, 4]])).gradients([[4, -2], [-2, 1]]),
        case(data([[0, 1, 2], [0, 4, 1], [0, 2, 2]])).cancels(),
        case(data([[1, 2, 4], [2, 4, 8], [1, 2, 4]])).cancels(),
        case(data(np.zeros((2, 2)))),
        case(ONE_NAN).gives([nan, -8]),
        case(data(np.diag([2.0**600, 2.0**600, 2.0**-600, 2.0**-599])))
        .only("float64")
        .gives(2)
        .kink(),
    ),
    op(
        "math.matrixInverse",
        F,
        np.linalg.inv,
        *square_cases(),
        case(ONE_NAN).gives([np.full((2, 2), nan), [[0, 0.25], [0.5, 0]]]).either_zero(),
        case(data([[1, 2], [2, 4]])).fails("ValueError", "singular"),
    ),
    op(
        "math.cross",
        N,
        np.cross,
        *(case(rand(*shape), rand(*shape)).cancels() for shape in ((3,), (2, 3), (0, 3))),
        case(rand(4), rand(4)).fails("ShapeError", "'x'"),
        case(rand(2, 3), rand(3)).fails("ShapeError", "'y'"),
    ),
    meshgrid("math.meshgrid"),
    meshgrid("math.meshgrid/cartesian", cartesian=False),
    op(
        "math.confusionMatrix",
        I,
        confusion,
        case(data([1, 0, 1, 1]), data([2, 0, 2, 1])),
        case(data([]), data([])).gives(np.zeros((0, 0))),
        case(data([1, 1]), data([0, -1])).fails("IndexError", "-1"),
        case(data([1, 1]), data([0])).fails("ShapeError", "'y'"),
        case(data([[1]]), data([[0]])).fails("ShapeError", "'x'"),
        result="int32",
    ),
    op("math.confusionMatrix/dtype", N, confusion, case(LABELS, PREDICTIONS, dtype=T)),
    op(
        "math.confusionMatrix/classes",
        I,
        confusion,
        case(data([1, 0]), data([1, 1]), classes=3),
        case(data([0]), data([2]), classes=2).fails("IndexError", "2"),
        case(data([0]), data([0]), classes=-1).fails("ValueError", "-1"),
        result="int32",
    ),
    op(
        "math.confusionMatrix/weights",
        N,
        confusion,
        case(LABELS, PREDICTIONS, data([2, 5, 4])),
        case(LABELS, PREDICTIONS, rand(2)).fails("ShapeError", "'z'"),
    ),
    op("math.confusionMatrix/classesAndWeights", N, confusion, *WEIGHTED),
    op("math.confusionMatrix/weightsAndClasses", N, confusion, *WEIGHTED),
    op(
        "math.listDiff",
        N,
        list_diff,
        case(data([5, 1, 5, 3, 1]), data([4, 1])).gradients([1, 0, 1, 1, 0], 0),
        case(data([nan, 0, 2]), data([3, nan, -0.0])),
        case(data([2**53 + 1]), data([2**53])).only(I),
        case(data([1]), data([1])).kink(),
        case(rand(2), rand(0)),
        case(rand(2, 1), rand(2)).fails("ShapeError", "'x'"),
    ),
    op(
        "math.embeddingLookup",
        A,
        lambda x, rows: x[rows],
        case(rand(3, 2), indices([[2, 0], [2, 2]])),
        case(rand(3, 2), indices([3])).fails("IndexError", "3"),
    ),
    op(
        "math.takeAlongAxis",
        A,
        np.take_along_axis,
        case(rand(2, 3), indices([[2, 2], [0, 1]]), axis=-1),
        case(rand(3, 2), indices([[2], [0]]), axis=0),
        case(rand(1, 2), indices([[1], [0]]), axis=1),
        case(rand(0, 2), indices(np.zeros((0, 1), int)), axis=1),
        case(rand(2), indices([-1]), axis=0).fails("IndexError", "-1"),
        case(rand(2, 2), indices([0]), axis=0).fails("RankError"),
    ),
]
