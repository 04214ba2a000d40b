"""What detectors and recognisers end with: pooling to a size, crops, boxes and decoding."""

from itertools import groupby
from math import inf, nan
from typing import Any

import numpy as np
from scipy import ndimage
from torch.nn import functional

from op_cases.dtypes import Array, F
from op_cases.inputs import data, indices, rand
from op_cases.table import case, op
from op_cases.through_torch import through_torch


def adaptive(x: Any, size: tuple[int, int], last: bool) -> Any:
    means = functional.adaptive_avg_pool2d(x.permute(0, 3, 1, 2) if last else x, size)
    return means.permute(0, 2, 3, 1) if last else means


def crops(images: Array, boxes: Array, chosen: Array, size: tuple[int, int]) -> Array:
    def points(box: Array, axis: int) -> Array:
        ends = box[axis::2] * (images.shape[axis + 1] - 1)
        return np.asarray(
            np.linspace(ends[0], ends[1], size[axis]) if size[axis] > 1 else [ends.mean()]
        )

    result = np.zeros((len(boxes), *size, images.shape[3]))
    for i, channel in np.ndindex(len(boxes), images.shape[3]):
        grid = np.meshgrid(points(boxes[i], 0), points(boxes[i], 1), indexing="ij")
        plane = images[chosen[i], ..., channel]
        result[i, ..., channel] = ndimage.map_coordinates(plane, grid, order=1, cval=-3)
    return result


def suppress(boxes: Array, scores: Array, most: Array, iou: float, least: float) -> Array:
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])

    def overlap(a: int, b: int) -> Any:
        shared = np.prod((np.minimum(high[a], high[b]) - np.maximum(low[a], low[b])).clip(0))
        return shared / (np.prod(high[a] - low[a]) + np.prod(high[b] - low[b]) - shared)

    kept: list[int] = []
    for box in np.argsort(-scores, kind="stable"):
        if scores[box] > least and not any(overlap(box, other) > iou for other in kept):
            kept.append(box)
    return np.array(kept[: int(most)], int)


def decode(logits: Array, lengths: Array) -> list[Array]:
    labels = np.zeros(logits.shape[:2], int)
    for row, path, length in zip(labels, logits.argmax(2), lengths, strict=True):
        found = [label for label, _ in groupby(path[:length]) if label != 0]
        row[: len(found)] = found
    return [labels, np.count_nonzero(labels, axis=1)]


BOXES = data([[0, 0, 4, 4], [4, 5, 0, 1], [0, 3, 4, 7], [8, 8, 9, 9], [1, 1, 1, 1]])
SCORES = data([0.5, 0.75, 0.25, 0.25, nan])
PATHS = data(np.eye(3)[[[1, 1, 0, 1, 2], [0, 2, 2, 1, 1]]])

ENTRIES = [
    op(
        "cnn.adaptiveAvgPooling2d",
        F,
        through_torch(adaptive),
        case(rand(1, 2, 3, 5), size=(2, 3), last=False).cancels(),
        case(rand(2, 2, 4, 1), size=(3, 2), last=True).cancels(),
        case(rand(1, 1, 2, 2), size=(1, 1), last=False).cancels(),
        case(data([[[[inf, 1, 2, 3, nan]]]]), size=(1, 4), last=False),
        case(rand(1, 1, 0, 2), size=(1, 1), last=False).fails("ShapeError", "no pixels"),
        case(rand(1, 1, 2, 2), size=(0, 1), last=False).fails("ValueError", "above 0"),
        case(rand(1, 1, 2, 2), size=(1,), last=False).fails("ShapeError"),
        call='sd.cnn().adaptiveAvgPooling2d(x, c.ints("size"), '
        'c.flag("last") ? DataFormat::NHWC : DataFormat::NCHW)',
    ),
    op(
        "image.cropAndResize",
        F,
        crops,
        case(
            rand(2, 3, 3, 1),
            data([[0.125, 0.75, 0.625, 0.0625], [-0.25, 0.25, 0.875, 1.25]]),
            indices([1, 0]),
            size=(2, 3),
        ).cancels(),
        case(rand(1, 2, 3, 2), data([[0, 0, 1, 1]]), indices([0]), size=(1, 3)).cancels().kink(),
        case(rand(1, 2, 2, 1), rand(0, 4), indices([]), size=(1, 1)),
        case(rand(1, 2, 2, 1), rand(1, 4), indices([1]), size=(1, 1)).fails(
            "IndexError", "index 1"
        ),
        case(rand(1, 2, 2, 1), rand(1, 3), indices([0]), size=(1, 1)).fails("ShapeError", "'y'"),
        call='sd.image().cropAndResize(x, y, z, c.ints("size"), -3)',
    ),
    op(
        "image.nonMaxSuppression",
        F,
        suppress,
        case(BOXES, SCORES, indices(9), iou=0.5, least=-inf),
        case(BOXES, SCORES, indices(2), iou=0.25, least=-inf),
        case(BOXES, SCORES, indices(9), iou=0.75, least=0.25),
        case(rand(0, 4), rand(0), indices(3), iou=0.5, least=0),
        case(BOXES, SCORES, indices(-1), iou=0.5, least=0).fails("ValueError", "negative"),
        case(BOXES, SCORES, indices(1), iou=2, least=0).fails("ValueError", "iouThreshold"),
        case(BOXES, rand(2), indices(1), iou=0.5, least=0).fails("ShapeError", "'x'"),
        result="int64",
        call='sd.image().nonMaxSuppression(x, y, z, c.real("iou"), c.real("least"))',
    ),
    op(
        "loss.ctcGreedyDecode",
        F,
        decode,
        case(PATHS, indices([5, 3])),
        case(rand(1, 0, 2), indices([0])),
        case(PATHS, indices([6, 0])).fails("ValueError", "'y'"),
        result="int64",
        call="sd.loss().ctcGreedyDecode(x, y)",
    ),
]
