"""The convolutions of SDCNN."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import nan
from typing import Any

from torch.nn import functional

from op_cases.dtypes import F
from op_cases.inputs import data, rand
from op_cases.table import Case, Entry, case, op
from op_cases.through_torch import through_torch
from op_cases.windows import Ints, Window


def torch_filters(w: Any) -> Any:
    return w.movedim((-1, -2), (0, 1))


def conv(x: Any, w: Any, bias: Any = None, **arguments: Any) -> Any:
    window = Window(**arguments)
    convolve = getattr(functional, f"conv{window.rank}d")
    padded = window.padded(x, w.shape[:-2])
    return window.restored(
        convolve(padded, torch_filters(w), bias, groups=window.groups, **window.steps())
    )


def deconv(x: Any, w: Any, bias: Any = None, **arguments: Any) -> Any:
    window = Window(**arguments)
    spread = getattr(functional, f"conv_transpose{window.rank}d")
    first = window.channels_first(x)
    whole = spread(first, torch_filters(w), groups=window.groups, **window.steps())
    y = window.cropped(whole, window.grown(first.shape[2:], w.shape[:-2]), w.shape[:-2])
    channels = window.format.index("C")
    return y if bias is None else (y.movedim(channels, -1) + bias).movedim(-1, channels)


def depthwise(x: Any, w: Any, bias: Any = None, **arguments: Any) -> Any:
    return conv(x, w.flatten(2).unsqueeze(2), bias, groups=w.shape[2], **arguments)


def separable(x: Any, depth: Any, point: Any, bias: Any = None, **arguments: Any) -> Any:
    return conv(depthwise(x, depth, **arguments), point, bias, format=arguments["format"])


def of(*shapes: Ints, **arguments: Any) -> Case:
    return case(*(rand(*shape) for shape in shapes), **arguments).cancels()


def wide(*shapes: Ints, **arguments: Any) -> Case:
    """The half types are computed as float32, so one case of each builder does for them."""
    return of(*shapes, **arguments).only(frozenset(["float32", "float64"]))


def entries(
    name: str, reference: Callable[..., Any], outputs: int, usual: Case, *more: Case
) -> Iterator[Entry]:
    """Without a bias and with one, for the `outputs` channels that `usual` gives."""
    yield op(f"cnn.{name}", F, through_torch(reference), usual, *more)
    biased, wrong = (replace(usual, inputs=(*usual.inputs, rand(size))) for size in (outputs, 1))
    yield op(f"cnn.{name}/bias", F, through_torch(reference), biased, wrong.fails("ShapeError"))


ENTRIES = [
    *entries(
        "conv1d",
        conv,
        3,
        of((2, 2, 4), (2, 2, 3), format="NCW"),
        wide((1, 6, 2), (3, 2, 1), format="NWC", s=(2,), mode="same"),
        wide((1, 1, 5), (3, 1, 2), format="NCW", d=(2,), mode="causal"),
        wide((1, 5, 2), (2, 1, 4), format="NWC", s=(2,), mode="causal", groups=2),
        wide((1, 1, 2), (2, 1, 1), format="NCW", p=(3,)),
        of((1, 1, 4), (2, 1, 1), format="NCW", k=(3,)).fails("ShapeError"),
        of((1, 1, 4), (2, 1, 1), format="NCHW").fails("ValueError"),
    ),
    *entries(
        "conv2d",
        conv,
        3,
        of((2, 2, 3, 2), (2, 1, 2, 3), format="NCHW"),
        wide((1, 4, 3, 2), (3, 3, 2, 2), format="NHWC", mode="same"),
        wide((1, 4, 5, 1), (3, 2, 1, 2), format="NHWC", s=(2, 3), mode="same"),
        wide((1, 1, 5, 4), (2, 2, 1, 1), format="NCHW", s=(2, 1), p=(0, 1), d=(1, 3)),
        wide((1, 1, 3, 4), (2, 2, 1, 1), format="NCHW", d=(3, 2), mode="same"),
        wide((1, 4, 2, 2), (1, 2, 2, 6), format="NCHW", groups=2),
        wide((2, 3, 2, 2), (1, 1, 2, 3), format="NHWC", s=(2, 1)),
        wide((0, 2, 3, 3), (2, 2, 2, 1), format="NCHW"),
        case(data([[[[1, nan, 2, 3]]]]), data([[[[1]], [[2]]]]), format="NCHW"),
        of((1, 2, 3, 3), (2, 2, 3, 1), format="NCHW").fails("ShapeError", "'x'", "'y'"),
        of((1, 1, 2, 2), (4, 4, 1, 1), format="NCHW").fails("ShapeError"),
        of((1, 2, 2), (1, 1, 2, 1), format="NCHW").fails("ShapeError", "'x'"),
        of((1, 4, 1, 1), (1, 1, 2, 3), format="NCHW", groups=2).fails("ShapeError"),
        *(
            of((1, 1, 2, 2), (1, 1, 1, 1), format="NCHW", **wrong).fails("ValueError")
            for wrong in (
                {"s": (0, 1)},
                {"d": (1, 0)},
                {"p": (-1, 0)},
                {"mode": "causal"},
                {"groups": 0},
            )
        ),
    ),
    *entries(
        "conv3d",
        conv,
        2,
        of((1, 3, 2, 2, 2), (2, 1, 2, 2, 2), format="NDHWC"),
        wide((1, 1, 3, 4, 2), (2, 3, 2, 1, 1), format="NCDHW", s=(1, 2, 1), mode="same"),
        wide((1, 2, 3, 1, 2), (1, 2, 1, 1, 2), format="NDHWC", p=(1, 0, 0), d=(1, 2, 1), groups=2),
    ),
    *entries(
        "deconv2d",
        deconv,
        3,
        of((1, 2, 2, 2), (2, 1, 3, 2), format="NCHW"),
        wide((1, 2, 3, 1), (3, 2, 2, 1), format="NHWC", s=(2, 1), p=(1, 0), d=(1, 2)),
        wide((1, 2, 2, 1), (3, 2, 1, 1), format="NHWC", s=(2, 3), mode="same"),
        wide((1, 4, 1, 2), (1, 2, 3, 4), format="NCHW", groups=2),
        wide((0, 1, 2, 2), (2, 2, 1, 1), format="NCHW"),
        of((1, 2, 2, 2), (1, 1, 2, 3), format="NCHW").fails("ShapeError", "'y'"),
    ),
    *entries(
        "deconv3d",
        deconv,
        2,
        of((1, 2, 1, 2, 1), (2, 2, 1, 2, 1), format="NDHWC", s=(2, 1, 1)),
        wide((1, 2, 2, 1, 2), (3, 1, 2, 1, 2), format="NCDHW", s=(1, 2, 2), mode="same"),
    ),
    *entries(
        "depthWiseConv2d",
        depthwise,
        6,
        of((1, 2, 2, 3), (2, 2, 2, 3), format="NCHW"),
        wide((2, 3, 2, 3), (3, 2, 3, 1), format="NHWC", s=(2, 1), mode="same"),
        of((1, 2, 2, 2), (1, 1, 3, 1), format="NCHW").fails("ShapeError"),
    ),
    *entries(
        "separableConv2d",
        separable,
        3,
        of((1, 2, 3, 2), (2, 1, 2, 2), (1, 1, 4, 3), format="NCHW"),
        wide((1, 3, 3, 2), (2, 2, 2, 1), (1, 1, 2, 1), format="NHWC", s=(2, 2), p=(1, 0)),
        of((1, 1, 3, 3), (1, 1, 1, 1), (2, 2, 1, 1), format="NCHW").fails("ShapeError"),
    ),
]
