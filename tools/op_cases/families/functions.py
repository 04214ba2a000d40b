"""Element-wise functions. Their C++ entries are generated from this file."""

from collections.abc import Callable
from math import exp, inf, nan

import numpy as np
from scipy import special

from op_cases.dtypes import FC, NC, A, Array, Class, F, I, N
from op_cases.inputs import data, edges, rand
from op_cases.table import Case, Entry, case, op


def function(
    name: str,
    reference: Callable[[Array], Array],
    *cases: Case,
    dtypes: Class = F,
    low: float | None = None,
    high: float | None = None,
    rejects: Class | None = None,
) -> Entry:
    usual = (case(rand(4, low=low, high=high)), case(rand(low=low, high=high)), case(rand(0, 2)))
    call = f"sd.math().{name}(x)"
    return op(
        f"math.{name}", dtypes, reference, *usual, case(edges()), *cases, call=call, rejects=rejects
    )


def slope(x: float, expected: float, dtype: str = "float32") -> Case:
    """A point where the textbook formula of the derivative cancels or overflows."""
    return case(data(x)).only(dtype).gradients(expected)


def rational_tanh(x: Array) -> Array:
    a = np.abs(2 * x / 3)
    rest = a + a**2 + 1.41645 * a**4
    return np.asarray(np.copysign(1.7159 / (1 + 1 / rest), x))


GAMMA_POINTS = case(data([-0.25, -3.625, 2.75, 7.5, 8.5, 120]))
POLES = case(data([0.0, -0.0, -2, 1, 2])).kink()
NEAR_ONE = 1 - 2**-13 - 2**-24
ONE_MINUS_SQUARE = 1 - NEAR_ONE**2  # Exact in float64.
HALVES = case(data([0.5, 1.5, -2.5, -0.25])).gradients(0)

ENTRIES = [
    function("abs", np.abs, case(data([0, 2])).gradients([0, 1]), dtypes=N, rejects=A - NC),
    function("neg", np.negative, dtypes=NC),
    function("sign", lambda x: np.where(x == 0, x, np.sign(x)), dtypes=N),
    function("square", np.square, dtypes=NC),
    function("cube", lambda x: x * x * x, dtypes=NC),
    function("isFinite", np.isfinite, dtypes=N),
    function("isInfinite", np.isinf, dtypes=N),
    function("isNaN", np.isnan, dtypes=N),
    function("ceil", np.ceil, HALVES),
    function("floor", np.floor, HALVES),
    function("round", np.rint, HALVES),
    function("reciprocal", np.reciprocal, dtypes=FC),
    function("sqrt", np.sqrt, low=0),
    function("rsqrt", lambda x: 1 / np.sqrt(x), low=0),
    function("exp", np.exp, dtypes=FC),
    function("expm1", np.expm1, slope(-30, exp(-30)), slope(2**-30, 1)),
    function("log", np.log, case(data([-1 + 0j, -2 - 1j, 1e30j])).kink(), low=0, dtypes=FC),
    function("log1p", np.log1p, slope(2**-30, 1), low=-1),
    function("sin", np.sin),
    function("cos", np.cos),
    function("tan", np.tan, low=-1.4, high=1.4),
    function("asin", np.arcsin, slope(NEAR_ONE, ONE_MINUS_SQUARE**-0.5), low=-1, high=1),
    function("acos", np.arccos, slope(NEAR_ONE, -(ONE_MINUS_SQUARE**-0.5)), low=-1, high=1),
    function("atan", np.arctan, slope(2**60, 2**-120)),
    function("sinh", np.sinh),
    function("cosh", np.cosh),
    function("tanh", np.tanh),
    function(
        "asinh",
        np.arcsinh,
        slope(-1e30, 1e-30),
        slope(1e305, 1e-305, "float64"),
        slope(inf, 0),
        slope(1024, 2**-10, "float16"),
    ),
    function(
        "acosh", np.arccosh, slope(1e30, 1e-30), slope(1 + 2**-13, (2**-12 + 2**-26) ** -0.5), low=1
    ),
    function("atanh", np.arctanh, slope(NEAR_ONE, 1 / ONE_MINUS_SQUARE), low=-1, high=1),
    function("erf", special.erf),
    function("erfc", special.erfc, slope(8, -2 * exp(-64) / np.sqrt(np.pi))),
    function(
        "erfinv",
        lambda x: np.copysign(special.erfinv(x), x),
        case(data([1, 0.998046875, 2, 2**-30])).kink(),
        low=-1,
        high=1,
    ),
    function(
        "lgamma",
        lambda x: np.where(np.isinf(x), inf, special.gammaln(x)),
        GAMMA_POINTS,
        POLES,
        low=0,
    ),
    function("digamma", special.digamma, GAMMA_POINTS, POLES, low=0),
    function(
        "logNormalCdf",
        special.log_ndtr,
        case(data([-4.5, -5.5, -9.5, -10.5, -40])).cancels(),
        slope(0, np.sqrt(2 / np.pi)),
        slope(-1e15, 1e15),
        slope(-1e150, 1e150, "float64"),
        slope(1e30, 0),
    ),
    op(
        "math.polygamma",
        F,
        lambda x, n: np.where(x == -inf, nan, special.polygamma(n, x)),
        *(case(rand(3, low=0.3), n=n) for n in (0, 1, 2, 3)),
        case(data([1.5, 40]), n=9).only(F - {"float16"}),
        *(case(data([-0.25, -3.625]), n=n) for n in (1, 2)),
        *(case(edges(), n=n).either_zero() for n in (1, 2)),
        case(rand(1), n=-1).fails("ValueError", "order"),
        call='sd.math().polygamma(c.integer("n"), x)',
    ),
    op(
        "math.logAddExp",
        F,
        np.logaddexp,
        case(rand(2, 1), rand(3)).cancels(),
        case(data([1, 1000, -1000]), data([1, 999, -1001])),
        case(edges(6, 1), edges()).cancels(),
        case(data([-inf, 2]), data([1, -inf])).gradients([0, 1], [1, 0]),
        case(rand(2), rand(3)).fails("ShapeError", "broadcast"),
        call="sd.math().logAddExp(x, y)",
    ),
    op(
        "math.hypot",
        F,
        np.hypot,
        case(rand(2, 1), rand(3)),
        case(edges(6, 1), edges()),
        case(data([0, 3e30, 3e-30]), data([0, 4e30, 4e-30]))
        .only("float32")
        .gradients([0, 0.6, 0.6], [0, 0.8, 0.8]),
        call="sd.math().hypot(x, y)",
    ),
    function("rectifiedTanh", lambda x: np.where(x <= 0, 0, np.tanh(x)), slope(0, 0)),
    function("rationalTanh", rational_tanh, slope(0, 1.7159 * 2 / 3), slope(1e30, 0)),
    op(
        "math.log/base",
        FC,
        lambda x, base: np.log(x) / np.log(base),
        case(rand(3, low=0), base=10),
        case(edges(), base=0.5),
        call='sd.math().log(x, c.num("base"))',
    ),
    op(
        "math.step",
        N,
        lambda x, cutoff: (x > cutoff).astype(x.dtype),
        case(data([1, 2, 3]), cutoff=2).gradients(0),
        case(data([nan, inf]), cutoff=0),
        case(data([1, 2]), cutoff=1.5).only(I),
        call='sd.math().step(x, c.num("cutoff"))',
    ),
]
