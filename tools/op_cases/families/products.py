"""The matrix products of SDBase."""

import numpy as np

from op_cases.dtypes import NC, Array
from op_cases.inputs import rand
from op_cases.table import case, op

Axes = tuple[int, ...]


def swapped(x: Array, wanted: bool) -> Array:
    return x.swapaxes(-1, -2) if wanted and x.ndim > 1 else x


def flagged(x: Array, y: Array, tx: bool, ty: bool, tz: bool = False) -> Array:
    return swapped(np.asarray(swapped(x, tx) @ swapped(y, ty)), tz)


def contract(x: Array, y: Array, left: Axes, right: Axes, **flags: bool) -> Array:
    z = np.tensordot(x.T if flags.get("tx") else x, y.T if flags.get("ty") else y, (left, right))
    return z.T if flags.get("tz") else z


ENTRIES = [
    op(
        "mmul",
        NC,
        np.matmul,
        case(rand(2, 3), rand(3, 2)),
        case(rand(2, 1, 1, 2), rand(2, 2, 1)),
        case(rand(2, 1, 2), rand(2, 2)),
        case(rand(2), rand(2, 2, 1)),
        case(rand(3, 2), rand(2)),
        case(rand(2), rand(2)),
        case(rand(2, 0), rand(0, 3)),
        case(rand(0, 2), rand(2, 1)),
        case(rand(), rand(1)).fails("RankError", "'x'"),
        case(rand(1, 2), rand(3, 1)).fails("ShapeError", "'x'", "'y'", "transposing"),
        case(rand(2, 1, 1), rand(3, 1, 1)).fails("ShapeError", "broadcast"),
    ),
    op(
        "mmul/flags",
        NC,
        flagged,
        case(rand(2, 3), rand(2, 1), tx=True, ty=False, tz=False),
        case(rand(2, 1, 2), rand(3, 2), tx=False, ty=True, tz=True),
        case(rand(2), rand(3, 2), tx=True, ty=True, tz=True),
    ),
    op(
        "batchMmul",
        NC,
        lambda a0, a1, b0, b1: [a0 @ b0, a1 @ b1],
        case(rand(1, 2), rand(1, 2), rand(2, 2), rand(2, 2)),
        case(rand(1, 2), rand(2, 2), rand(2, 1), rand(2, 1)).fails("ShapeError", "'x'", "'y'"),
        case(rand(1, 1), rand(1, 1), rand(1, 1)).fails("ValueError", "equally long"),
    ),
    op(
        "batchMmul/flags",
        NC,
        flagged,
        case(rand(2, 3), rand(2, 1), tx=True, ty=False),
        case(rand(1, 2), rand(3, 2), tx=False, ty=True),
        case(rand(1, 1, 2), rand(2, 1), tx=False, ty=False).fails("ShapeError", "'x'"),
    ),
    op(
        "tensorMmul",
        NC,
        contract,
        case(rand(2, 1, 3), rand(3, 2, 2), left=(0, -1), right=(2, 0)),
        case(rand(2, 3), rand(3, 2), left=(0, 1), right=(1, 0)),
        case(rand(2), rand(3), left=(), right=()),
        case(rand(), rand(2), left=(), right=()),
        case(rand(0, 2), rand(0), left=(0,), right=(0,)),
        case(rand(2, 3), rand(3, 2), left=(0, 1), right=(0, 1)).fails("ShapeError", "equal sizes"),
        case(rand(2), rand(2), left=(0,), right=()).fails("ShapeError", "pairs"),
        case(rand(2), rand(2), left=(0,), right=(1,)).fails("ShapeError", "'y'", "axis 1"),
        case(rand(2), rand(2, 2), left=(0, 0), right=(0, 1)).fails("ShapeError", "twice"),
    ),
    op(
        "tensorMmul/flags",
        NC,
        contract,
        case(rand(2, 1, 3), rand(3, 2), left=(0,), right=(0,), tx=True, ty=False, tz=True),
        case(rand(2), rand(3, 2), left=(0,), right=(0,), tx=False, ty=True, tz=False),
    ),
]
