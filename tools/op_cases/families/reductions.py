"""Reductions of one input, and running totals."""

from collections.abc import Callable
from dataclasses import replace
from math import inf, nan, prod
from typing import Any

import numpy as np
from scipy import special

from op_cases.dtypes import FC, NC, A, Array, B, Class, F, N, T
from op_cases.families.selection import matches
from op_cases.inputs import Input, data, edges, indices, rand
from op_cases.table import Case, Entry, case, op

Axes = tuple[int, ...]
OfSlice = Callable[..., Any]


def last_axes(x: Array, axes: Axes) -> tuple[list[int], list[int]]:
    """Those axes, sorted, and where they would lie if they came last."""
    chosen = sorted(axis % x.ndim for axis in axes) or list(range(x.ndim))
    return chosen, list(range(x.ndim - len(chosen), x.ndim))


def slices(x: Array, axes: Axes) -> Array:
    """A matrix with a row for each slice."""
    chosen, last = last_axes(x, axes)
    moved, kept = np.moveaxis(x, chosen, last), x.ndim - len(chosen)
    return moved.reshape(prod(moved.shape[:kept]), prod(moved.shape[kept:]))


def over_slices(of_slice: OfSlice) -> OfSlice:
    """A reduction, from what it makes of one flat slice of each input."""

    def reference(*inputs: Array, axes: Axes = (), keep: bool = False, **more: Any) -> Array:
        alike = np.broadcast_arrays(*inputs)
        rows = zip(*(slices(x, axes) for x in alike), strict=True)
        kept = np.sum(alike[0], axis=axes or None, keepdims=keep)
        return np.reshape([of_slice(*row, **more) for row in rows], kept.shape)

    return reference


def reduction(
    name: str,
    dtypes: Class,
    of_slice: OfSlice,
    *cases: Case,
    result: str = T,
    draw: Callable[..., Input] = rand,
    takes_empty: bool = True,
    **arguments: Any,
) -> list[Entry]:
    """The entries without and with `keepDims`. `arguments` go to each case that lacks them."""
    empty = case(draw(0, 2), axes=(0,)).either_zero()
    usual = [
        case(draw(2, 2)).cancels(),
        case(draw(2, 2, 2), axes=(-1, 0)).cancels(),
        case(draw()),
        empty if takes_empty else empty.fails("ShapeError", "no element"),
        case(draw(2), axes=(1,)).fails("ShapeError", "axis 1"),
        case(draw(2), axes=(0, -1)).fails("ShapeError"),
    ]
    kept = [case(draw(2, 3), axes=(1,), keep=True).cancels(), case(draw(1, 2), keep=True).cancels()]
    return [
        op(entry, dtypes, over_slices(of_slice), *with_defaults(each, arguments), result=result)
        for entry, each in ((name, [*usual, *cases]), (f"{name}/keepDims", kept))
    ]


def with_defaults(cases: list[Case], arguments: dict[str, Any]) -> list[Case]:
    return [replace(each, arguments={"axes": (), **arguments, **each.arguments}) for each in cases]


def over_variable(name: str, dtypes: Class, of_slice: OfSlice) -> Entry:
    reference = over_slices(of_slice)
    return op(
        f"{name}/variable",
        dtypes,
        lambda x, axes, keep: reference(x, axes=tuple(axes.ravel().tolist()), keep=keep),
        case(rand(2, 3, 2), indices([-1, 0]), keep=False).cancels(),
        case(rand(2, 3), indices(0), keep=True).cancels(),
        case(rand(2, 2), indices([]), keep=False).cancels(),
        case(rand(0, 2), indices([0]), keep=False),
        case(rand(2, 2), indices([2]), keep=False).fails("ShapeError", "axis 2"),
        case(rand(2, 2), indices([[0]]), keep=False).fails("RankError"),
    )


