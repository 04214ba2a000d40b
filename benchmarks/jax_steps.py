"""What JAX's models are written with. Each whole step is under jit."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from inputs import Numbers, Tensor, digest
from timing import Steps

Tree = Any  # nested lists, tuples and dicts of arrays


def numbers(dtype: type = np.float32) -> Numbers:
    jax.config.update("jax_enable_x64", dtype == np.float64)
    return Numbers(dtype)


def on_device(tree: Tree) -> Tree:
    return jax.tree.map(jnp.asarray, tree)


def layers(n: Numbers, *widths: int) -> Tree:
    return [(n.weight(pair), np.zeros(pair[1], n.dtype)) for pair in pairwise(widths)]


def through(dense: Tree, x: Tensor, activation: Callable[[Tensor], Tensor] = jnp.tanh) -> Tensor:
    for w, b in dense[:-1]:
        x = activation(x @ w + b)
    return x @ dense[-1][0] + dense[-1][1]


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[..., None], -1).mean()


def mean_square(x: Tensor) -> Tensor:
    return jnp.square(x).mean()


def stepping(update: Callable[..., Tree], state: Tree, batches: Sequence[Tree]) -> Steps:
    """`update(state, *batch)` gives the next state and the loss."""
    update, state, batches = jax.jit(update, donate_argnums=0), on_device(state), on_device(batches)

    def run(step: int) -> Tensor:
        nonlocal state
        state, loss = update(state, *batches[step % len(batches)])
        return loss.block_until_ready()

    return Steps(run)


def descending(
    loss_of: Callable[..., Tensor], parameters: Tree, batches: Sequence[Tree], rate: float
) -> Steps:
    def sgd(p: Tree, *batch: Tensor) -> Tree:
        loss, g = jax.value_and_grad(loss_of)(p, *batch)
        return jax.tree.map(lambda p, g: p - rate * g, p, g), loss

    return stepping(sgd, parameters, batches)


def training(
    loss_of: Callable[..., Tensor], parameters: Tree, *data: Tree, rate: float = 1e-3
) -> Steps:
    def adam(state: Tree, *data: Tree) -> Tree:
        p, m, v, t = state
        loss, g = jax.value_and_grad(loss_of)(p, *data)
        t = t + 1
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        c1, c2 = rate / (1 - 0.9**t), 1 / (1 - 0.999**t)
        p = jax.tree.map(lambda p, m, v: p - c1 * m / (jnp.sqrt(v * c2) + 1e-8), p, m, v)
        return (p, m, v, t), loss

    moments = [jax.tree.map(np.zeros_like, parameters) for _ in range(2)]
    return stepping(adam, (parameters, *moments, np.zeros(())), [data])


def computing(function: Callable[..., Tree], *arguments: Tree) -> Steps:
    function, arguments = jax.jit(function), on_device(arguments)

    def run(_: int) -> Tree:
        results = function(*arguments)
        if isinstance(results, jax.Array):  # The general way takes microseconds more.
            return results.block_until_ready()
        return jax.block_until_ready(results)

    return Steps(
        run,
        lambda results: [digest(result) for result in jax.tree.leaves(results)],
    )
