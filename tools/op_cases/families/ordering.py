"""Sorting, rolling, and scattering by coordinates."""

from collections.abc import Callable
from math import inf, nan

import numpy as np
import torch

from op_cases.dtypes import NC, A, Array, Class, N
from op_cases.inputs import data, edges, indices, rand
from op_cases.table import Entry, case, op


def order(x: Array, axis: int, descending: bool) -> Array:
    """PyTorch's, of ranks, since it cannot sort every dtype."""
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    return np.asarray(torch.from_numpy(ranks).argsort(dim=axis, descending=descending, stable=True))


def ordering(name: str, reference: Callable[..., Array], result: str = "T") -> Entry:
    cases = [
        case(x, axis=axis, descending=descending)
        for x, axis in ((rand(2, 3), -1), (rand(3, 2), 0), (rand(2, 0), 1))
        for descending in (False, True)
    ]
    ties = [
        case(x, axis=0, descending=descending).kink()
        for x in (data([2, 1, 2, 1, 2]), edges(), data([nan, inf, nan]))
        for descending in (False, True)
    ]
    return op(
        name,
        N,
        reference,
        *cases,
        *ties,
        case(rand(2), axis=1, descending=False).fails("ShapeError", "axis 1"),
        result=result,
        call=f'sd.{name}(x, c.integer("axis"), c.flag("descending"))',
    )


def scatter_nd(name: str, dtypes: Class, combine: Callable[[Array, Array], Array]) -> Entry:
    def reference(ref: Array, coordinates: Array, updates: Array) -> Array:
        ref = ref.astype(np.result_type(ref, updates))  # Text may grow.
        for position in np.ndindex(coordinates.shape[:-1]):
            place = tuple(coordinates[position])
            ref[place] = combine(ref[place], updates[position])
        return ref

    return op(
        f"scatterNd{name}",
        dtypes,
        reference,
        case(rand(2, 3), indices([[1, 2], [0, 0], [1, 2]]), rand(3)).cancels(),
        case(rand(2, 2), indices([[[1]], [[0]]]), rand(2, 1, 2)).cancels(),
        case(rand(2, 2), indices([[0, 2]]), rand(1)).fails("IndexError", "index 2"),
        case(rand(2), indices([[0, 0]]), rand(1)).fails("RankError", "coordinates"),
        case(rand(2, 2), indices([[0, 0]]), rand(2)).fails("ShapeError", "'z'"),
        call=f"sd.scatterNd{name}(x, y, z)",
    )


ENTRIES = [
    ordering("argsort", order, "int64"),
    ordering("sort", lambda x, **how: np.take_along_axis(x, order(x, **how), how["axis"])),
    op(
        "roll",
        A,
        np.roll,
        *(case(rand(2, 3), shift=shift, axis=-1) for shift in (1, -4, 0)),
        case(rand(3), shift=-(2**63), axis=0),
        case(rand(0, 2), shift=1, axis=0),
        case(rand(2), shift=1, axis=1).fails("ShapeError", "axis 1"),
        call='sd.roll(x, c.integer("shift"), c.integer("axis"))',
    ),
    op(
        "roll/variable",
        A,
        lambda x, shift: np.roll(x, int(shift), 0),
        *(case(rand(3, 2), indices(shift)) for shift in (1, -4)),
        case(rand(0), indices(1)),
        call="sd.roll(x, y, 0)",
    ),
    scatter_nd("Add", NC, np.add),
    scatter_nd("Sub", NC, np.subtract),
    scatter_nd("Update", A, lambda _, update: update),
]
