"""The builders of SDCNN that have no filters."""

from math import inf, nan
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from op_cases.dtypes import A, Array, F
from op_cases.inputs import data, rand
from op_cases.table import Typed, case, op
from op_cases.through_torch import through_torch
from op_cases.windows import Ints, Window


def max_pool(x: Any, **arguments: Any) -> Any:
    window = Window(**arguments)
    pool = getattr(functional, f"max_pool{window.rank}d")
    return window.restored(pool(window.padded(x, window.k, -inf), window.k, **window.steps()))


def max_pool_with_places(x: Any, **arguments: Any) -> list[Any]:
    window = Window(**arguments)
    padded = window.padded(x, window.k, -inf)
    values, taken = functional.max_pool2d(padded, window.k, return_indices=True, **window.steps())
    places = window.padded(torch.arange(x[0].numel()).reshape(x.shape[1:]).expand_as(x), window.k)
    found = places.flatten(2).gather(2, taken.flatten(2)).reshape(taken.shape)
    return [window.restored(values), Typed(window.restored(found).numpy(), "int64")]


def average_pool(x: Any, **arguments: Any) -> Any:
    counts_padding = arguments.pop("countPadding", False)
    window = Window(**arguments)
    channels = window.channels_first(x).shape[1]
    ones = x.new_ones(channels, 1, *window.k)
    convolve = getattr(functional, f"conv{window.rank}d")
    sums, counts = (
        convolve(window.padded(each, window.k, value), ones, groups=channels, **window.steps())
        for each, value in ((x, 0), (torch.ones_like(x), counts_padding))
    )
    return window.restored(sums / counts)


def local_response(x: Any, depth: int, format: str) -> Any:
    window, size = Window(format), 2 * depth + 1
    return window.restored(
        functional.local_response_norm(window.channels_first(x), size, 0.5 * size, 0.75, 2)
    )


def im2col(x: Any, **arguments: Any) -> Any:
    window = Window(**arguments)
    padded = window.padded(x, window.k)
    places = functional.max_pool2d(padded, window.k, **window.steps()).shape[2:]
    return functional.unfold(padded, window.k, **window.steps()).reshape(
        *padded.shape[:2], *window.k, *places
    )


def col2im(x: Any, size: Ints = (), **arguments: Any) -> Any:
    window = Window(**arguments)
    taps, places = x.shape[2:4], x.shape[4:]
    reached = Window("NCHW", s=window.s, d=window.d).grown(places, taps)
    whole = functional.fold(x.flatten(4).flatten(1, 3), reached, taps, **window.steps())
    return window.cropped(whole, size or window.grown(places, taps), taps)


def image_patches(x: Any, rate: int, same: bool) -> Any:
    mode = "same" if same else "valid"
    patches = im2col(x, format="NHWC", k=(2, 3), s=(2, 1), d=(1, rate), mode=mode)
    return patches.permute(0, 4, 5, 2, 3, 1).flatten(3)


def upsampled(x: Array, scales: Ints, first: bool = True) -> Array:
    for axis, scale in enumerate(scales, 2 if first else 1):
        x = x.repeat(scale, axis)
    return x


def space_to_depth(x: Array, block: int, format: str) -> Array:
    if format == "NCHW":
        return space_to_depth(x.transpose(0, 2, 3, 1), block, "NHWC").transpose(0, 3, 1, 2)
    return np.concatenate([x[:, i::block, j::block] for i, j in np.ndindex(block, block)], -1)


def space_to_batch(x: Array, blocks: Ints, rows: Ints, columns: Ints) -> Array:
    zero = np.zeros((), x.dtype)
    padded = np.pad(x, [(0, 0), rows, columns, (0, 0)], constant_values=zero)
    return np.concatenate(
        [padded[:, i :: blocks[0], j :: blocks[1]] for i, j in np.ndindex(blocks)]
    )


def depth_to_space(x: Array, block: int, format: str) -> Array:
    if format == "NCHW":
        return depth_to_space(x.transpose(0, 2, 3, 1), block, "NHWC").transpose(0, 3, 1, 2)
    return interleaved(np.split(x, block**2, -1), (block, block))


def batch_to_space(x: Array, blocks: Ints, rows: Ints, columns: Ints) -> Array:
    whole = interleaved(np.split(x, blocks[0] * blocks[1]), blocks)
    return whole[:, rows[0] : whole.shape[1] - rows[1], columns[0] : whole.shape[2] - columns[1]]


def interleaved(parts: list[Array], blocks: Ints) -> Array:
    whole = upsampled(parts[0], blocks, first=False)
    for (i, j), part in zip(np.ndindex(blocks), parts, strict=True):
        whole[:, i :: blocks[0], j :: blocks[1]] = part
    return whole


IMAGES = (
    case(rand(2, 2, 2, 4), format="NCHW", k=(2, 2), s=(2, 2)),
    case(rand(1, 4, 3, 2), format="NHWC", k=(3, 2), s=(2, 1), mode="same"),
    case(rand(1, 1, 3, 5), format="NCHW", k=(2, 2), p=(1, 0), d=(1, 2), s=(1, 2)),
    case(rand(1, 1, 2, 2), format="NCHW").fails("ValueError"),
    case(rand(1, 1, 2, 2), format="NCHW", k=(4, 1)).fails("ShapeError"),
)
NO_IMAGES = case(rand(0, 1, 2, 2), format="NCHW", k=(2, 1))
VOLUMES = (
    case(rand(1, 2, 3, 2, 2), format="NDHWC", k=(2, 2, 1)),
    case(rand(1, 1, 3, 2, 3), format="NCDHW", k=(2, 1, 2), s=(2, 1, 2), mode="same"),
)
ONE_WINDOW: dict[str, Any] = {"format": "NCHW", "k": (1, 3)}

