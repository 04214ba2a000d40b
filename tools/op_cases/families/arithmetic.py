"""Element-wise ops of two inputs."""

from collections.abc import Callable
from math import inf, nan

import numpy as np

from op_cases.dtypes import FC, NC, SIGNED, A, Array, B, Class, F, I, N
from op_cases.inputs import data, edges, indices, rand
from op_cases.table import Case, Entry, case, op

Binary = Callable[[Array, Array], Array]


def pair_cases() -> list[Case]:
    """What every op of two broadcasting inputs must cope with."""
    return [
        case(rand(2, 1), rand(3)),
        case(rand(), rand()),
        case(rand(0, 2), rand(2)),
        case(rand(2), rand(3)).fails("ShapeError", "'x'", "'y'", "broadcast"),
        case(rand(2), rand(2, dtype="complex64"))
        .only(A - {"float32", "complex64"})
        .fails("TypeError", "'y'"),
    ]


def with_number(name: str, reference: Binary, *cases: Case, dtypes: Class = N) -> Entry:
    return op(
        name,
        dtypes,
        lambda x, y: reference(x, np.asarray(y, x.dtype)),
        case(rand(3), y=3),
        case(rand(2), y=0.5).only(FC),
        case(rand(2), y=0.5).only(I).fails("ValueError", "0.5"),
        *cases,
    )


def arithmetic(
    name: str, reference: Binary, *cases: Case, number: tuple[Case, ...] = (), dtypes: Class = NC
) -> list[Entry]:
    return [
        op(f"math.{name}", dtypes, reference, *pair_cases(), *cases),
        with_number(f"math.{name}/number", reference, *number, dtypes=dtypes),
    ]


def floor_division(name: str, reference: Binary, *cases: Case) -> list[Entry]:
    """These jump wherever the quotient is whole, as a seeded one may be."""
    seeded = [each.kink() for each in pair_cases()]
    smooth = case(data([[7], [-5]]), data([2, -3]))
    return [
        op(f"math.{name}", N, reference, *seeded, smooth, *cases),
        with_number(f"math.{name}/number", reference),
    ]


