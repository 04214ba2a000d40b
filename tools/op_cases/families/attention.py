"""The attention and the rotary embedding of SDNN."""

from math import inf, nan
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from op_cases.dtypes import Array, F
from op_cases.inputs import Input, data, indices, rand
from op_cases.table import Case, case, op
from op_cases.through_torch import through_torch
from op_cases.windows import Ints


def attention(
    q: Any, k: Any, v: Any, *masks: Any, causal: bool = False, scale: float | None = None
) -> Any:
    queries, keys = q.shape[-2], k.shape[-2]
    bias = torch.full((queries, keys), -inf).triu(1 + keys - queries if causal else keys).double()
    for mask in masks:
        bias = bias + (mask.double().log() if mask.dtype == torch.bool else mask)
    grouped = q.ndim == k.ndim == v.ndim == 4
    return functional.scaled_dot_product_attention(q, k, v, bias, scale=scale, enable_gqa=grouped)


def rotary(
    x: Array, positions: Array, base: float = 1e4, interleaved: bool = False, features: int = 0
) -> Array:
    n = (features or x.shape[-1]) // 2
    real = np.arange(n) * (2 if interleaved else 1)
    imaginary = real + (1 if interleaved else n)
    angles = positions[..., None].astype("f8") * base ** (-np.arange(n) / n)
    turned = (x[..., real] + 1j * x[..., imaginary]) * np.exp(1j * angles)
    result = x.copy()
    result[..., real], result[..., imaginary] = turned.real, turned.imag
    return result


def multi_head(*inputs: Any, heads: int, **options: Any) -> Any:
    masks = [mask.unsqueeze(1) if mask.ndim == 3 else mask for mask in inputs[7:]]
    projected = (x @ w for x, w in zip(inputs[:3], inputs[3:6], strict=True))
    split = (each.unflatten(-1, (heads, -1)).transpose(1, 2) for each in projected)
    return attention(*split, *masks, **options).transpose(1, 2).flatten(2) @ inputs[6]


def of(*shapes: Ints, mask: Any = None, bias: Input | None = None, **options: Any) -> Case:
    inputs: list[Input] = [rand(*shape, low=-1, high=1) for shape in shapes]
    inputs += [] if mask is None else [data(mask, "bool")]
    return case(*inputs, *([] if bias is None else [bias]), **options).cancels()


GROUPS = ((1, 4, 2, 2), (1, 2, 3, 2), (1, 2, 3, 1))
HEADS = ((2, 2, 2), (2, 3, 1), (2, 3, 2), (2, 4), (1, 4), (2, 2), (2, 3))

ENTRIES = [
    op(
        "nn.dotProductAttention",
        F,
        through_torch(attention),
        of((2, 2, 3), (2, 4, 3), (2, 4, 2)),
        of((2, 2), (3, 2), (3, 1), causal=True, scale=0.5),
        of((3, 1), (2, 1), (2, 2), causal=True),
        of((2, 2, 1, 2), (2, 1, 2, 2), (2, 1)),
        of((2, 2, 2), (2, 3, 2), (2, 3, 1), mask=[[[1, 0, 1]], [[0, 0, 0]]]),
        of((3, 2), (3, 2), (3, 1), mask=[0, 1, 1], causal=True),
        of((0, 2, 2), (0, 3, 2), (0, 3, 1)),
        of((2, 2), (0, 2), (0, 1)).gives(np.zeros((2, 1))),
        case(data([[1], [nan]]), data([[1], [1]]), data([[5], [7]])).gives([[6], [nan]]),
        case(data([[100]]), data([[100], [-100]]), data([[5], [7]])).gradients(0, 0, [[1], [0]]),
        of((2, 2, 2), (2, 3, 2), (2, 3, 1), bias=rand(2, 1, 3)),
        of((2, 3, 2), (3, 2), (3, 1), mask=[0, 1, 1], bias=rand(3, 3), causal=True),
        of((2, 2), (2, 2), (2, 1), bias=data([[0.5, -inf], [-inf, -inf]])),
        case(data([[1]]), data([[1], [nan]]), data([[5], [nan]]), data([2, -inf]))
        .gives([[5]])
        .gradients(0, 0, [[1], [0]], 0),
        of((2, 2), (3, 2), (3, 1), bias=rand(2)).fails("ShapeError", "bias", "'input3'"),
        of((2, 2), (3, 1), (3, 1)).fails("ShapeError", "'x'", "'y'"),
        of((2, 2), (3, 2), (2, 1)).fails("ShapeError", "'z'"),
        of((2, 2), (3, 2), (3, 1), mask=[1, 0]).fails("ShapeError", "'input3'"),
        of((2,), (3, 2), (3, 1)).fails("ShapeError", "'x'"),
    ),
    op(
        "nn.groupedQueryAttention",
        F,
        through_torch(attention),
        of(*GROUPS, causal=True),
        of(*GROUPS, mask=[[[1, 0, 1]]], bias=rand(4, 1, 3), scale=0.5),
        of((2, 2, 1, 2), (2, 1, 2, 2), (2, 1, 2, 1), bias=rand(2, 1, 1, 2)),
        of((1, 2, 1, 2), (1, 2, 2, 2), (1, 2, 2, 1), mask=[[[[1, 1]], [[0, 1]]]]),
        of((1, 3, 2, 2), *GROUPS[1:]).fails("ShapeError", "'x'", "'y'", "divide"),
        of(*GROUPS[:2], (1, 1, 3, 1)).fails("ShapeError", "'y'", "'z'"),
        of(*GROUPS, bias=rand(2, 1, 3)).fails("ShapeError", "'input3'"),
    ),
    op(
        "nn.rotaryEmbedding",
        F,
        rotary,
        case(rand(2, 3, 4), indices([0, 5, 2])).cancels(),
        case(rand(2, 1, 4), indices([[1], [3]]), interleaved=True, base=4.0).cancels(),
        case(rand(2, 5), indices([1, 2]), features=4).cancels(),
        case(rand(1, 4), indices(3), features=2, interleaved=True).cancels(),
        case(rand(1, 4), data([100001], "int64")).only("float32").cancels(),
        case(rand(2, 3), indices([0, 1])).fails("ShapeError", "'x'", "odd"),
        case(rand(2, 2), indices([0, 1]), features=4).fails("ShapeError", "'x'"),
        case(rand(2, 2), indices([0, 1, 2])).fails("ShapeError", "'y'"),
        case(rand(2, 4), indices([0, 1]), features=3).fails("ValueError", "3 features"),
        case(rand(2, 4), indices([0, 1]), base=0.0).fails("ValueError", "base"),
    ),
    op(
        "nn.multiHeadDotProductAttention",
        F,
        through_torch(multi_head),
        of(*HEADS, heads=2),
        of(*HEADS, heads=2, mask=[[[1, 0, 1]], [[0, 1, 1]]], causal=True).only("float64"),
        of(*HEADS, heads=2, mask=[[[[1, 0, 1]], [[0, 1, 1]]]], scale=2.0).only("float64"),
        of(*HEADS, heads=2, bias=rand(2, 2, 3)).only("float64"),
        of(*HEADS, heads=3).fails("ShapeError", "3 heads"),
        of(*HEADS, heads=0).fails("ValueError", "head"),
    ),
]
