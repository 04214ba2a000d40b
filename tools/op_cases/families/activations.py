"""The activations of SDNN, and its small layers."""

from collections.abc import Callable
from math import inf, nan
from typing import Any

import numpy as np
from scipy import special
from torch.nn import functional

from op_cases.dtypes import Array, F
from op_cases.inputs import data, edges, rand
from op_cases.table import Case, Entry, case, op
from op_cases.through_torch import through_torch

ENDS = data([nan, inf, -inf, 0])
TAILS = data([-80, -20, -(2**-12), 2**-12, 20, 80])

PLAIN_CASES = (case(rand(4)), case(rand()), case(rand(0, 2)), case(edges()).either_zero())
SOFTMAX_CASES = (
    case(rand(2, 3), axis=-1),
    case(rand(2, 2, 2), axis=1),
    case(rand(0, 2), axis=1),
    case(data([[1000, 1000], [0, -inf], [nan, 1]]), axis=1),
    case(rand(2), axis=1).fails("ShapeError", "axis 1"),
)


def activation(name: str, reference: Callable[..., Any], *more: Case) -> Entry:
    usual = (case(rand(2, 3)), case(rand()), case(rand(0, 2)))
    return op(
        f"nn.{name}", F, through_torch(reference), *(each.either_zero() for each in usual + more)
    )


def tanh_gelu(x: Array) -> Array:
    return np.asarray(x * special.expit(np.sqrt(8 / np.pi) * (x + 0.044715 * x**3)))


def prelu(x: Array, alpha: Array, shared: tuple[int, ...]) -> Array:
    ones = [axis % x.ndim for axis in shared]
    shape = [1 if axis in ones else x.shape[axis] for axis in range(1, x.ndim)]
    return np.where(x > 0, x, alpha.reshape(shape) * x)


