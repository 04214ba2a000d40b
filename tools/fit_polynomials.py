"""Fits the polynomials of the vector maths. Needs mpmath, and takes half a minute.

python tools/fit_polynomials.py > kernels/routines/coefficients.h
./dev lint --fix kernels/routines/coefficients.h
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from mpmath import mp

Real = Any  # mpmath has no type annotations.
mp.prec = 300
GRID_POINTS = 400
MAX_EXCHANGES = 50


@dataclass(frozen=True)
class Format:
    name: str
    bits: int
    suffix: str

    def round(self, value: Real) -> Real:
        with mp.workprec(self.bits):
            return +value

    def literal(self, value: Real) -> str:
        fraction, exponent = float(value).hex().split("p")
        return f"{fraction.rstrip('0')}p{exponent}{self.suffix}"


@dataclass(frozen=True)
class Sample:
    """P(`x`) should be `value`. Its error times `weight` is the function's relative error."""

    x: Real
    value: Real
    weight: Real


def exp(r: Real) -> Sample:
    return Sample(r, (mp.expm1(r) - r) / r**2, abs(r**2 / mp.expm1(r)))


def atanh(s: Real) -> Sample:
    return Sample(s**2, (mp.atanh(s) - s - s**3 / 3) / s**5, s**5 / mp.atanh(s))


def odd(function: Callable[[Real], Real]) -> Callable[[Real], Sample]:
    return lambda x: Sample(x**2, (function(x) - x) / x**3, x**3 / function(x))


def cos(x: Real) -> Sample:
    return Sample(x**2, (mp.cos(x) - 1) / x**2, x**2 / mp.cos(x))


def erf(x: Real) -> Sample:
    # The floor keeps the fit close enough at the far end that the result there rounds to 1.
    weight = max(x * mp.erfc(x) / mp.erf(x), mp.erfc(x) ** 0.8)
    return Sample(x, -mp.log(mp.erfc(x)) / x - 1, weight)


def erfc(t: Real) -> Sample:
    x = 3 * t / (1 - t)
    return Sample(t - 0.5, (mp.erfc(x) * mp.exp(x**2) * (1 + 2 * x) - 1) / t, t)


def erfinv(w: Real) -> Sample:
    x = mp.sqrt(-mp.expm1(-w))
    return Sample(w - 2.5, mp.erfinv(x) / x, x / mp.erfinv(x))


def lgamma(t: Real) -> Sample:
    return Sample(t, mp.loggamma(2 + t) / t, t / mp.loggamma(2 + t))


def stirling(w: Real) -> Sample:
    x = 1 / w
    leading = (x - 0.5) * mp.log(x) - x + mp.log(2 * mp.pi) / 2
    return Sample(w**2, (mp.loggamma(x) - leading) * x, w / mp.loggamma(x))


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)


def digamma(x: Real) -> Sample:
    slope = mp.digamma(x) / (x - DIGAMMA_ROOT)
    return Sample(x - 1.5, slope, 1 / slope)


def digamma_tail(w: Real) -> Sample:
    x = 1 / w
    return Sample(w**2, (mp.log(x) - w / 2 - mp.digamma(x)) * x**2, w**2 / mp.digamma(x))


@dataclass(frozen=True)
class Polynomial:
    name: str
    meaning: str
    sample: Callable[[Real], Sample]
    low: float
    high: float
    terms: int


def polynomials(single: bool) -> list[Polynomial]:
    def pick(for_float: Any, for_double: Any) -> Any:
        return for_float if single else for_double

    return [
        Polynomial("kExp", "exp(x) = 1 + x + x^2 P(x)", exp, -0.347, 0.347, pick(5, 10)),
        Polynomial("kAtanh", "atanh(x) = x + x^3 / 3 + x^5 P(x^2)", atanh, 0, 0.172, pick(3, 7)),
        Polynomial("kSin", "sin(x) = x + x^3 P(x^2)", odd(mp.sin), 0, 0.792, pick(3, 6)),
        Polynomial("kCos", "cos(x) = 1 + x^2 P(x^2)", cos, 0, 0.792, pick(4, 7)),
        Polynomial("kAsin", "asin(x) = x + x^3 P(x^2)", odd(mp.asin), 0, 0.5, pick(5, 12)),
        Polynomial("kAtan", "atan(x) = x + x^3 P(x^2)", odd(mp.atan), 0, 1, pick(8, 20)),
        Polynomial("kErf", "erfc(x) = exp(-x - x P(x))", erf, 0, pick(4, 6), pick(9, 25)),
        Polynomial(
            "kErfc",
            "erfc(x) = exp(-x^2) (1 + t P(t - 1/2)) / (1 + 2x) for t = x / (x + 3)",
            erfc,
            0,
            pick(0.78, 0.904),
            pick(10, 22),
        ),
        Polynomial(
            "kErfinv", "erfinv(x) = x P(w - 5/2) for w = -log(1 - x^2)", erfinv, 0, 5, pick(10, 23)
        ),
        Polynomial("kLgamma", "lgamma(2 + x) = x P(x)", lgamma, -0.5, 0.5, pick(8, 18)),
        Polynomial(
            "kStirling",
            "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + w P(w^2) for w = 1 / x",
            stirling,
            0.001,
            0.125,
            pick(2, 5),
        ),
        Polynomial("kDigamma", "digamma(x) = (x - root) P(x - 3/2)", digamma, 1, 2, pick(11, 23)),
        Polynomial(
            "kDigammaTail",
            "digamma(x) = log(x) - w / 2 - w^2 P(w^2) for w = 1 / x",
            digamma_tail,
            0.001,
            0.125,
            pick(2, 5),
        ),
    ]


