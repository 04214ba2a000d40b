"""Gathering, scattering and `where`."""

from collections.abc import Callable
from math import inf, nan

import numpy as np

from op_cases.dtypes import NC, SIGNED, A, Array, B, Class, F, I, N
from op_cases.families.arithmetic import divide
from op_cases.inputs import Input, data, indices, rand
from op_cases.table import Case, Entry, case, op


def truths(values: object) -> Input:
    return data(values, "bool")


def scatter(name: str, dtypes: Class, combine: Callable[..., Array], *cases: Case) -> Entry:
    def reference(ref: Array, rows: Array, updates: Array) -> Array:
        ref = ref.astype(np.result_type(ref, updates))  # Text may grow.
        for position in np.ndindex(rows.shape):
            ref[rows[position]] = combine(ref[rows[position]], updates[position])
        return ref

    return op(
        name,
        dtypes,
        reference,
        case(rand(3, 2), indices([2, 0, 2]), rand(3, 2)),
        case(rand(2), indices([[1, 1], [0, 1]]), rand(2, 2)),
        case(rand(2, 9), indices(1), rand(9)).only(dtypes & {"float32", "int64"}),
        case(rand(2), indices([]), rand(0)),
        case(rand(2, 0), indices([2]), rand(1, 0)).fails("IndexError", "index 2"),
        case(rand(2), indices([-1]), rand(1)).fails("IndexError", "index -1"),
        case(rand(2, 2), indices([0]), rand(1, 1)).fails("ShapeError", "'z'", "[1, 2]"),
        *cases,
    )


def sparse_to_dense(at: Array, shape: Array, values: Array, default: Array | None = None) -> Array:
    dense = np.zeros(shape, values.dtype) if default is None else np.full(shape, default)
    dense = dense.astype(np.result_type(dense, values))
    for cell, value in zip(at, np.broadcast_to(values, len(at)), strict=True):
        dense[tuple(cell.flat)] = value
    return dense


def stitch(first: Array, second: Array, x: Array, y: Array) -> Array:
    length = max(first.max(initial=-1), second.max(initial=-1)) + 1
    result = np.zeros((length, *x.shape[first.ndim :]), np.result_type(x, y))
    for rows, values in ((first, x), (second, y)):
        for position in np.ndindex(rows.shape):
            result[rows[position]] = values[position]
    return result