def running(name: str, scan: Callable[[Array], Array], start: int, *cases: Case) -> list[Entry]:
    def reference(x: Array, axes: Axes, exclusive: bool = False, reverse: bool = False) -> Array:
        rows = slices(x, axes)[:, :: -1 if reverse else 1]
        totals = np.insert(scan(rows), 0, start, axis=1)
        totals = (totals[:, :-1] if exclusive else totals[:, 1:])[:, :: -1 if reverse else 1]
        chosen, last = last_axes(x, axes)
        return np.moveaxis(totals.reshape(np.moveaxis(x, chosen, last).shape), last, chosen)

    flags = [
        case(x, axes=axes, exclusive=exclusive, reverse=reverse).cancels()
        for x, axes in ((rand(2, 2, 2), (2, 0)), (data([[2, 0], [0, 0], [3, 5]]), (0,)))
        for exclusive, reverse in ((False, True), (True, False), (True, True))
    ]
    plain = [
        case(rand(2, 2), axes=()).cancels(),
        case(rand(2, 2, 2), axes=(-2,)).cancels(),
        case(rand(), axes=()),
        case(rand(0, 2), axes=(0,)),
        case(edges(3, 2), axes=(1,)),
        case(rand(2), axes=(1,)).fails("ShapeError", "axis 1"),
    ]
    dtypes = NC if name == "cumsum" else N
    return [
        op(name, dtypes, reference, *plain, *cases),
        op(f"{name}/flags", dtypes, reference, *flags),
    ]


def limits(x: Array) -> tuple[float, float]:
    return (-inf, inf) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)


def mean(x: Array) -> Any:
    return np.sum(x) / np.float64(x.size)


def sizes(x: Array) -> list[Any]:
    """The magnitudes, of which none wraps."""
    return [abs(value) for value in x.tolist()]


def position(x: Array, end: int, **condition: Any) -> int:
    found = np.flatnonzero(matches(x, **condition))
    return int(found[end]) if found.size else -1


def positive(*shape: int) -> Input:
    return rand(*shape, low=0, high=1)


def entropy(x: Array) -> Any:
    return nan if (x < 0).any() else special.entr(x).sum()


def in_order(name: str, holds: Callable[[Array, Array], Array]) -> Entry:
    rows: tuple[Any, ...] = ([[1, 2], [3, 4]], [[1, 3], [2, 4]], [1, 1], [1, nan], [nan], 1, [])
    cases = (case(data(row)).kink() for row in rows)
    return op(name, N, lambda x: holds(x.ravel()[:-1], x.ravel()[1:]).all(), *cases)


PAIRS = case(edges(3, 2), axes=(1,)).either_zero()
WITH_NAN = case(data([1, nan, 2, nan]))
LOWEST = case(data([5, -128, 3])).only("int8")
ZEROS = case(data([[0, 0], [0, 1], [1, 1]]), axes=(1,)).kink()
ENTROPY_CASES = (case(data([0.5, -1])), case(data([0, 0.5, 0.5])).kink())
RUNS = case(data([[0, 1, 1, 0], [0, 0, 0, 0]]), axes=(1,)).kink()

