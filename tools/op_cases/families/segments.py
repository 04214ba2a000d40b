"""Reductions of the rows that share an id."""

from collections.abc import Callable
from math import inf, nan

import numpy as np

from op_cases.dtypes import Array, Class, F, N
from op_cases.inputs import data, indices, rand
from op_cases.table import Case, Entry, case, op


def largest(rows: Array) -> Array:
    lowest = -inf if rows.dtype.kind == "f" else np.iinfo(rows.dtype).min
    return np.asarray(rows.max(0, initial=lowest))


def smallest(rows: Array) -> Array:
    highest = inf if rows.dtype.kind == "f" else np.iinfo(rows.dtype).max
    return np.asarray(rows.min(0, initial=highest))


def entries(name: str, dtypes: Class, fold: Callable[[Array], Array], *cases: Case) -> list[Entry]:
    """The sorted form, which gets `cases` too, and then the two unsorted ones."""

    def reference(x: Array, ids: Array, count: Array | int | None = None) -> Array:
        length = int(ids.max(initial=-1) + 1 if count is None else count)
        return np.reshape([fold(x[ids == each]) for each in range(length)], (length, *x.shape[1:]))

    return [
        op(
            f"segment{name}",
            dtypes,
            reference,
            case(rand(4, 2), indices([0, 0, 0, 1])),
            case(rand(2), indices([1, 3])),
            case(rand(0, 2), indices([])),
            case(rand(2), indices([1, 0])).fails("ValueError", "decrease"),
            case(rand(2), indices([-1, 0])).fails("IndexError", "negative"),
            case(rand(2), indices([0])).fails("ShapeError", "'x'"),
            *cases,
        ),
        op(
            f"unsortedSegment{name}",
            dtypes,
            reference,
            case(rand(3, 2), indices([1, 0, 1]), count=2),
            case(rand(0), indices([]), count=2),
            case(rand(1), indices([2]), count=2).fails("IndexError", "index 2"),
            case(rand(1), indices([0]), count=0).fails("IndexError", "index 0"),
            case(rand(1, 1), indices([[0]]), count=1).fails("ShapeError", "'y'"),
        ),
        op(
            f"unsortedSegment{name}/variable",
            dtypes,
            reference,
            case(rand(3), indices([2, 0, 2]), indices(3)),
            case(rand(1), indices([0]), indices(-1)).fails("ValueError", "numSegments"),
        ),
    ]


ENTRIES = [
    *entries("Sum", N, lambda rows: rows.sum(0), case(rand(2, 9), indices([0, 0])).only("float32")),
    *entries(
        "Prod",
        N,
        lambda rows: rows.prod(0),
        case(data([5, 0, 3, 0, 0, 3]), indices([0, 0, 0, 1, 1, 1])),
        case(data([5, 0, 3]), indices([0, 0, 0])).gradients([0, 15, 0]),
    ),
    *entries(
        "Max",
        N,
        largest,
        case(data([4, 1, 4, -inf]), indices([0, 0, 0, 1])).gradients([0.5, 0, 0.5, 1]),
        case(data([1, nan, 2]), indices([0, 0, 0])),
    ),
    *entries(
        "Min",
        N,
        smallest,
        case(data([1, 4, 1, inf]), indices([0, 0, 0, 1])).gradients([0.5, 0, 0.5, 1]),
        case(data([1, nan, 2]), indices([0, 0, 0])),
    ),
    *entries("Mean", F, lambda rows: rows.sum(0) / max(len(rows), 1)),
    *entries("SqrtN", F, lambda rows: rows.sum(0) / max(len(rows), 1) ** 0.5)[1:],
]
