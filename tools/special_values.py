"""Tabulates the special functions over their whole range. Needs mpmath.

python tools/special_values.py > tests/kernels/special_values.txt

A number as its argument makes the table that many times as dense.
"""

import random
import struct
import sys
from collections.abc import Callable, Iterator
from typing import Any

from mpmath import mp

Real = Any  # mpmath has no type annotations.
mp.prec = 200
DENSITY = int(sys.argv[1]) if len(sys.argv) > 1 else 1
DIGAMMA_ROOT = 1.4616321449683622


def single(x: float) -> float:
    """The nearest float32, so that a line serves both widths."""
    return float(struct.unpack("f", struct.pack("f", x))[0])


def evenly(low: float, high: float, count: int) -> Iterator[float]:
    return (single(random.uniform(low, high)) for _ in range(count * DENSITY))


def powers(low: int, high: int, count: int) -> Iterator[float]:
    """Of two, with exponents in this range."""
    for exponent in evenly(low, high, count):
        yield single(2**exponent) if abs(exponent) < 127 else 2**exponent


def around(*places: float) -> Iterator[float]:
    for place in places:
        yield from (single(place + random.choice((-1, 1)) * gap) for gap in powers(-22, -2, 4))
        yield from (place + random.choice((-1, 1)) * gap for gap in powers(-48, -24, 2))


def whole_line(count: int, exponents: int) -> list[float]:
    ends = [*powers(-exponents, exponents, count), *powers(-30, 30, count)]
    return [*ends, *evenly(0, 12, 2 * count), *evenly(-40, 0, count // 2), *around(-1, -6)]


def polygamma(order: int) -> Callable[[Real], Real]:
    return lambda x: mp.polygamma(order, x)


def log_normal_cdf(x: Real) -> Real:
    return mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))


def tabulate(name: str, order: int, function: Callable[[Real], Real], xs: list[float]) -> None:
    for x in sorted(xs):
        print(name, order, repr(x), mp.nstr(function(mp.mpf(x)), 19))


def main() -> None:
    random.seed(1)
    print("# Written by tools/special_values.py: the function, its order, x and the value there.")
    edges = [*around(0.5, 1, DIGAMMA_ROOT, 1.5, 2, 8), -1e6 - 0.25, -1e15 - 0.375]
    tabulate("lgamma", 0, lambda x: mp.loggamma(x).real, [*whole_line(20, 1000), *edges])
    tabulate("polygamma", 0, mp.digamma, [*whole_line(20, 1000), *edges])
    for order in (1, 2, 3, 4, 5, 20):
        tabulate("polygamma", order, polygamma(order), whole_line(6, 900 // (order + 1)))
    near_one = [1 - gap for gap in powers(-53, -1, 15)]
    near_one += [single(1 - gap) for gap in (*powers(-24, -1, 15), *powers(-9, -6, 10))]
    small = [*powers(-140, 0, 10), *evenly(-1, 1, 40)]
    tabulate("erfinv", 0, mp.erfinv, [*small, *near_one])
    far = [-x for x in powers(-10, 60, 20)]
    tabulate("logNormalCdf", 0, log_normal_cdf, [*far, *evenly(-12, 12, 60), *around(-10, -5)])


if __name__ == "__main__":
    main()
