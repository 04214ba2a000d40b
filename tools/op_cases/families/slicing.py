"""Evenly spaced parts of an array."""

from collections.abc import Iterable
from types import EllipsisType
from typing import Any

import numpy as np

from op_cases.dtypes import A, Array
from op_cases.inputs import indices, rand
from op_cases.table import Case, case, op

Ints = Iterable[int]
LOWEST = -(2**63)
HIGHEST = 2**63 - 1


def window(x: Array, begin: Ints, size: Ints) -> Array:
    pairs = zip(begin, size, strict=True)
    return x[tuple(slice(at, None if count == -1 else at + count) for at, count in pairs)]


def strided(x: Array, begin: Ints, end: Ints, strides: Ints, **masks: int) -> Array:
    selectors: list[slice | int | EllipsisType | None] = []
    for i, (first, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        flags = {name for name, mask in masks.items() if mask >> i & 1}
        if "ellipsis" in flags:
            selectors.append(...)
        elif "new" in flags:
            selectors.append(None)
        elif "shrink" in flags:
            selectors.append(first)
        else:
            start = None if "open_begin" in flags else first
            selectors.append(slice(start, None if "open_end" in flags else stop, step))
    return x[tuple(selectors)]


def inclusive(x: Array, begin: Array, stride: Array, end: Array) -> Array:
    last = int(end) + (len(x) if end < 0 else 0)
    return x[[at for at in range(len(x))[begin::stride] if (last - at) * int(stride) >= 0]]


def cut(shape: Ints, *entries: tuple[int, int, int], **masks: Any) -> Case:
    """Each entry is (begin, end, stride)."""
    begin, end, strides = (tuple(entry[i] for entry in entries) for i in range(3))
    return case(rand(*shape), begin=begin, end=end, strides=strides, **masks)


def fed(shape: Ints, *entries: tuple[int, int, int], **masks: int) -> Case:
    lists = (indices([entry[i] for entry in entries]) for i in range(3))
    return case(rand(*shape), *lists, **masks)


WHOLE = (0, 9, 1)

ENTRIES = [
    op(
        "slice",
        A,
        window,
        case(rand(3, 3), indices([1, 0]), indices([-1, 2])),
        case(rand(2), indices([2]), indices([0])),
        case(rand(), indices([]), indices([])),
        case(rand(3), indices([2]), indices([2])).fails("IndexError", "size 2 from 2"),
        case(rand(3), indices([-1]), indices([1])).fails("IndexError", "from -1"),
        case(rand(3), indices([0]), indices([-2])).fails("IndexError", "size -2"),
        case(rand(3), indices([1]), indices([HIGHEST])).fails("IndexError", "does not lie"),
        case(rand(2, 2), indices([0]), indices([1])).fails("RankError", "2 entries"),
        case(rand(2), indices([0]), indices([1, 1])).fails("ShapeError", "equally long"),
    ),
    op(
        "slice/numbers",
        A,
        window,
        case(rand(3, 3), begin=(1, 1), size=(2, -1)),
        case(rand(2, 3), begin=(0, 2), size=(2, 1)),
        case(rand(2), begin=(3,), size=(0,)).fails("IndexError", "'x'"),
    ),
    op(
        "slice/moving",
        A,
        lambda x, y: x[y : y + 2, 1:],
        case(rand(3, 3), indices(1)),
        case(rand(3, 1), indices(2)).fails("IndexError", "size 2 from 2"),
    ),
    op(
        "stridedSlice",
        A,
        strided,
        fed((3, 4), (1, 9, 1), (-1, 0, -2)),
        fed((3, 2), (-9, 3, 2)),
        fed((3,), (2, 1, 1)),
        fed((3,), (HIGHEST, LOWEST, LOWEST)),
        fed((3,), (0, 3, 0)).fails("ValueError", "stride"),
        fed((3,), WHOLE, WHOLE).fails("RankError", "2 axes"),
    ),
    op(
        "stridedSlice/numbers",
        A,
        strided,
        cut((2, 5), WHOLE, (3, -9, -2)),
        cut((3, 2), (1, HIGHEST, HIGHEST)),
        cut((0, 2), (5, -5, -1)),
        cut(()),
    ),
    op(
        "stridedSlice/masks",
        A,
        strided,
        cut((3, 3), (2, 2, 1), (1, 1, -1), open_begin=1, open_end=2),
        cut((2, 1, 3), (0, 0, 0), (-1, 0, 0), ellipsis=1, shrink=3),
        cut((2,), WHOLE, WHOLE, (1, 2, 1), WHOLE, new=0b1011, ellipsis=2, shrink=8),
        cut((2,), (1, 0, 1), shrink=-1, open_begin=1),
        cut((2,), (2, 3, 1), shrink=1).fails("IndexError", "position 2"),
        cut((2, 2), WHOLE, WHOLE, ellipsis=3).fails("ValueError", "one ellipsis"),
    ),
    op(
        "stridedSlice/maskedVariables",
        A,
        strided,
        fed((2, 3), (1, 0, 1), WHOLE, (0, 0, -1), shrink=1, new=2, open_begin=4),
        fed((2, 3), WHOLE, (-2, 0, 1), ellipsis=1, shrink=2),
        fed((2,), (-3, 0, 1), shrink=1).fails("IndexError", "position -3"),
    ),
    op(
        "createView",
        A,
        lambda x, y: x[int(y), np.newaxis, :, ::-2],
        case(rand(2, 2, 3), indices(-2)),
        case(rand(2, 1, 1), indices(2)).fails("IndexError", "position 2"),
        case(rand(2, 1, 1), indices([0])).fails("ShapeError", "'y'"),
    ),
    op("createView/keepDim", A, lambda x, y: x[-1:, y:3], case(rand(2, 4), indices(1))),
    op(
        "createView/inclusive",
        A,
        inclusive,
        *(
            case(rand(4), indices(begin), indices(stride), indices(end)).only("float64")
            for begin, stride in ((1, 2), (-2, -1))
            for end in (LOWEST, -5, -2, -1, 0, 1, 3, HIGHEST)
        ),
    ),
]
