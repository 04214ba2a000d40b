"""The normalisations of SDNN. tests/pitfalls has `batchNormLayer` in training."""

from math import nan
from typing import Any

import torch
from torch.nn import functional

from op_cases.dtypes import F
from op_cases.inputs import data, rand, shaped
from op_cases.table import case, op
from op_cases.through_torch import through_torch
from op_cases.windows import Ints


def last_axes(normalize: Any) -> Any:
    def reference(x: Any, *parameters: Any, axes: Ints = (-1,), epsilon: float = 1e-5) -> Any:
        ends = tuple(range(-len(axes), 0))
        normalized = normalize(x.movedim(axes, ends), parameters[0].shape, *parameters, eps=epsilon)
        return normalized.movedim(ends, axes)

    return through_torch(reference)


def batch_norm(x: Any, *parameters: Any, axes: Ints, epsilon: float = 1e-5) -> Any:
    return functional.batch_norm(x.movedim(axes[0], 1), *parameters, eps=epsilon).movedim(
        1, axes[0]
    )


def group_norm(x: Any, gain: Any, bias: Any, groups: int, axis: int) -> Any:
    return functional.group_norm(x.movedim(axis, 1), groups, gain, bias, 0.125).movedim(1, axis)


def untrained_layer(x: Any, gamma: Any, beta: Any, axes: Ints, decay: float) -> Any:
    return batch_norm(x, torch.zeros_like(gamma), torch.ones_like(gamma), gamma, beta, axes=axes)


SHAPES = (
    ((2, 3), (3,), (-1,)),
    ((2, 3, 2), (3, 2), (1, 2)),
    ((3, 2), (3,), (0,)),
    ((0, 2), (2,), (1,)),
)
STATISTICS = (rand(3), rand(3, low=0.25), rand(3), rand(3))
LAYER = (shaped(rand(3)), shaped(rand(3)))

ENTRIES = [
    op(
        "nn.layerNorm",
        F,
        last_axes(functional.layer_norm),
        *(
            case(rand(*x), rand(*w), rand(*w), axes=axes, epsilon=0.125).cancels()
            for x, w, axes in SHAPES
        ),
        case(data([[2, 2], [nan, 1]]), rand(2), rand(2), axes=(1,), epsilon=0.125),
        case(rand(2, 3), rand(3), rand(1), axes=(1,), epsilon=0.125).fails("ShapeError", "'z'"),
        case(rand(2, 3), rand(3), rand(3), axes=(2,), epsilon=0.125).fails("ShapeError", "axis 2"),
        case(rand(2), rand(2), rand(2), axes=(0,), epsilon=-1.0).fails("ValueError", "epsilon"),
    ),
    op(
        "nn.layerNorm/noBias",
        F,
        last_axes(functional.layer_norm),
        case(rand(2, 4), rand(4)).cancels(),
    ),
    op(
        "nn.rmsNorm",
        F,
        last_axes(functional.rms_norm),
        *(case(rand(*x), rand(*w), axes=axes, epsilon=0.125) for x, w, axes in SHAPES),
        case(data([0, 0]), data([1, 2]), axes=(0,), epsilon=0.25),
        case(rand(2, 3), rand(2), axes=(1,), epsilon=0.125).fails("ShapeError", "'y'"),
    ),
    op(
        "nn.groupNorm",
        F,
        through_torch(group_norm),
        case(rand(2, 4, 2), rand(4), rand(4), groups=2, axis=1).cancels(),
        case(rand(1, 2, 4), rand(4), rand(4), groups=2, axis=-1).cancels(),
        case(rand(2, 3), rand(3), rand(3), groups=1, axis=1).cancels(),
        case(rand(2, 3), rand(3), rand(3), groups=2, axis=1).fails("ShapeError", "'x'", "2 groups"),
        case(rand(2, 4), rand(2), rand(4), groups=2, axis=1).fails("ShapeError", "'y'"),
        case(rand(2, 4), rand(4), rand(4), groups=0, axis=1).fails("ValueError", "0 groups"),
        case(rand(2, 4), rand(2), rand(2), groups=2, axis=0).fails("ValueError", "first axis"),
    ),
    op(
        "nn.batchNorm",
        F,
        through_torch(batch_norm),
        case(rand(2, 3, 2), *STATISTICS, axes=(1,), epsilon=0.125).cancels(),
        case(rand(1, 2, 3), *STATISTICS, axes=(-1,), epsilon=0.125).cancels(),
        case(rand(0, 3), *STATISTICS, axes=(1,), epsilon=0.125),
        case(rand(3, 2), *STATISTICS, axes=(1,), epsilon=0.125).fails("ShapeError", "'y'"),
    ),
    op(
        "nn.batchNormLayer",
        F,
        through_torch(untrained_layer),
        case(rand(2, 3, 2), *LAYER, axes=(1,), decay=0.9).cancels(),
        case(rand(2, 3), *LAYER, axes=(-1,), decay=0.9).cancels(),
        case(rand(2, 3), *LAYER, axes=(1,), decay=1.5).fails("ValueError", "decay"),
    ),
]