ENTRIES = [
    *reduction("sum", NC, np.sum, PAIRS, case(rand(0, 2), axes=(1,))),
    *reduction(
        "prod",
        N,
        np.prod,
        PAIRS,
        case(data([5, 0, 3])).gradients([0, 15, 0]),
        case(data([[5, 0, 3], [0, 0, 3], [0, 0, 0]]), axes=(1,)),
    ),
    *reduction("mean", FC, mean, PAIRS, case(data([60000, 60000]))),
    over_variable("prod", N, np.prod),
    over_variable("mean", F, mean),
    *reduction(
        "max",
        N,
        lambda x: x.max(initial=limits(x)[0]),
        PAIRS,
        WITH_NAN,
        case(data([4, 1, 4])).gradients([0.5, 0, 0.5]),
    ),
    *reduction(
        "min",
        N,
        lambda x: x.min(initial=limits(x)[1]),
        PAIRS,
        WITH_NAN,
        case(data([1, 4, 1])).gradients([0.5, 0, 0.5]),
    ),
    *reduction(
        "argmax",
        N,
        np.argmax,
        PAIRS,
        WITH_NAN,
        case(data([1, 4, 4])),
        result="int64",
        takes_empty=False,
    ),
    *reduction(
        "argmin",
        N,
        np.argmin,
        PAIRS,
        WITH_NAN,
        case(data([4, 1, 1])),
        result="int64",
        takes_empty=False,
    ),
    *reduction("all", B, np.all, ZEROS, PAIRS),
    *reduction("any", B, np.any, ZEROS, PAIRS),
    *reduction("norm1", N, lambda x: np.abs(x).sum(), case(data([0, 2])).gradients([0, 1])),
    *reduction("math.asum", N, lambda x: np.abs(x).sum()),
    *reduction("squaredNorm", N, lambda x: (x * x).sum(), PAIRS),
    *reduction(
        "norm2",
        F,
        lambda x: np.hypot.reduce(x, initial=0),
        case(data([0, 0])).gradients(0),
        case(data([[inf, 1], [nan, 1]]), axes=(1,)),
        case(data([[3e37, 4e37], [3e-37, 4e-37]]), axes=(1,)).only("float32").gradients([0.6, 0.8]),
        case(data([[3e307, 4e307], [3e-307, 4e-307]]), axes=(1,))
        .only("float64")
        .gradients([0.6, 0.8]),
    ),
    *reduction("normmax", N, lambda x: np.abs(x).max(initial=0), WITH_NAN, LOWEST.gives(-128)),
    *reduction(
        "math.amax",
        N,
        lambda x: np.abs(x).max(initial=0),
        case(data([-2, 2])).gradients([-0.5, 0.5]),
    ),
    *reduction(
        "math.amin", N, lambda x: np.abs(x).min(initial=limits(x)[1]), WITH_NAN, LOWEST.gives(3)
    ),
    *reduction("math.amean", F, lambda x: mean(np.abs(x))),
    *reduction(
        "math.iamax",
        N,
        lambda x: np.argmax(np.array(sizes(x), object)),
        LOWEST,
        result="int64",
        takes_empty=False,
    ),
    *reduction(
        "math.iamin",
        N,
        lambda x: np.argmin(np.array(sizes(x), object)),
        LOWEST,
        result="int64",
        takes_empty=False,
    ),
    *reduction("math.countZero", B, lambda x: np.sum(x == 0), ZEROS, PAIRS, result="int64"),
    *reduction("math.countNonZero", B, np.count_nonzero, ZEROS, PAIRS, result="int64"),
    *reduction(
        "matchConditionCount",
        N,
        lambda x, **how: matches(x, **how).sum(),
        PAIRS,
        result="int64",
        test="greaterThan",
    ),
    *reduction(
        "math.firstIndex",
        N,
        lambda x, **how: position(x, 0, **how),
        RUNS,
        result="int64",
        test="greaterThan",
    ),
    *reduction(
        "math.lastIndex",
        N,
        lambda x, **how: position(x, -1, **how),
        RUNS,
        result="int64",
        test="greaterThan",
    ),
    *reduction(
        "math.logSumExp",
        F,
        np.logaddexp.reduce,
        case(data([[1000, 1000], [0, -inf], [-inf, -inf]]), axes=(1,)).gradients(
            np.array([[0.5, 0.5], [1, 0], [0, 0]])
        ),
        case(data([[inf, 1], [nan, 1]]), axes=(1,)),
    ),
    *reduction(
        "math.entropy",
        F,
        entropy,
        *ENTROPY_CASES,
        case(data([0, 1])).gradients([0, -1]),
        draw=positive,
    ),
    *reduction(
        "math.shannonEntropy", F, lambda x: entropy(x) / np.log(2), *ENTROPY_CASES, draw=positive
    ),
    *reduction("math.logEntropy", F, lambda x: np.log(entropy(x)), *ENTROPY_CASES, draw=positive),
    *running("cumsum", lambda rows: rows.cumsum(1), 0),
    *running(
        "cumprod",
        lambda rows: rows.cumprod(1),
        1,
        case(data([4, 0, 5]), axes=(0,)).gradients([1, 24, 0]),
    ),
    op(
        "math.zeroFraction",
        F,
        lambda x: mean(x == 0),
        case(edges()),
        case(rand(2)),
        case(rand(0)),
        rejects=A - B,
    ),
    op(
        "math.zeroFraction/counted",
        B - F,
        lambda x: mean(x == 0),
        case(data([0, 1, 1, 1])),
        result="float32",
        rejects=A - B,
    ),
    op(
        "math.isMax",
        N,
        lambda x: x == x.max(initial=limits(x)[0]),
        *(case(x) for x in (rand(2, 2), rand(), rand(0), data([4, 1, 4]), data([1, nan]))),
    ),
    in_order("math.isNonDecreasing", np.less_equal),
    in_order("math.isStrictlyIncreasing", np.less),
]
