"""The densities and entropies of `dist`."""

from collections.abc import Callable, Sequence
from math import inf, nan
from typing import Any

import numpy as np
from scipy import special, stats

from op_cases.dtypes import Array, F
from op_cases.inputs import Input, data, indices, rand
from op_cases.table import Case, Entry, case, op


def distribution(
    make: str,
    log_prob: Callable[..., Array],
    entropy: Callable[..., Array],
    usual: Sequence[Input],
    *cases: Case,
    parameters: Sequence[Sequence[Input]] = (),
) -> list[Entry]:
    """The inputs are the parameters, and for `logProb` then the values."""
    count = len(usual) - 1
    made = f"dist::{make}({', '.join('xyz'[:count])})"
    name = make.replace("::", "-")
    return [
        op(
            f"dist.logProb/{name}",
            F,
            log_prob,
            *(each.cancels() for each in (case(*usual), *cases)),
            call=f"{made}.logProb(c.input({count}))",
        ),
        op(
            f"dist.entropy/{name}",
            F,
            entropy,
            case(*usual[:count]).cancels(),
            *(case(*each).cancels().kink() for each in parameters),
            call=f"{made}.entropy()",
        ),
    ]


def positive(*shape: int) -> Input:
    return rand(*shape, low=0.2, high=4)


def share(*shape: int) -> Input:
    return rand(*shape, low=0.1, high=0.9)


def by_vector(function: Callable[..., Any], signature: str) -> Callable[..., Array]:
    return np.vectorize(function, signature=signature)


def multivariate(
    make: str, covariance: Callable[[Array], Array], one: Input, two: Input, *cases: Case
) -> list[Entry]:
    return distribution(
        make,
        by_vector(
            lambda m, a, x: stats.multivariate_normal(m, covariance(a)).logpdf(x),
            "(d),(d,d),(d)->()",
        ),
        by_vector(
            lambda m, a: stats.multivariate_normal(m, covariance(a)).entropy(), "(d),(d,d)->()"
        ),
        (rand(3, 2), one, rand(2)),
        case(rand(2), two, rand(3, 1, 2)),
        case(rand(2), one, rand(1)).fails("ShapeError", "one length"),
        *cases,
    )


def categorical(
    make: str, probabilities: Callable[[Array], Array], usual: Input, never: float
) -> list[Entry]:
    def log_prob(row: Array, k: Array) -> Any:
        return np.log(probabilities(row)[k]) if 0 <= k < len(row) else -inf

    rare = data([1, never, 2])
    return distribution(
        make,
        by_vector(log_prob, "(k),()->()"),
        by_vector(lambda row: stats.entropy(probabilities(row)), "(k)->()"),
        (usual, indices([[2, 0], [1, 1]])),
        case(rare, indices([-1, 0, 1, 3])),
        parameters=[[rare]],
    )


def poisson_entropy(rate: float) -> float:
    """SciPy stops its sum too early for a test."""
    counts = np.arange(4000, dtype=np.longdouble)
    logs = np.cumsum(np.log(rate / np.maximum(counts, 1))) - np.log(np.longdouble(rate)) - rate
    return float(-np.sum(np.exp(logs) * logs)) if rate else 0.0


OUTSIDE = data([-1, 0, 1, 2, nan])
BAD = data([-1, 0, nan])
COVARIANCE = [[2, 0.5], [0.5, 1]]
FACTOR = [[1.5, 9], [-0.5, 0.75]]
BITS = indices([[0], [1]])

ENTRIES = [
    *distribution(
        "Normal",
        lambda mean, stddev, x: stats.norm.logpdf(x, mean, stddev),
        stats.norm.entropy,
        (rand(2, 1), positive(3), rand(3)),
        case(rand(), BAD, rand()),
        case(rand(), positive(), data([inf, nan])),
        case(rand(2), positive(), rand(3)).fails("ShapeError", "broadcast"),
        case(rand(), positive(), rand(dtype="int32")).fails("TypeError", "'z'"),
        parameters=[[rand(), BAD]],
    ),
    *distribution(
        "StudentT",
        lambda df, location, scale, x: stats.t.logpdf(x, df, location, scale),
        stats.t.entropy,
        (positive(2), rand(2, 1), positive(), rand(2)),
        case(BAD, rand(), positive(), rand()),
    ),
    *distribution(
        "Gamma",
        lambda shape, rate, x: stats.gamma.logpdf(x, shape, scale=1 / rate),
        lambda shape, rate: stats.gamma.entropy(shape) - np.log(rate),
        (positive(2, 1), positive(3), positive(3)),
        case(data([[0.5], [1], [2]]), positive(), OUTSIDE),
        case(BAD, positive(), positive()),
        parameters=[[BAD, positive()]],
    ),
    *distribution(
        "Beta",
        lambda a, b, x: stats.beta.logpdf(x, a, b),
        stats.beta.entropy,
        (positive(2, 1), positive(3), share(3)),
        case(data([[0.5], [1], [2]]), data([[2], [1], [0.5]]), OUTSIDE),
        case(positive(), BAD, share()),
    ),
    *distribution(
        "Dirichlet",
        by_vector(lambda a, x: stats.dirichlet.logpdf(x, a), "(k),(k)->()"),
        by_vector(stats.dirichlet.entropy, "(k)->()"),
        (positive(2, 3), data([0.25, 0.125, 0.625])),
        case(positive(2), data([[0.5, 0.75], [-1, 2], [nan, 1]])).gives([-inf, -inf, nan]),
        case(data([1, 0]), data([0.5, 0.5])).gives(nan),
        case(positive(2), data([1])).fails("ShapeError", "one length"),
    ),
    *multivariate(
        "MultivariateNormal",
        lambda a: a,
        data(COVARIANCE),
        data([COVARIANCE, [[1, -0.25], [-0.25, 3]]]),
        case(rand(2), data([[1, 2], [2, 1]]), rand(2)).fails("ValueError", "positive definite"),
    ),
    *multivariate(
        "MultivariateNormal::fromCholesky",
        lambda a: np.tril(a) @ np.tril(a).T,
        data(FACTOR),
        data([FACTOR, [[1, 0], [2, 3]]]),
    ),
    *distribution(
        "Poisson",
        lambda rate, k: stats.poisson.logpmf(k, rate),
        np.vectorize(poisson_entropy),
        (positive(2), indices([[0], [5]])),
        case(data([[0], [2], [-1]]), data([0, 1, -1, 0.5, nan])),
        parameters=[[data([0, 30, 64, 1000])]],
    ),
    *distribution(
        "Bernoulli",
        lambda p, k: stats.bernoulli.logpmf(k, p),
        stats.bernoulli.entropy,
        (share(2), BITS),
        case(data([[0], [1], [2]]), OUTSIDE),
        case(share(), data([0, 1], "bool")),
        parameters=[[data([0, 1, 2])]],
    ),
    *distribution(
        "Bernoulli::fromLogits",
        lambda logit, k: special.log_expit(np.where(k == 1, logit, -logit)),
        lambda logit: stats.bernoulli.entropy(special.expit(logit)),
        (rand(2), BITS),
        case(data([-1000, inf]), BITS),
        parameters=[[data([-1000, inf])]],
    ),
    *categorical("Categorical", lambda row: row / row.sum(), positive(2, 3), 0),
    *categorical("Categorical::fromLogits", special.softmax, rand(2, 3), -inf),
    op(
        "dist.logProb/numbers",
        F,
        lambda x: stats.gamma.logpdf(x, 2, scale=2),
        case(positive(3)).cancels(),
        call="dist::Gamma(2, 0.5).logProb(x)",
    ),
]
