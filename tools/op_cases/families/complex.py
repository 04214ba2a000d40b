"""The parts of complex numbers, and arithmetic between complex and real data."""

from collections.abc import Callable
from math import inf

import numpy as np

from op_cases.dtypes import COMPLEX, FC, A, Array, F, T
from op_cases.inputs import data, edges, rand
from op_cases.table import Entry, Typed, case, op

PRECISIONS = {"complex64": "float32", "complex128": "float64"}


def part(name: str, reference: Callable[[Array], Array]) -> list[Entry]:
    """Of complex data, an entry for each precision, since the result has another dtype."""
    return [
        op(
            f"math.{name}/{dtype}",
            frozenset([dtype]),
            reference,
            case(rand(2, 2)),
            case(rand()),
            case(rand(0, 2)),
            case(data([0j, 3e30 - 4e30j, 3e-30 + 4e-30j, complex(-inf, 1)])),
            result=real,
            rejects=frozenset(),
            call=f"sd.math().{name}(x)",
        )
        for dtype, real in PRECISIONS.items()
    ]


def of_floating(name: str, reference: Callable[[Array], Array]) -> Entry:
    call = f"sd.math().{name}(x)"
    return op(f"math.{name}", F, reference, case(rand(3)), rejects=A - FC, call=call)


def mixed(name: str, reference: Callable[[Array, Array], Array]) -> Entry:
    cases = [
        case(*pair).only(dtype).cancels()
        for dtype, real in PRECISIONS.items()
        for pair in ((rand(2, 2), rand(2, dtype=real)), (rand(2, 2, dtype=real), rand(2)))
    ]
    wrong = case(rand(2), rand(2, dtype="float16")).fails("TypeError", "'x'", "'y'")
    call = f"sd.{name.replace('.', '().')}(x, y)"
    return op(f"{name}/mixed", COMPLEX, reference, *cases, wrong, rejects=frozenset(), call=call)


def joined(re: Array, im: Array) -> Array:
    z = np.empty(np.broadcast(re, im).shape, complex)
    z.real, z.imag = re, im
    return z


ENTRIES = [
    op(
        "math.complex",
        frozenset(PRECISIONS.values()),
        lambda re, im, dtype: Typed(joined(re, im), {v: k for k, v in PRECISIONS.items()}[dtype]),
        case(rand(2, 1), rand(3), dtype=T),
        case(rand(), rand(), dtype=T),
        case(edges(6, 1), edges(), dtype=T),
        case(rand(2), rand(3), dtype=T).fails("ShapeError", "broadcast"),
        call="sd.math().complex(x, y)",
    ),
    *part("real", np.real),
    *part("imag", np.imag),
    *part("abs", np.abs),
    *part("angle", np.angle),
    of_floating("real", np.real),
    of_floating("imag", np.imag),
    of_floating("angle", np.angle),
    op("math.conj", FC, np.conj, case(rand(3)), case(rand(0)), call="sd.math().conj(x)"),
    mixed("math.add", np.add),
    mixed("math.sub", np.subtract),
    mixed("math.mul", np.multiply),
    mixed("math.div", np.divide),
    mixed("mmul", np.matmul),
    op(
        "math.div/extremes",
        COMPLEX,
        np.divide,
        case(data([1e37 + 2e37j, 1e-37 - 2e-37j]), data([3e37 - 1e37j, 3e-37 + 1e-37j])).kink(),
        rejects=frozenset(),
        call="sd.math().div(x, y)",
    ),
]