ENTRIES = [
    op(
        "gather",
        A,
        np.take,
        case(rand(3, 2), indices([2, 0, 2]), axis=0),
        case(rand(2, 3), indices([[1], [1]]), axis=-1),
        case(rand(2, 2, 3), indices(1), axis=1),
        case(rand(2, 2), indices([]), axis=1),
        case(data([5, 6, 7]), indices([2, 0, 2, 2]), axis=0).gradients([1, 0, 3]),
        case(rand(2), indices([2]), axis=0).fails("IndexError", "'x'", "index 2"),
        case(rand(2, 0), indices([-1]), axis=0).fails("IndexError", "index -1"),
        case(rand(2), indices([0]), axis=1).fails("ShapeError", "axis 1"),
        case(rand(2), data([0], "float32"), axis=0).fails("TypeError", "'y'"),
    ),
    op(
        "gather/numbers",
        A,
        lambda x, at, axis: np.take(x, np.array(at, int), axis),
        *(case(rand(2, 3), at=at, axis=1) for at in ((), (0,), (2, 1))),
    ),
    op(
        "gatherNd",
        A,
        lambda x, at: x[tuple(np.moveaxis(at, -1, 0))],
        case(rand(2, 3), indices([[1, 2], [0, 1], [1, 2]])),
        case(rand(2, 3), indices([[[1]], [[0]]])),
        case(rand(2, 2, 2), indices([1, 0])),
        case(data([1, 0]), indices([[], []])).gives([[1, 0], [1, 0]]),
        case(rand(2, 3), indices([[0, 3]])).fails("IndexError", "index 3"),
        case(rand(2), indices([[0, 0]])).fails("RankError", "'y'", "too many"),
        case(rand(2), indices(0)).fails("RankError", "'y'"),
    ),
    scatter("scatterAdd", NC, np.add, case(data([1]), indices([0] * 70), data([1] * 70))),
    scatter("scatterSub", NC, np.subtract, case(data([1]), indices([0] * 70), data([1] * 70))),
    scatter(
        "scatterMul",
        N,
        np.multiply,
        case(data([2, 0, 3]), indices([0, 0, 1, 2, 2, 2]), data([0, 5, 4, 0, 0, 2])),
        case(data([2]), indices([0, 0]), data([inf, 3])).gradients([inf], [6, inf]),
    ),
    scatter(
        "scatterDiv",
        N,
        divide,
        case(data([0, 8]), indices([0, 1, 1]), data([2, 4, 2])),
        case(data([-7]), indices([0]), data([2])).only(SIGNED),
        case(data([1]), indices([0]), data([0])).only(I).fails("ValueError", "zero"),
    ),
    scatter(
        "scatterMax",
        N,
        np.maximum,
        case(data([4, 1]), indices([0, 1, 1]), data([4, 2, 2])).gradients([0.5, 0], 0.5),
        case(data([nan, 1]), indices([0, 1, 1]), data([4, nan, 2])),
    ),
    scatter(
        "scatterMin",
        N,
        np.minimum,
        case(data([4, 3]), indices([0, 1, 1]), data([4, 2, 2])).gradients([0.5, 0], 0.5),
        case(data([nan, 1]), indices([0, 1, 1]), data([4, nan, 2])),
    ),
    scatter(
        "scatterUpdate",
        A,
        lambda _, update: update,
        case(data([nan, 1]), indices([0, 0]), data([inf, 2])).gradients([0, 1], [0, 1]),
    ),
    op(
        "sparseToDense",
        A,
        sparse_to_dense,
        case(indices([[1, 2], [0, 0], [1, 2]]), indices([2, 3]), rand(3)),
        case(indices([2, 0]), indices([3]), rand()),
        case(indices([]), indices([2]), rand(0)),
        case(indices([[0, 3]]), indices([2, 3]), rand(1)).fails("IndexError", "index 3"),
        case(indices([0, 1]), indices([2, 3]), rand()).fails("ShapeError", "[k, rank]"),
        case(indices([0, 1]), indices([2]), rand(1)).fails("ShapeError", "one for each"),
    ),
    op(
        "sparseToDense/default",
        A,
        sparse_to_dense,
        case(indices([[2]]), indices([3]), rand(1), rand()),
        case(indices([0]), indices([2]), rand(1), rand(2)).fails("ShapeError", "'input3'"),
    ),
    op(
        "dynamicPartition",
        A,
        lambda x, labels, num: [x[labels == label] for label in range(num)],
        case(rand(3, 2), indices([2, 0, 2]), num=3),
        case(rand(2, 2), indices([[0, 1], [1, 0]]), num=2),
        case(rand(2), indices(1), num=2),
        case(rand(0), indices([]), num=1),
        case(rand(2), indices([0, 2]), num=2).fails("IndexError", "[0, 2)"),
        case(rand(2), indices([0, -1]), num=2).fails("IndexError", "[0, 2)"),
        case(rand(3), indices([0, 1]), num=2).fails("ShapeError", "start with"),
        case(rand(1), indices([[0]]), num=2).fails("ShapeError", "start with"),
        case(rand(1), indices([0]), num=0).fails("ValueError", "not 0"),
    ),
    op(
        "dynamicStitch",
        A,
        stitch,
        case(indices([3, 0, 3]), indices(0), rand(3, 2), rand(2)),
        case(indices([[1], [0]]), indices([]), rand(2, 1), rand(0)),
        case(indices([]), indices([]), rand(0), rand(0)),
        case(indices([0]), indices([-1]), rand(1), rand(1)).fails("IndexError", "index -1"),
        case(indices([0]), indices([1]), rand(1), rand(1, 2)).fails("ShapeError", "'input3'"),
    ),
    op(
        "where",
        A,
        lambda x, y, condition: np.where(condition, x, y),
        case(rand(3), rand(2, 1), truths([1, 0, 1])),
        case(rand(), rand(0), truths(1)),
        case(data([nan, 1]), data([2, inf]), truths([0, 1])).only(F).gradients([0, 1], [1, 0]),
        case(rand(2), rand(3), truths(1)).fails("ShapeError", "'x'", "'y'"),
        case(rand(2), rand(2), data(1, "int8")).fails("TypeError", "'z'"),
    ),
    op(
        "where/orNumber",
        NC,
        lambda x, condition, number: np.where(condition, x, np.full_like(x, number)),
        case(rand(3), truths([[1, 0, 1], [0, 0, 1]]), number=7),
    ),
    op(
        "where/numberOr",
        NC,
        lambda x, condition, number: np.where(condition, np.full_like(x, number), x),
        case(rand(3), truths([[1, 0, 1], [0, 0, 1]]), number=7),
    ),
    op(
        "where/elements",
        A,
        lambda x, condition: x[np.broadcast_to(condition, x.shape)],
        case(rand(2, 3), truths([[0, 1, 1], [1, 0, 0]])),
        case(rand(2, 3), truths([1, 0, 1])),
        case(rand(2), truths(0)),
        case(rand(), truths(1)),
        case(rand(1), truths([1, 0])).fails("ShapeError", "'y'"),
        case(rand(1), data([1], "int8")).fails("TypeError", "'y'"),
    ),
    op(
        "where/coordinates",
        B,
        np.argwhere,
        case(data([[[0, 1, 1], [1, 0, 0]], [[0, 0, 1], [0, 1, 0]]])),
        case(data([nan, -0.0, 0.25])),
        case(data([0, 0])),
        case(data(1)),
        case(rand(0, 2)),
        result="int64",
    ),
]
