"""Arrays that are made from sizes and numbers, and questions about shapes."""

import math

import ml_dtypes
import numpy as np

from op_cases.dtypes import COMPLEX, SIGNED, A, Array, B, F, I, N, T
from op_cases.inputs import data, indices, rand
from op_cases.table import Typed, case, op

TEXT = frozenset({"utf8"})
NONE = frozenset[str]()


def stepped(start: float, stop: float, step: float, dtype: str) -> Typed:
    if all(isinstance(number, int) for number in (start, stop, step)):
        return Typed(np.array(range(int(start), int(stop), int(step)), "int64"), dtype)
    return Typed(start + np.arange(math.ceil((stop - start) / step)) * step, dtype)


def spaced(start: float, stop: float, num: int, dtype: str) -> Array:
    points = np.linspace(start, stop, num)
    return np.trunc(points) if dtype in I else points


def one_hot(x: Array, depth: int, axis: int = -1, on: float = 1, off: float = 0, **_: str) -> Array:
    is_hot = np.trunc(x.astype(float))[..., None] == np.arange(depth)
    return np.moveaxis(np.where(is_hot, float(on), float(off)), -1, axis)


def mask(lengths: Array, most: Array | int | None = None, **_: str) -> Array:
    steps = np.arange(int(lengths.max(initial=0) if most is None else most))
    return np.asarray(steps < lengths[..., None], float)


def limit(dtype: str, code: int) -> Array:
    limits = ml_dtypes.finfo(dtype) if dtype in F else np.iinfo(dtype)
    return np.array(limits.max if code else limits.min, float if dtype in F else dtype)


SHAPES = [case(rand(2, 3)), case(rand()), case(rand(0, 2))]