ENTRIES = [
    op(
        "nn.relu", F, lambda x: np.maximum(x, 0), *PLAIN_CASES, case(data([0, 1])).gradients([0, 1])
    ),
    op(
        "nn.relu/cutoff",
        F,
        lambda x, cutoff: np.where(x > cutoff, x, cutoff),
        case(data([0, 1, 2]), cutoff=1).gradients([0, 0, 1]),
    ),
    op("nn.sigmoid", F, special.expit, *PLAIN_CASES, case(data([-80, 80]))),
    op("nn.tanh", F, np.tanh, *PLAIN_CASES),
    op("nn.softmax", F, special.softmax, *SOFTMAX_CASES),
    op(
        "nn.logSoftmax",
        F,
        special.log_softmax,
        *SOFTMAX_CASES,
        case(data([0, -1000]), axis=0).kink(),
    ),
    op(
        "nn.linear",
        F,
        lambda x, w, b: x @ w + b,
        *(case(x, rand(3, 2), rand(2)).cancels() for x in (rand(2, 3), rand(2, 1, 3), rand(0, 3))),
        case(rand(2, 2), rand(3, 2), rand(2)).fails("ShapeError", "'x'", "'y'"),
        case(rand(2, 3), rand(3, 2), rand(3)).fails("ShapeError", "'z'"),
        case(rand(2, 3), rand(3, 2), rand(1)).fails("ShapeError", "'z'"),
        case(rand(2, 3), rand(3, 1), rand(2)).fails("ShapeError", "'z'"),
    ),
    activation(
        "relu6", functional.relu6, case(ENDS), case(data([0, 3, 6, 7])).gradients([0, 1, 0, 0])
    ),
    activation(
        "elu", functional.elu, case(ENDS).gradients([nan, 1, 0, 1]), case(TAILS), case(data([1000]))
    ),
    activation("selu", functional.selu, case(ENDS), case(TAILS)),
    activation(
        "logSigmoid", functional.logsigmoid, case(ENDS).gradients([nan, 0, 1, 0.5]), case(TAILS)
    ),
    activation("hardSigmoid", lambda x: (x / 5 + 0.5).clamp(0, 1), case(ENDS), case(TAILS)),
    activation("hardTanh", functional.hardtanh, case(ENDS), case(TAILS)),
    activation(
        "softplus",
        lambda x: functional.softplus(x, threshold=100),
        case(ENDS).gradients([nan, 1, 0, 0.5]),
        case(TAILS),
        case(data([-30])).gradients([special.expit(-30)]).only(F - {"float16"}),
    ),
    activation(
        "softsign",
        functional.softsign,
        case(ENDS).gives([nan, 1, -1, 0]),
        case(TAILS).kink(),
        case(data([0, 1, -1])).gradients([1, 0.25, 0.25]),
        case(data([2**20])).gradients([(1 + 2**20) ** -2]).only(F - {"float16"}),
    ),
    activation(
        "swish",
        functional.silu,
        case(ENDS).gives([nan, inf, 0, 0]).gradients([nan, 1, 0, 0.5]),
        case(TAILS),
    ),
    activation(
        "gelu",
        functional.gelu,
        case(ENDS).gives([nan, inf, 0, 0]).gradients([nan, 1, 0, 0.5]),
        case(data([-4, 9])).gives([-4 * special.ndtr(-4), 9.0]),
    ),
    activation(
        "tanhGelu",
        lambda x: functional.gelu(x, approximate="tanh"),
        case(ENDS).gives([nan, inf, 0, 0]).gradients([nan, 1, 0, 0.5]),
        case(data([-4, 9])).gives(tanh_gelu(np.array([-4.0, 9]))),
    ),
    op(
        "nn.cReLU",
        F,
        lambda x: np.maximum(np.concatenate([x, -x], -1), 0),
        *(case(x).either_zero() for x in (rand(2, 3), rand(0, 2), ENDS)),
        case(rand()).fails("ShapeError"),
    ),
    op(
        "nn.leakyRelu",
        F,
        through_torch(lambda x, alpha: functional.leaky_relu(x, negative_slope=alpha)),
        case(rand(2, 3), alpha=0.1),
        case(rand(4), alpha=-2.0),
        case(ENDS, alpha=0.25),
        case(data([0, 1]), alpha=0.25).gradients([0.25, 1]),
    ),
    op(
        "nn.prelu",
        F,
        prelu,
        case(rand(2, 3), rand(3), shared=()),
        case(rand(2, 3, 2), rand(3), shared=(2,)),
        case(rand(2, 2, 3), rand(1, 3), shared=(1,)),
        case(rand(1, 2, 2), rand(), shared=(1, -1)),
        case(data([[nan, -inf]]), data([2, 2]), shared=()),
        case(rand(2, 3, 2), rand(2, 3), shared=()).fails("ShapeError", "'y'"),
        case(rand(2, 3), rand(3), shared=(2,)).fails("ShapeError", "axis 2"),
    ),
    op(
        "nn.reluLayer",
        F,
        lambda x, w, b: np.maximum(x @ w + b, 0),
        case(rand(2, 3), rand(3, 2), rand(2)).cancels().kink(),
        case(data([[1, 2]]), data([[1, -1], [2, 0]]), data([1, -1])),
        case(rand(2, 3), rand(3, 2), rand(3)).fails("ShapeError", "'z'"),
    ),
    op(
        "nn.biasAdd",
        F,
        lambda x, bias, nchw: x + (bias.reshape(-1, *[1] * (x.ndim - 2)) if nchw else bias),
        case(rand(1, 2, 2, 2), rand(2), nchw=True),
        case(rand(2, 2, 3), rand(3), nchw=False),
        case(rand(0, 3), rand(3), nchw=True),
        case(rand(2, 3), rand(1), nchw=False).fails("ShapeError", "'y'"),
    ),
    op(
        "nn.dropout",
        F,
        lambda x, p: x,
        *(case(rand(2, 3), p=p) for p in (0.5, 0.0, 1.0)),
        *(case(rand(2), p=p).fails("ValueError", "[0, 1]") for p in (-0.5, 1.5, nan)),
    ),
]
