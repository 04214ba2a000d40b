"""The dtypes, their classes, and the arrays that stand for them in NumPy."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Class = frozenset[str]

T = "T"  # The dtype that a case is being run in.
INDEX = "index"  # Any integer type.

# Widest first, so that the numbers stored for one dtype are likely to serve those after it.
DTYPES = (
    *("int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8"),
    *("float64", "float32", "float16", "bfloat16", "bool", "complex128", "complex64", "utf8"),
)

SIGNED = frozenset(dtype for dtype in DTYPES if dtype.startswith("int"))
UNSIGNED = frozenset(dtype for dtype in DTYPES if dtype.startswith("uint"))
COMPLEX = frozenset(dtype for dtype in DTYPES if dtype.startswith("complex"))
F = frozenset(dtype for dtype in DTYPES if "float" in dtype)
I = SIGNED | UNSIGNED  # noqa: E741
N = I | F
B = N | {"bool"}
A = frozenset(DTYPES)
FC, NC, BC = F | COMPLEX, N | COMPLEX, B | COMPLEX
CLASSES = {"A": A, "B": B, "N": N, "I": I, "F": F, "S": SIGNED, "U": UNSIGNED}


def abbreviate(dtypes: Class) -> str:
    """Such as "F S bool"."""
    words = []
    for letter, members in CLASSES.items():
        if members <= dtypes:
            words.append(letter)
            dtypes -= members
    return " ".join([*words, *(dtype for dtype in DTYPES if dtype in dtypes)])


def carried(values: ArrayLike, dtype: str) -> Array:
    """`values` as the references see `dtype`: floating types as float64. Integers wrap."""
    if dtype == "utf8":
        return np.asarray(values, dtype=np.str_)
    carrier = "float64" if dtype in F else "complex128" if dtype in COMPLEX else dtype
    return np.asarray(values).astype("int64" if dtype == INDEX else carrier)


def rounded(values: Array, dtype: str) -> Array:
    """The nearest values that `dtype` holds."""
    if dtype not in F | COMPLEX:
        return values
    return values.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype).astype(values.dtype)


def from_integers(integers: Array, dtype: str) -> Array:
    """What integers stand for in any dtype, here and in tests/ops/harness/case_file.cc."""
    if dtype == "utf8":
        return np.asarray(np.where(integers == 0, "", integers.astype(np.str_)))
    if dtype in COMPLEX:
        return carried(integers - 1j * integers, dtype)
    return carried(integers & 1 if dtype == "bool" else integers, dtype)