ENTRIES = [
    op(
        "create",
        A,
        lambda shape, dtype: np.zeros(shape, int),
        case(indices([2, 3]), dtype=T),
        case(indices([]), dtype=T),
        case(indices([2, -1]), dtype=T).fails("ShapeError", "-1"),
        case(indices([[2]]), dtype=T).fails("ShapeError", "'x'"),
    ),
    op(
        "create/order",
        A,
        lambda shape, **_: np.zeros(shape, int),
        case(shape=(2, 0), dtype=T, order="c"),
        case(shape=(2, 3), dtype=T, order="f"),
        case(shape=(2,), dtype=T, order="k").fails("ValueError", "order"),
    ),
    op(
        "fill",
        B,
        lambda shape, dtype, value: np.full(shape, value),
        case(indices([2, 3]), dtype=T, value=1),
        case(indices([]), dtype=T, value=0.25).only(F),
        case(indices([0]), dtype=T, value=1),
        case(indices([1]), dtype=T, value=2**53 + 1).only("int64"),
        case(indices([1]), dtype=T, value=0.5).only(I).fails("ValueError", "0.5"),
        case(rand(1, dtype="float32"), dtype=T, value=1).fails("TypeError", "'x'"),
        rejects=TEXT,
    ),
    op(
        "fill/mixed",
        I,
        lambda x, y, dtype: np.ones([*x.flat, 2, len(y)], int),
        case(indices(1), rand(3), dtype=T),
        case(indices([1, 2]), rand(1), dtype=T),
        rejects=NONE,
    ),
    op("zerosLike", A, lambda x: np.zeros(x.shape, int), *SHAPES),
    op("onesLike", B, np.ones_like, *SHAPES, rejects=NONE),
    op(
        "onesLike/dtype",
        A,
        lambda x, dtype: Typed(np.ones(x.shape), dtype),
        case(rand(2), dtype="int8"),
        case(rand(), dtype="float64"),
    ),
    op(
        "range",
        N,
        lambda dtype, **bounds: stepped(**bounds, dtype=T),
        case(start=1, stop=8, step=3, dtype=T),
        case(start=7, stop=1, step=-3, dtype=T),
        case(start=3, stop=1, step=1, dtype=T),
        case(start=0, stop=1, step=0.375, dtype=T).only(F),
        case(start=-1.5, stop=2, step=1, dtype=T).only(SIGNED).gives([-1, 0, 0, 1]),
        case(start=2**53 + 1, stop=2**53 + 4, step=2, dtype=T).only("int64"),
        case(start=-(2**63), stop=2**63 - 1, step=2**63 - 1, dtype=T).only("int64"),
        case(start=0, stop=1, step=0, dtype=T).fails("ValueError", "step"),
        case(start=0, stop=math.inf, step=1, dtype=T).fails("ValueError", "finite"),
        case(start=0, stop=1, step=1e-30, dtype=T).fails("ShapeError", "2^63"),
        rejects=TEXT,
    ),
    op(
        "range/variables",
        N,
        lambda x, y, z, dtype: stepped(x.item(), y.item(), z.item(), dtype),
        case(data(1), data(8), data(3), dtype="float32").gradients(3, 0, 3),
        case(data(1), indices(-1), data(-0.75), dtype="float64").gradients(3, 3),
        case(indices(4), indices(0), indices(-2), dtype="int8").only("int64"),
        case(data(1), data(8), data(0), dtype="int64").fails("ValueError", "step"),
        case(data([1]), data(8), data(1), dtype="int64").fails("RankError", "'x'"),
    ),
    op(
        "linspace",
        N,
        spaced,
        *(case(dtype=T, start=1, stop=4, num=num) for num in (0, 1, 2, 5)),
        case(dtype=T, start=0.7, stop=0.1, num=4).only("float64"),
        case(dtype=T, start=0, stop=1, num=-1).fails("ValueError", "negative"),
        rejects=TEXT,
    ),
    op(
        "linspace/variables",
        N,
        spaced,
        case(data(1), data(7), indices(5), dtype=T),
        case(rand(), rand(), indices(1), dtype=T),
        case(rand(), rand(), indices(-2), dtype=T).fails("ValueError", "negative"),
        case(rand(2), rand(), indices(2), dtype=T).fails("ShapeError", "'x'"),
    ),
    op(
        "oneHot",
        N,
        one_hot,
        case(data([[2, 0], [3, 1]]), depth=3),
        case(data([-1, 1]), depth=2).kink(),
        case(data(1.75), depth=2),
        case(data([0]), depth=0),
        case(data([0]), depth=-1).fails("ValueError", "depth"),
        result="float32",
    ),
    op(
        "oneHot/axis",
        N,
        one_hot,
        *(
            case(indices([[2, 0]]), depth=3, axis=axis, on=5, off=2, dtype=T)
            for axis in (0, 1, -2, -1)
        ),
        case(indices([0]), depth=2, axis=2, on=1, off=0, dtype=T).fails("ShapeError", "axis 2"),
        rejects=TEXT,
    ),
    op(
        "sequenceMask",
        B,
        mask,
        case(indices([[1, 3], [0, 2]]), dtype=T),
        case(indices([-2]), dtype=T),
        case(indices([]), dtype=T),
        rejects=TEXT,
    ),
    op(
        "sequenceMask/number",
        B,
        mask,
        case(indices([1, 9, -1]), most=2, dtype=T),
        case(indices(1), most=-1, dtype=T).fails("ValueError", "maxLen"),
        rejects=TEXT,
    ),
    op("sequenceMask/variable", B, mask, case(indices(2), indices(3), dtype=T), rejects=TEXT),
    op(
        "minMax",
        N,
        limit,
        case(dtype=T, code=0),
        case(dtype=T, code=1),
        case(dtype=T, code=2).fails("ValueError", "2"),
        rejects=TEXT | COMPLEX,
    ),
    op("shape", A, lambda x: np.array(x.shape, int), *SHAPES, result="int64"),
    op("size", A, np.size, *SHAPES, result="int64"),
    op("rank", A, np.ndim, *SHAPES, result="int64"),
    op(
        "sizeAt",
        A,
        np.size,
        case(rand(2, 3), axis=0),
        case(rand(2, 0), axis=-1),
        case(rand(2), axis=1).fails("ShapeError", "'x'", "axis 1"),
        result="int64",
    ),
    op("isNumericTensor", A, lambda x: x.dtype.kind not in "bU", case(rand(2)), result="bool"),
]
