"""Comparisons, conditions, clipping and casts."""

import operator
from collections.abc import Callable
from fractions import Fraction
from math import inf, isfinite, isinf, isnan, nan
from typing import Any

import numpy as np

from op_cases.dtypes import COMPLEX, SIGNED, A, Array, B, Class, F, I, N, T, carried, rounded
from op_cases.families.arithmetic import BIG, pair_cases
from op_cases.inputs import data, edges, rand
from op_cases.table import Entry, Typed, case, op

Test = Callable[[Any, Any], bool]


def each(test: Test, x: Array, value: Any) -> Array:
    """Python compares integers with floats by their true values."""
    return np.array([test(a, value) for a in x.ravel().tolist()], bool).reshape(x.shape)


def is_near(x: float, value: float, eps: float) -> bool:
    return isfinite(x) and abs(Fraction(x) - Fraction(value)) <= eps


def matches(x: Array, test: str, value: float = 0, eps: float = 1e-5) -> Array:
    tests: dict[str, Test] = {
        "equals": operator.eq,
        "notEquals": operator.ne,
        "lessThan": operator.lt,
        "lessThanOrEqual": operator.le,
        "greaterThan": operator.gt,
        "greaterThanOrEqual": operator.ge,
        "absEquals": lambda a, v: abs(a) == v,
        "absLessThan": lambda a, v: abs(a) < v,
        "absLessThanOrEqual": lambda a, v: abs(a) <= v,
        "absGreaterThan": lambda a, v: abs(a) > v,
        "absGreaterThanOrEqual": lambda a, v: abs(a) >= v,
        "epsEquals": lambda a, v: is_near(a, v, eps),
        "epsNotEquals": lambda a, v: not is_near(a, v, eps),
        "isNan": lambda a, _: isnan(a),
        "isInfinite": lambda a, _: isinf(a),
        "isFinite": lambda a, _: isfinite(a),
        "notFinite": lambda a, _: not isfinite(a),
    }
    return each(tests[test], x, value)


def comparison(name: str, test: Test, dtypes: Class = B) -> list[Entry]:
    return [
        op(name, dtypes, test, *pair_cases()[:-1], case(edges(6, 1), edges())),
        op(
            f"{name}/number",
            B,
            lambda x, y: each(test, x, y),
            case(data([0, 1]), y=1),
            *(case(edges(), y=y) for y in (0, 0.5, -1, 256, nan, inf)),
            case(data([BIG - 1, BIG]), y=BIG).only(I),
            rejects=frozenset() if dtypes == A else None,
        ),
    ]


def cast(x: Array, to: str) -> Typed:
    if x.dtype.kind == "f" and to in I:
        limits = np.iinfo(to)
        whole = [0 if isnan(a) else int(min(max(a, limits.min), limits.max)) for a in x.tolist()]
        return Typed(np.array(whole, to), to)
    return Typed(rounded(carried(x, to), to), to)


def clip(x: Array, low: Any, high: Any) -> Array:
    return np.asarray(np.minimum(np.maximum(x, low), high))


ORDERINGS = ("equals", "lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual")
TESTS = (
    *ORDERINGS,
    *(f"abs{name[0].upper()}{name[1:]}" for name in ORDERINGS),
    *("notEquals", "epsEquals", "epsNotEquals", "isNan", "isInfinite", "isFinite", "notFinite"),
)
CLIP_CASES = (
    case(rand(4), low=-1, high=1).only(F | SIGNED),
    case(data([0, 1, 2, 3, 4]), low=1, high=3).gradients([0, 1, 1, 1, 0]),
    case(edges(), low=1, high=1),
    case(rand(0), low=0, high=1),
    case(rand(2), low=2, high=1).fails("ValueError", "above"),
)

ENTRIES = [
    *comparison("eq", operator.eq, A),
    *comparison("neq", operator.ne, A),
    *comparison("lt", operator.lt),
    *comparison("lte", operator.le),
    *comparison("gt", operator.gt),
    *comparison("gte", operator.ge),
    op(
        "matchCondition",
        N,
        matches,
        *(case(edges(), test=test, value=1) for test in TESTS),
        case(rand(), test="lessThan", value=0.5),
        case(data([-128, 127]), test="absEquals", value=128).only(I),
        case(data([0, 1, 2, 3]), test="epsEquals", value=1.5, eps=0.5),
        case(data([0, 1, 3]), test="epsEquals", value=1, eps=1.5),
        case(data([BIG - 1, BIG]), test="epsEquals", value=BIG, eps=0.99).only(I),
        case(edges(), test="epsEquals", value=0, eps=inf).only(I),
    ),
    op(
        "replaceWhere",
        N,
        lambda x, y, **condition: np.where(matches(x, **condition), y, x),
        case(rand(2, 3), rand(3), test="greaterThan"),
        case(data([nan, 1]), data(2), test="isNan").gradients([0, 1], 1),
        case(rand(3), rand(2, 3), test="isNan").fails("ShapeError", "'y'"),
    ),
    op(
        "replaceWhere/number",
        N,
        lambda x, y, **condition: np.where(matches(x, **condition), y, x),
        case(rand(4), y=7, test="greaterThan"),
        case(edges(), y=0, test="notFinite"),
    ),
    op(
        "whereNumpy",
        A,
        lambda x, y, condition: np.where(condition, x, y),
        case(rand(2, 1), rand(3), data([0, 2, 1], "int8")),
        case(rand(2), rand(), data([nan, 0], "float32")),
        case(rand(), rand(), data(1, "bool")),
        case(rand(2), rand(2), data(["a"], "utf8")).fails("TypeError", "'z'"),
    ),
    op(
        "scalarSet",
        B,
        np.full_like,
        case(rand(2, 1), fill_value=1),
        case(edges(), fill_value=0),
        case(rand(2), fill_value=0.5).only(I).fails("ValueError", "0.5"),
    ),
    op("clipByValue", N, clip, *CLIP_CASES),
    op("math.clipByValue", N, clip, *CLIP_CASES),
    op(
        "clipByValue/variables",
        N,
        clip,
        case(rand(2, 3), rand(3, high=0), rand(low=0)),
        case(data([0, 1, 3, 4]), data(1), data(3)).gradients([0, 1, 1, 0], 1, 1),
        case(data([0, 4]), data(3), data(1)).gradients(0, 0, 2),
        case(data([1, 1]), data([nan, 0]), data([2, nan])),
        case(rand(3), rand(2, 3), rand()).fails("ShapeError", "'y'"),
    ),
    op("identity", A, np.copy, case(rand(2, 1)), case(rand()), case(edges())),
    op("stopGradient", A, np.copy, case(rand(2)).gradients(0).kink()),
    op(
        "assign",
        A,
        lambda x, y: np.broadcast_to(y, x.shape),
        case(rand(2, 3), rand(3)),
        case(rand(2), data(3, "int8")).only(N),
        case(rand(3), rand(2, 3)).fails("ShapeError"),
    ),
    op(
        "castTo",
        A,
        lambda x, to: x if to not in B else cast(x, to),
        case(rand(2), to=T).only(A - B),
        *(case(edges(), to=to) for to in ("bool", "int8", "int64", "uint16", "uint64", "float64")),
        *(case(data([0, 1]), to=to).only(B).kink() for to in sorted(B)),
        case(data([-1.75, 300.5]), to="int8"),
        case(data([2049, 2051]), to="float16").only(I),
        case(rand(1), to="float32").only(COMPLEX | {"utf8"}).fails("TypeError", "'x'"),
    ),
]
