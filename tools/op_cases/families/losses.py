"""SDLoss."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from math import inf, log, nan
from typing import Any

import numpy as np
import torch
from scipy import special
from torch.nn import functional

from op_cases.dtypes import Array, F
from op_cases.inputs import Input, data, indices, rand
from op_cases.table import Case, Entry, case, op
from op_cases.through_torch import through_torch

PROBABILITIES = rand(2, 3, low=0, high=1)
NUMBERS = rand(2, 3)
COLUMN = rand(2, 1, low=0)
EXAMPLES = rand(2, low=0)


def reduced(formula: Callable[..., Any]) -> Callable[..., Array]:
    def reference(
        labels: Array, predictions: Array, weights: Any = 1.0, reduce: str = "", **extra: Any
    ) -> Array:
        losses = through_torch(formula)(labels, predictions, **extra)
        weights = np.broadcast_to(weights, losses.shape)
        losses = np.where(weights == 0, 0, losses * weights)
        divisor = {"sum": 1, "byWeight": weights.sum()}.get(reduce, np.count_nonzero(weights))
        return (
            losses if reduce == "none" else np.asarray(losses.sum() / divisor if divisor else 0.0)
        )

    return reference


def loss(
    name: str, formula: Callable[..., Any], usual: Case, weights: Input, *more: Case
) -> Iterator[Entry]:
    """An entry for each overload. Those of `more` that have three inputs are weighted."""

    def form(*inputs: Input, **reduce: str) -> Case:
        return replace(
            usual, inputs=usual.inputs + inputs, arguments=usual.arguments | reduce
        ).cancels()

    forms = {
        "": [form(reduce="none"), *(each for each in more if len(each.inputs) == 2)],
        "/weighted": [
            form(weights, reduce="byWeight"),
            *(each for each in more if len(each.inputs) == 3),
        ],
    }
    if usual.arguments:
        forms |= {"/mean": [form()], "/weightedMean": [form(weights)]}
    for variant, cases in forms.items():
        yield op(f"loss.{name}{variant}", F, reduced(formula), *cases)


def log_loss(labels: Any, p: Any, epsilon: float) -> Any:
    return -torch.xlogy(labels, p + epsilon) - torch.special.xlog1py(1 - labels, epsilon - p)


def sigmoid_entropy(labels: Any, logits: Any, smoothing: float) -> Any:
    targets = labels * (1 - smoothing) + smoothing / 2
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")


def softmax_entropy(labels: Any, logits: Any, smoothing: float) -> Any:
    classes = logits.shape[-1]
    rows = (each.reshape(-1, classes) for each in (logits, labels))
    losses = functional.cross_entropy(*rows, reduction="none", label_smoothing=smoothing)
    return losses.reshape(logits.shape[:-1])


def sparse_entropy(logits: Array, labels: Array) -> Array:
    picked = np.take_along_axis(special.log_softmax(logits, -1), labels[..., None], -1)
    return np.asarray(0 - picked[..., 0])


def ignoring_entropy(logits: Any, labels: Any, ignored: int, reduce: str = "mean") -> Any:
    how = "mean" if reduce == "byWeight" else reduce
    return functional.cross_entropy(logits, labels.long(), ignore_index=ignored, reduction=how)


def pairwise(labels: Any, predictions: Any) -> Any:
    errors = (predictions - labels).flatten(1).T
    return torch.stack([(a - b) ** 2 for a, b in combinations(errors, 2)]).mean(0)


def ctc(labels: Any, logits: Any, label_lengths: Any, logit_lengths: Any) -> Any:
    steps = logits.log_softmax(-1).transpose(0, 1)
    return functional.ctc_loss(
        steps, labels.clamp(min=0), logit_lengths, label_lengths, reduction="none"
    )


ZERO_AND_NAN = (data([0, 0, 0]), data([1, nan, 2]))
ENTRIES = [
    *loss(
        "absoluteDifference",
        lambda y, p: functional.l1_loss(p, y, reduction="none"),
        case(NUMBERS, NUMBERS),
        COLUMN,
    ),
    *loss(
        "meanSquaredError",
        lambda y, p: functional.mse_loss(p, y, reduction="none"),
        case(NUMBERS, NUMBERS),
        COLUMN,
        case(NUMBERS, NUMBERS),
        case(NUMBERS, NUMBERS, reduce="sum"),
        case(rand(), rand(), reduce="byWeight"),
        case(rand(0, 2), rand(0, 2)),
        case(*ZERO_AND_NAN),
        case(rand(2), rand(2, 1)).fails("ShapeError", "'x'", "'y'"),
        *(case(NUMBERS, NUMBERS, rand(3, low=0), reduce=reduce) for reduce in ("none", "sum")),
        case(NUMBERS, NUMBERS, rand(low=0)),
        case(*ZERO_AND_NAN, data([2, 0, 4])).gradients([-2, 0, -8], [2, 0, 8], [0.5, nan, 2]),
        case(rand(2), rand(2), data([0, 0])).gradients(0, 0, 0),
        case(rand(2), rand(2), data([1, -1]), reduce="byWeight").gradients(0, 0, 0),
        case(rand(0, 2), rand(0, 2), rand(2)).either_zero(),
        case(rand(2), rand(2), rand(2, 1)).fails("ShapeError", "'z'"),
    ),
    *loss(
        "huberLoss",
        lambda y, p, delta: functional.huber_loss(p, y, reduction="none", delta=delta),
        case(NUMBERS, NUMBERS, delta=1.3),
        COLUMN,
        case(data([0, 0, 0]), data([0, 1, -inf]), delta=1.0, reduce="none").gradients(
            [0, -1, 1], [0, 1, -1]
        ),
        case(rand(2), rand(2), delta=0.0).fails("ValueError", "delta"),
    ),
    *loss(
        "hingeLoss",
        lambda y, p: (1 - (2 * y - 1) * p).relu(),
        case(data([[0, 1, 1], [1, 0, 0]]), NUMBERS),
        COLUMN,
    ),
    *loss(
        "logLoss",
        log_loss,
        case(PROBABILITIES, PROBABILITIES, epsilon=0.01),
        COLUMN,
        case(data([0, 1, 1, 0]), data([0, 1, 0, 2**-14]), epsilon=0.0, reduce="none").either_zero(),
        case(data([0]), data([1]), epsilon=1e-9).gives(-log(1e-9)).kink(),
        case(rand(2), rand(2), epsilon=-1.0).fails("ValueError", "epsilon"),
    ),
    *loss(
        "logPoisson",
        lambda y, p, full: functional.poisson_nll_loss(p, y, full=full, reduction="none"),
        case(data([[0, 2, 5], [3, 0.5, 4]]), NUMBERS, full=True),
        COLUMN,
        case(data([0, 3]), rand(2), full=False, reduce="none").cancels(),
    ),
    *loss(
        "sigmoidCrossEntropy",
        sigmoid_entropy,
        case(PROBABILITIES, NUMBERS, smoothing=0.25),
        COLUMN,
        case(data([1, 0, 1, 0]), data([40, 1000, inf, -inf]), smoothing=0.0, reduce="none").gives(
            [np.log1p(np.exp(-40)), 1000, 0, 0]
        ),
        case(rand(2), rand(2), smoothing=1.5).fails("ValueError", "smoothing"),
    ),
    *loss(
        "softmaxCrossEntropy",
        softmax_entropy,
        case(PROBABILITIES, NUMBERS, smoothing=0.25),
        EXAMPLES,
        case(rand(2, 1, 2, low=0), rand(2, 1, 2), smoothing=0.0, reduce="none").cancels(),
        case(data([[0, 1], [1, 0]]), data([[1000, 0], [0, -inf]]), smoothing=0.0, reduce="none")
        .gives([1000, 0])
        .gradients([[0.0, 1000], [0, inf]], [[1, -1], [0, 0]]),
        case(rand(0, 3), rand(0, 3), smoothing=0.0),
        case(rand(2), rand(2, 3), smoothing=0.0).fails("ShapeError", "'x'"),
    ),
    *loss(
        "cosineDistance",
        lambda y, p, axis: 1 - (y * p).sum(axis),
        case(rand(3, 2), rand(3, 2), axis=0),
        EXAMPLES,
    ),
    *loss(
        "meanPairwiseSquaredError",
        pairwise,
        case(rand(2, 2, 2), rand(2, 2, 2)),
        EXAMPLES,
        case(rand(2, 1), rand(2, 1), reduce="none").gives([0, 0]),
        case(data([[0, 0]]), data([[256, 258]]), reduce="none").kink(),
    ),
    op(
        "loss.sparseSoftmaxCrossEntropy",
        F,
        sparse_entropy,
        case(rand(2, 3), indices([2, 0])).cancels(),
        case(rand(3), indices(1)).cancels(),
        case(rand(0, 3), indices([])),
        case(data([[1000, 0], [0, -inf]]), indices([1, 0])).gradients([[1, -1], [0, 0]]),
        case(rand(2, 3), indices([3, 0])).fails("IndexError", "3"),
        case(rand(2, 3), indices([0])).fails("ShapeError", "'y'"),
    ),
    op(
        "loss.sparseSoftmaxCrossEntropy/ignored",
        F,
        through_torch(ignoring_entropy),
        case(rand(3, 3), indices([2, -100, 0]), ignored=-100, reduce="none").cancels(),
        case(rand(3, 3), indices([2, 1, 0]), ignored=1, reduce="sum").cancels(),
        case(rand(3, 2), indices([1, 7, 0]), ignored=7, reduce="byWeight").cancels(),
        case(rand(3, 2), indices([1, 7, 0]), ignored=7).cancels(),
        case(rand(2, 2), indices([0, 0]), ignored=0).gives(0),
        case(data([[nan, inf], [0, 0]]), indices([5, 0]), ignored=5)
        .gives(log(2))
        .gradients([[0.0, 0.0], [-0.5, 0.5]]),
        case(rand(2, 3), indices([3, 0]), ignored=0).fails("IndexError", "3"),
        case(rand(2, 3), indices([0]), ignored=1).fails("ShapeError", "'y'"),
    ),
    op(
        "loss.ctcLoss",
        F,
        through_torch(ctc),
        case(indices([[1, 2], [2, 2]]), rand(2, 4, 3), indices([2, 2]), indices([3, 4])).cancels(),
        case(indices([[1, -1], [9, 9]]), rand(2, 2, 2), indices([1, 0]), indices([2, 1])).cancels(),
        case(indices([[1, 1]]), rand(1, 2, 2), indices([2]), indices([2])).gradients(0),
        case(indices([[1]]), data([[[0, 0], [nan, nan]]]), indices([1]), indices([1])).gradients(
            [[[0.5, -0.5], [0.0, 0]]]
        ),
        case(indices([[]]), rand(1, 0, 2), indices([0]), indices([0])).gives([0]),
        *(
            case(indices([[label]]), rand(1, 2, 2), indices([1]), indices([2])).fails(
                "IndexError", "blank"
            )
            for label in (0, 2)
        ),
        case(indices([[1]]), rand(1, 2, 2), indices([2]), indices([2])).fails("ValueError", "'z'"),
        case(indices([[1]]), rand(1, 2, 2), indices([1]), indices([3])).fails(
            "ValueError", "'input3'"
        ),
        case(indices([[1], [1]]), rand(1, 2, 2), indices([1]), indices([2])).fails(
            "ShapeError", "'x'"
        ),
    ),
    op("loss.l2Loss", F, lambda x: np.sum(x**2) / 2, case(NUMBERS), case(rand(0))),
]