def weighted_errors(samples: list[Sample], coefficients: list[Real]) -> list[Real]:
    return [s.weight * (s.value - mp.polyval(coefficients[::-1], s.x)) for s in samples]


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    """The positions of `count` large errors of alternating sign, the largest among them."""

    def size(position: int) -> Real:
        return abs(errors[position])

    runs = groupby(range(len(errors)), key=lambda position: errors[position] > 0)
    peaks = [max(run, key=size) for _, run in runs]
    while len(peaks) > count:
        smallest = peaks.index(min(peaks, key=size))
        if len(peaks) > count + 1 and 0 < smallest < len(peaks) - 1:
            # Its neighbours have one sign, so the smaller of them goes too.
            peaks.pop(smallest)
            peaks.remove(min(peaks[smallest - 1 : smallest + 1], key=size))
        else:
            peaks.remove(min(peaks[0], peaks[-1], key=size))
    return peaks


def minimax(samples: list[Sample], terms: int) -> list[Real]:
    """Remez's exchange: levels the error at terms + 1 points, then moves those to its peaks."""
    peaks = [(2 * i + 1) * len(samples) // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(MAX_EXCHANGES):
        chosen = [samples[position] for position in peaks]
        rows = [
            [*(s.x**power for power in range(terms)), (-1) ** i / s.weight]
            for i, s in enumerate(chosen)
        ]
        *coefficients, level = mp.lu_solve(rows, [s.value for s in chosen])
        errors = weighted_errors(samples, coefficients)
        if max(map(abs, errors)) < 1.01 * abs(level):
            return list(coefficients)
        peaks = alternating_peaks(errors, terms + 1)
    raise ArithmeticError("the exchange did not settle")


def fit(samples: list[Sample], terms: int, number: Format) -> list[Real]:
    """Rounds one coefficient at a time, and fits the rest again to make up for it."""
    if terms == 0:
        return []
    first = number.round(minimax(samples, terms)[0])
    rest = [Sample(s.x, (s.value - first) / s.x, s.weight * abs(s.x)) for s in samples]
    return [first, *fit(rest, terms - 1, number)]


def split(value: Real, parts: int, number: Format) -> list[Real]:
    head = number.round(value)
    return [head, *split(value - head, parts - 1, number)] if parts > 1 else [head]


def members(number: Format) -> Iterator[str]:
    def array(name: str, values: list[Real]) -> str:
        literals = ", ".join(map(number.literal, values))
        return f"static constexpr {number.name} {name}[] = {{{literals}}};"

    yield array("kLn2", split(mp.ln2, 2, number))
    yield array("kThird", split(mp.mpf(1) / 3, 2, number))
    yield array("kHalfPi", split(mp.pi / 2, 3, number))
    yield array("kDigammaRoot", split(DIGAMMA_ROOT, 2, number))
    for p in polynomials(single=number.name == "float"):
        # Chebyshev's nodes, which crowd towards the ends as the peaks of the error do.
        nodes = [mp.sinpi((i + 0.5) / (2 * GRID_POINTS)) ** 2 for i in range(GRID_POINTS)]
        samples = [p.sample(p.low + (p.high - p.low) * node) for node in nodes]
        coefficients = fit(samples, p.terms, number)
        error = float(max(map(abs, weighted_errors(samples, coefficients))))
        yield f"/// {p.meaning} on [{p.low}, {p.high}], within {error:.1e}."
        yield array(p.name, coefficients)


def main() -> None:
    print("// Written by tools/fit_polynomials.py.\n\n#pragma once\n")
    print("namespace tapeless::kernels {\n")
    print("/// Constants, as parts that add up to them, and polynomials P, lowest power first.")
    print("/// The errors are relative, and leave out the rounding of the evaluation.")
    print("template <class T>\nstruct Coefficients;\n")
    for number in (Format("float", 24, "F"), Format("double", 53, "")):
        print(f"template <>\nstruct Coefficients<{number.name}> {{", *members(number), sep="\n")
        print("};\n")
    print("}  // namespace tapeless::kernels")


if __name__ == "__main__":
    main()
