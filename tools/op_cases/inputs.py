"""The inputs of a case. Each is a recipe, followed once for every dtype."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

import numpy as np

from op_cases.dtypes import COMPLEX, INDEX, UNSIGNED, Array, F, I, T, carried, from_integers


@dataclass
class Sampler:
    """Draws the inputs of one case, avoiding zeros, halves and equal magnitudes: ops kink there."""

    random: Random
    whole: bool  # Whether floating types get whole numbers too.
    used: set[float] = field(default_factory=lambda: {0})

    def fractions(self, count: int, low: float, high: float) -> list[float]:
        """Odd multiples of a power of 2, the coarsest that will do. Even bfloat16 holds them."""
        numerators = range(-255, 256, 2)
        grids = [[k / 2**bits for k in numerators if low < k / 2**bits < high] for bits in range(9)]
        return self._draw(count, grids[3:])

    def integers(self, count: int, low: float, high: float) -> list[float]:
        allowed = range(math.ceil(low), math.floor(high) + 1)
        return self._draw(count, [[k for k in allowed if abs(k) <= most] for most in (9, 30, 127)])

    def _draw(self, count: int, grids: list[list[float]]) -> list[float]:
        drawn = []
        for _ in range(count):
            unused = ([value for value in grid if abs(value) not in self.used] for grid in grids)
            choices = next(filter(None, unused), None) or max(grids, key=len)
            # Of Python's generator, only `random` keeps its sequence from release to release.
            drawn.append(choices[int(self.random.random() * len(choices))])
            self.used.add(abs(drawn[-1]))
        return drawn


@dataclass(frozen=True)
class Input:
    make: Callable[[str, Sampler], Array | None]  # None for a dtype that cannot hold it.
    dtype: str = T
    leaf: str = ""


def rand(*shape: int, low: float | None = None, high: float | None = None, dtype: str = T) -> Input:
    """Seeded values. Negative ones wrap in unsigned types."""

    def make(dtype: str, sampler: Sampler) -> Array:
        count = math.prod(shape)
        if dtype in COMPLEX and not sampler.whole:
            return np.asarray(make("float64", sampler) + 1j * make("float64", sampler))
        is_fractional = dtype in F and not sampler.whole
        most = 2 if is_fractional else 127
        bounds = (-most if low is None else low, most if high is None else high)
        if is_fractional:
            return np.reshape(sampler.fractions(count, *bounds), shape)
        return from_integers(np.array(sampler.integers(count, *bounds), int).reshape(shape), dtype)

    return Input(make, dtype)


def data(values: Any, dtype: str = T) -> Input:
    """These values. The case skips the dtypes that cannot hold them; floating ones round them."""
    given = np.asarray(values)

    def make(dtype: str, _: Sampler) -> Array | None:
        if given.dtype.kind in "Uc":
            suits = dtype == "utf8" if given.dtype.kind == "U" else dtype in COMPLEX
            return carried(given, dtype) if suits else None
        if dtype in F:
            return carried(given, dtype)
        exact = np.asarray(values, dtype=object)  # NumPy makes floats of [2**63, 1].
        if not all(is_held(value, dtype) for value in exact.flat):
            return None
        integers = np.array([int(value) % 2**64 for value in exact.flat], "uint64")
        return from_integers(integers.astype("int64").reshape(given.shape), dtype)

    return Input(make, dtype)


def is_held(value: float, dtype: str) -> bool:
    if not math.isfinite(value) or value != int(value):
        return False
    if dtype == "bool":
        return value in (0, 1)
    limits = np.iinfo(dtype if dtype in I else "int64")
    return bool(limits.min <= value <= limits.max)


def indices(values: Any) -> Input:
    """Indices, axes, sizes or counts, which are fed in every integer type that holds them."""
    return data(values, INDEX)


def edges(*shape: int) -> Input:
    """Six special values: NaN, infinities and zeros, or the limits of an integer type."""

    def make(dtype: str, _: Sampler) -> Array | None:
        if dtype in F:
            values = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, -1.0])
        elif dtype in I:
            top = np.iinfo(dtype).max
            ends = [top // 2 + 1, top - 1] if dtype in UNSIGNED else [-top - 1, -1]
            values = np.array([top, *ends, 0, 1, 2], dtype)
        else:
            return None
        return values.reshape(shape or -1)

    return Input(make)


def constant(recipe: Input) -> Input:
    """For an input that must be a constant of the graph."""
    return replace(recipe, leaf="constant")


def shaped(recipe: Input) -> Input:
    """For an input whose sizes must be known while building."""
    return replace(recipe, leaf="shaped")