ENTRIES = [
    op(
        "cnn.maxPooling2d",
        F,
        through_torch(max_pool),
        *IMAGES,
        NO_IMAGES,
        case(data([[[[4, 1, 4]]]]), **ONE_WINDOW).gradients([0.5, 0, 0.5]),
        case(data([[[[1, nan, 2], [-inf, -inf, -inf]]]]), **ONE_WINDOW),
    ),
    op("cnn.maxPooling3d", F, through_torch(max_pool), *VOLUMES),
    op(
        "cnn.avgPooling2d",
        F,
        through_torch(average_pool),
        *(each.cancels() for each in IMAGES),
        NO_IMAGES,
        case(rand(1, 2, 3, 1), format="NHWC", k=(2, 3), p=(1, 1), countPadding=True).cancels(),
    ),
    op("cnn.avgPooling3d", F, through_torch(average_pool), *(each.cancels() for each in VOLUMES)),
    op(
        "cnn.maxPoolWithArgmax",
        F,
        through_torch(max_pool_with_places),
        *IMAGES,
        case(data([[[[4, 1, 4], [1, nan, 2], [-inf, -inf, -inf]]]]), **ONE_WINDOW),
    ),
    op(
        "cnn.localResponseNormalization",
        F,
        through_torch(local_response),
        case(rand(1, 1, 2, 4), depth=1, format="NHWC"),
        case(rand(2, 2, 1, 1), depth=3, format="NCHW"),
        case(rand(1, 1, 1, 2), depth=-1, format="NHWC").fails("ValueError", "depth"),
    ),
    op("cnn.im2Col", F, through_torch(im2col), *IMAGES),
    op(
        "cnn.col2Im",
        F,
        through_torch(col2im),
        case(rand(1, 2, 2, 1, 2, 3), format="NCHW", k=(2, 1)).cancels(),
        case(
            rand(1, 1, 3, 2, 2, 2), format="NHWC", k=(3, 2), s=(2, 1), p=(1, 0), d=(1, 2)
        ).cancels(),
    ),
    op(
        "cnn.col2Im/size",
        F,
        through_torch(col2im),
        case(rand(1, 1, 2, 2, 2, 1), format="NCHW", k=(2, 2), s=(2, 2), size=(5, 3)),
        case(rand(1, 1, 2, 2, 2, 1), format="NCHW", k=(2, 2), size=(5, 3)).fails("ShapeError"),
    ),
    op(
        "cnn.extractImagePatches",
        F,
        through_torch(image_patches),
        case(rand(1, 2, 5, 2), rate=2, same=False),
        case(rand(1, 3, 2, 1), rate=1, same=True),
    ),
    op(
        "cnn.upsampling2d",
        A,
        lambda x, scale: upsampled(x, (scale, scale)),
        case(rand(1, 2, 1, 2), scale=2),
        case(rand(0, 1, 1, 2), scale=2),
        case(rand(1, 1, 1, 1), scale=0).fails("ValueError"),
    ),
    op(
        "cnn.upsampling2d/each",
        A,
        lambda x, first: upsampled(x, (2, 3), first),
        *(case(rand(1, 2, 1, 2), first=first) for first in (True, False)),
    ),
    op(
        "cnn.upsampling3d",
        A,
        lambda x, first: upsampled(x, (2, 1, 3), first),
        *(case(rand(1, 2, 1, 1, 2), first=first) for first in (True, False)),
    ),
    op(
        "cnn.spaceToDepth",
        A,
        space_to_depth,
        case(rand(1, 2, 2, 4), block=2, format="NCHW"),
        case(rand(1, 4, 2, 2), block=2, format="NHWC"),
        case(rand(0, 2, 2, 1), block=2, format="NHWC"),
        case(rand(1, 3, 2, 1), block=2, format="NHWC").fails("ShapeError"),
        case(rand(1, 2, 2, 1), block=0, format="NHWC").fails("ValueError"),
    ),
    op(
        "cnn.depthToSpace",
        A,
        depth_to_space,
        case(rand(1, 8, 1, 2), block=2, format="NCHW"),
        case(rand(1, 2, 1, 8), block=2, format="NHWC"),
        case(rand(1, 1, 1, 6), block=2, format="NHWC").fails("ShapeError"),
    ),
    op(
        "cnn.spaceToBatch",
        A,
        space_to_batch,
        case(rand(2, 3, 2, 1), blocks=(2, 3), rows=(1, 0), columns=(0, 1)),
        case(rand(1, 3, 2, 1), blocks=(2, 1), rows=(0, 0), columns=(0, 0)).fails("ShapeError"),
        case(rand(1, 3, 2, 1), blocks=(2, 1), rows=(-1, 0), columns=(0, 0)).fails("ValueError"),
    ),
    op(
        "cnn.batchToSpace",
        A,
        batch_to_space,
        case(rand(12, 2, 1, 1), blocks=(2, 3), rows=(1, 0), columns=(0, 1)),
        case(rand(3, 1, 1, 1), blocks=(2, 1), rows=(0, 0), columns=(0, 0)).fails("ShapeError"),
    ),
]
