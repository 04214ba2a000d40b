"""Padding, the largest elements, and resizing."""

from math import inf, nan
from typing import Any

import jax
import numpy as np
from torch.nn import functional

from op_cases.dtypes import BC, A, Array, F, N
from op_cases.inputs import data, edges, indices, rand
from op_cases.table import Typed, case, op
from op_cases.through_torch import through_torch

jax.config.update("jax_enable_x64", True)


def pad(x: Array, amounts: Array, mode: Any, constant: int) -> Array:
    if mode == "constant":
        return np.pad(x, amounts, constant_values=constant) if x.ndim else x
    return np.asarray(np.pad(x, amounts, mode))


def top_k(x: Array, k: Any) -> tuple[Array, Typed]:
    # NumPy sorts NaN last. Sorting the mirror image puts the first of two equals later.
    order = (x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable"))[..., ::-1][..., : int(k)]
    return np.take_along_axis(x, order, -1), Typed(order, "int64")


def resize(x: Array, size: Array, method: str) -> Array:
    shape = (x.shape[0], *size, x.shape[3])
    return np.asarray(jax.image.resize(x, shape, method, antialias=False))


def nearest(x: Array, size: tuple[int, int]) -> Array:
    places = np.arange(x.size, dtype=float).reshape(x.shape).transpose(0, 3, 1, 2)
    taken = through_torch(functional.interpolate)(places, size=size, mode="nearest-exact")
    return np.asarray(x.ravel()[taken.transpose(0, 2, 3, 1).astype(int)])


ENTRIES = [
    op(
        "nn.pad",
        BC,
        pad,
        case(rand(2, 2), indices([[1, 0], [2, 1]]), mode="constant", constant=1),
        case(rand(0, 2), indices([[1, 0], [0, 0]]), mode="constant", constant=0),
        case(rand(2, 3), indices([[1, 1], [2, 1]]), mode="reflect", constant=0),
        case(rand(2, 3), indices([[2, 0], [1, 3]]), mode="symmetric", constant=0),
        case(rand(0, 2), indices([[0, 0], [1, 0]]), mode="reflect", constant=0),
        case(rand(2), indices([[2, 0]]), mode="reflect", constant=0).fails("ValueError", "axis 0"),
        case(rand(2), indices([[0, 3]]), mode="symmetric", constant=0).fails(
            "ValueError", "axis 0"
        ),
        case(rand(2), indices([[-1, 0]]), mode="constant", constant=0).fails(
            "ValueError", "negative"
        ),
        case(rand(2, 2), indices([[1, 1]]), mode="constant", constant=0).fails("ShapeError", "'y'"),
    ),
    op(
        "nn.pad/numbers",
        BC,
        lambda x, first, constant: np.pad(x, [first, (0, 2)], constant_values=constant),
        case(rand(1, 2), first=(1, 0), constant=1),
        case(rand(1, 1), first=(0, 1), constant=-inf).only(F),
        case(rand(2), first=(1, 0), constant=0).fails("ShapeError", "'x'"),
    ),
    op(
        "nn.topK",
        N,
        top_k,
        case(rand(2, 4), k=2),
        case(rand(3), k=3),
        case(rand(2, 3), k=0),
        case(rand(0, 3), k=1),
        case(edges(), k=6),
        case(data([1, 3, 3, 2, 3]), k=2).gradients([0, 1, 1, 0, 0]),
        case(data([nan, 1, nan]), k=2),
        *(case(rand(3), k=k).fails("ValueError", str(k)) for k in (4, -1)),
    ),
    op("nn.topK/variable", N, top_k, case(rand(2, 3), indices(2))),
    op(
        "image.imageResize",
        F,
        resize,
        *(
            case(x, indices(size), method=method).cancels()
            for method in ("linear", "cubic")
            for x, size in ((rand(1, 2, 3, 1), [3, 5]), (rand(2, 5, 1, 2), [2, 2]))
        ),
        case(data([[[[inf], [1]]]]), indices([1, 2]), method="cubic").gives([[[[inf], [1]]]]),
        case(rand(0, 2, 2, 1), indices([1, 3]), method="linear").gives(np.zeros((0, 1, 3, 1))),
        case(rand(1, 0, 2, 1), indices([1, 1]), method="linear").fails("ValueError", "empty"),
        case(rand(1, 2, 2, 1), indices([-1, 1]), method="linear").fails("ValueError", "negative"),
        case(rand(2, 2), indices([1, 1]), method="linear").fails("ShapeError", "'x'", "rank 4"),
    ),
    op(
        "image.imageResize/nearest",
        A,
        nearest,
        case(rand(1, 2, 3, 1), size=(3, 4)),
        case(rand(1, 5, 1, 2), size=(2, 1)),
    ),
]