def divide(x: Array, y: Array) -> Array:
    return np.asarray(x / y if x.dtype.kind in "fc" else (x - np.fmod(x, y)) // y)


def shifted(move: Callable[[int, int, int], int]) -> Binary:
    """From `move(x, count, width)` on Python's unbounded integers."""

    def reference(x: Array, counts: Array) -> Array:
        pairs = np.broadcast(x, counts)
        bits = [move(int(a), int(count), 8 * x.itemsize) % 2**64 for a, count in pairs]
        return np.array(bits, "uint64").astype(x.dtype).reshape(pairs.shape)

    return reference


def rotate(x: int, count: int, width: int) -> int:
    x, count = x % 2**width, count % width
    return x << count | x >> (width - count)


def shift(name: str, move: Callable[[int, int, int], int]) -> Entry:
    return op(
        f"math.{name}",
        I,
        shifted(move),
        case(rand(2, 1), data([0, 1, 7, 8, 31, 32, 33, 64])),
        case(data([-8, 1]), data(-1)),
        case(rand(), indices([3, -1, 257, 2**32 + 1])),
        case(edges(), indices(3)),
        case(rand(0), rand()),
        case(rand(2), rand(2, dtype="float32")).fails("TypeError", "'y'"),
    )


def differing_bits(x: Array, y: Array) -> int:
    return int(np.unpackbits(np.ravel(x ^ y).view("uint8")).sum())


BIG = 9007199254740993  # No double holds it.
EDGES = case(edges(), edges())
ALL_EDGES = case(edges(6, 1), edges()).either_zero()
BY_ZERO = case(data([1, 2]), data([1, 0])).only(I).fails("ValueError", "zero")
FLOOR_CASES = (
    BY_ZERO,
    case(data([-7, 7, -(2**31)]), data([2, -2, -1])).only(SIGNED),
    case(data([1, -1, 0, inf, 1, -1]), data([0, 0, 0, 2, inf, inf])).only(F),
    case(data([BIG]), data([3])).only(I),
)
TIE = case(data([2, 1]), data([2, 3]))
TRUTHS = case(data([[0], [1]]), data([0, 1]))
ODD_TRUTHS = case(data([[nan], [-0.0]]), data([0, 2]))
POWERS = [case(edges(), y=y).only(F) for y in (0, 1, 2, 3, 4, -1, -2, 0.5)]

ENTRIES = [
    *arithmetic("add", np.add, EDGES, number=(case(data([BIG]), y=2).only(I), case(edges(), y=0))),
    *arithmetic(
        "sub", np.subtract, EDGES, number=(case(edges(), y=0), case(edges(), y=-0.0).only(F))
    ),
    *arithmetic("rsub", lambda x, y: y - x, EDGES),
    *arithmetic("mul", np.multiply, EDGES, number=(case(edges(), y=0), case(edges(), y=1))),
    *arithmetic(
        "div",
        divide,
        BY_ZERO,
        ALL_EDGES.only(F),
        case(data([-7, -(2**31)]), data([2, -1])).only(SIGNED),
        number=(
            case(edges(), y=1),
            case(edges(), y=-4).only(F),
            case(data([2**-20]), y=2**-20).only(F).kink(),  # Float16 has no reciprocal of it.
        ),
    ),
    *arithmetic(
        "rdiv",
        lambda x, y: divide(y, x),
        case(data([0]), data([1])).only(I).fails("ValueError", "zero"),
    ),
    *floor_division("floorDiv", np.floor_divide, *FLOOR_CASES),
    *floor_division("floorMod", np.mod, *FLOOR_CASES),
    *floor_division("mod", np.mod),
    *arithmetic("squaredDifference", lambda x, y: (x - y) * (x - y), EDGES, dtypes=N),
    op(
        "math.pow",
        N,
        np.power,
        case(rand(2, 1, low=0), rand(3)).only(F),
        case(rand(2, 1), data([0, 1, 5, 41])).only(I),
        case(rand(0), rand()).only(F),
        case(data([0, 0, 0]), data([0, 1, 2])).gradients([0, 1, 0], [0, 0, 0]),
        case(data([-2]), data([3])).gradients([12], [0]),
        ALL_EDGES.only(F),
        case(data([2]), data([-1])).only(I).fails("ValueError", "negative"),
    ),
    op(
        "math.pow/base",
        N,
        lambda x, base: np.power(np.full_like(x, base), x),
        case(data([0, 1, 5]), base=2),
        *(case(rand(3), base=base).only(F) for base in (0.5, 10)),
    ),
    op(
        "math.pow/number",
        N,
        lambda x, y: np.power(x, np.full_like(x, y)),  # Of a scalar 0.5, NumPy takes the root.
        *POWERS,
        *(case(rand(2), y=y) for y in (0, 2, 3, 5)),
        *(case(rand(2, low=0), y=y).only(F) for y in (-2, 0.5, 1.5)),
        case(rand(2), y=-1).only(SIGNED).fails("ValueError", "negative"),
    ),
    op(
        "math.atan2",
        F,
        np.arctan2,
        *pair_cases(),
        case(edges(6, 1), edges()),
        case(data([0]), data([0])).gradients([0], [0]),
        case(data([3e30]), data([4e30])).only("float32").gradients([1.6e-31], [-1.2e-31]),
        case(data([3e-200]), data([4e-200])).only("float64").gradients([1.6e199], [-1.2e199]),
    ),
    *(
        op(name, N, np.maximum, *pair_cases(), ALL_EDGES, TIE.gradients([0.5, 0], [0.5, 1]))
        for name in ("max/pair", "math.max")
    ),
    *(
        op(name, N, np.minimum, *pair_cases(), ALL_EDGES, TIE.gradients([0.5, 1], [0.5, 0]))
        for name in ("min/pair", "math.min")
    ),
    with_number("scalarMax", np.maximum, case(data([1, 2, 3]), y=2).gradients([0, 0.5, 1])),
    with_number("scalarMin", np.minimum, case(data([1, 2, 3]), y=2).gradients([1, 0.5, 0])),
    with_number("scalarFloorMod", np.mod, case(data([-7]), y=3), case(rand(1), y=0).only(F)),
    op("math.logicalAnd", B, np.logical_and, *pair_cases(), TRUTHS, ODD_TRUTHS),
    op("math.logicalOr", B, np.logical_or, *pair_cases(), TRUTHS, ODD_TRUTHS),
    op("math.logicalXor", B, np.logical_xor, *pair_cases(), TRUTHS, ODD_TRUTHS),
    shift("bitShift", lambda x, count, width: x << count if 0 <= count < width else 0),
    shift("bitShiftRight", lambda x, count, width: x >> (count if 0 <= count < width else width)),
    shift("bitRotl", rotate),
    shift("bitRotr", lambda x, count, width: rotate(x, -count, width)),
    op("bitwise.bitAnd", I, np.bitwise_and, *pair_cases()),
    op("bitwise.bitOr", I, np.bitwise_or, *pair_cases()),
    op("bitwise.bitXor", I, np.bitwise_xor, *pair_cases()),
    op("bitwise.bitsHammingDistance", I, differing_bits, *pair_cases(), result="int64"),
]
