"""The workloads that are written for JAX alone."""

import jax
import jax.numpy as jnp
import numpy as np

from inputs import Tensor, digest
from jax_steps import (
    Tree,
    computing,
    cross_entropy,
    descending,
    layers,
    mean_square,
    numbers,
    on_device,
    through,
    training,
)
from timing import Steps


def recommender() -> Steps:
    n = numbers()
    parameters = n.parameter((1_000_000, 32)), n.parameter((100_000, 32)), layers(n, 64, 64, 1)

    def loss_of(p: Tree, user: Tensor, item: Tensor, rating: Tensor) -> Tensor:
        u, v = p[0][user], p[1][item]
        deep = through(p[2], jnp.concatenate([u, v], 1), jax.nn.relu)
        return mean_square((u * v).sum(1) + deep[:, 0] - rating)

    return descending(loss_of, parameters, n.ratings(), 0.05)


def graph_net() -> Steps:
    n = numbers()
    parameters = [[layers(n, 64, 64) for _ in range(3)] for _ in range(3)], layers(n, 64, 7)

    def loss(p: Tree, h: Tensor, source: Tensor, target: Tensor, y: Tensor) -> Tensor:
        for send, own, update in p[0]:
            messages = jax.nn.relu(through(send, h)[source] + through(own, h)[target])
            h = h + jax.nn.relu(through(update, 0.1 * jax.ops.segment_sum(messages, target, 5000)))
        return cross_entropy(through(p[1], h), y)

    x, source, target = n.data((5000, 64)), n.labels((50_000,), 5000), n.labels((50_000,), 5000)
    return training(loss, parameters, x, source, target, n.labels((5000,), 7))


def potential() -> Steps:
    n = numbers()
    parameters = (
        n.parameter((8, 64)),
        [(layers(n, 20, 64, 64), layers(n, 64, 64), layers(n, 64, 64, 64)) for _ in range(2)],
        layers(n, 64, 32, 1),
    )

    def loss(
        p: Tree,
        positions: Tensor,
        species: Tensor,
        i: Tensor,
        j: Tensor,
        molecule: Tensor,
        true_forces: Tensor,
        true_energies: Tensor,
    ) -> Tensor:
        def energy(positions: Tensor) -> Tree:
            distance = jnp.sqrt(jnp.square(positions[j] - positions[i]).sum(1, keepdims=True))
            basis, h = jnp.exp(-jnp.square(distance - jnp.linspace(0, 6, 20))), p[0][species]
            for filters, send, update in p[1]:
                messages = through(send, h)[j] * through(filters, basis, jax.nn.silu)
                h = h + through(update, jax.ops.segment_sum(messages, i, 512), jax.nn.silu)
            energies = jax.ops.segment_sum(through(p[2], h, jax.nn.silu), molecule, 16)
            return energies.sum(), energies

        slopes, energies = jax.grad(energy, has_aux=True)(positions)
        return 1e4 * mean_square(-slopes - true_forces) + 0.01 * mean_square(
            energies - true_energies
        )

    return training(loss, parameters, *n.molecules())


def per_sample() -> Steps:
    n = numbers()
    gradient = jax.grad(lambda p, x, y: cross_entropy(through(p, x, jax.nn.relu), y))
    parameters, x, y = layers(n, 100, 256, 128, 10), n.data((64, 100)), n.labels((64,), 10)
    return computing(jax.vmap(gradient, (None, 0, 0)), parameters, x, y)


def hessian() -> Steps:
    n = numbers()
    p = on_device(layers(n, 30, 128, 128, 30))  # Constants, as in a compiled Function.

    def network(x: Tensor) -> Tensor:
        return through(p, x, jnp.tanh)

    hessian_at = jax.hessian(lambda x: jnp.square(network(x)).sum())
    return computing(lambda x: (jax.jacobian(network)(x), hessian_at(x)), n.data((30,)))


def gaussian_process() -> Steps:
    n = numbers(np.float64)

    def loss(p: Tree, x: Tensor, y: Tensor) -> Tensor:
        log_lengths, log_signal, log_noise = p
        x = x * jnp.exp(-log_lengths)
        norms = jnp.square(x).sum(1, keepdims=True)
        distances = norms + norms.T - 2 * (x @ x.T)
        k = jnp.exp(log_signal) * jnp.exp(-0.5 * distances) + jnp.exp(log_noise) * jnp.eye(500)
        lower = jnp.linalg.cholesky(k)
        z = jax.scipy.linalg.solve_triangular(lower, y, lower=True)
        return 0.5 * jnp.square(z).sum() + jnp.log(jnp.diag(lower)).sum()

    parameters = n.parameter((4,), 0.5), np.zeros(()), np.zeros(())
    return training(loss, parameters, n.data((500, 4), 2), n.data((500, 1)), rate=1e-2)


def stencil() -> Steps:
    n, grid = numbers(), (128, 128)

    def loss(
        log_speeds: Tensor, start: Tensor, source: Tensor, wavelet: Tensor, target: Tensor
    ) -> Tensor:
        speeds = 0.2 * jnp.exp(log_speeds)

        def advance(state: Tree, now: Tensor) -> Tree:
            u, before = state
            p = jnp.pad(u, 1)
            laplacian = p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u
            return (2 * u - before + speeds * laplacian + now * source, u), None

        return mean_square(jax.lax.scan(advance, (start, start), wavelet)[0][0] - target)

    data = n.data(grid), n.data(grid, 0.1), n.data((100,)), n.data(grid)
    return training(loss, n.parameter(grid, 0.2), *data)


def kalman() -> Steps:
    n = numbers(np.float64)

    def loss(parameters: Tree, ys: Tensor) -> Tensor:
        a, h, log_q, log_r = parameters
        q, r = jnp.diag(jnp.exp(log_q)), jnp.diag(jnp.exp(log_r))

        def advance(state: Tree, y: Tensor) -> Tree:
            mean, p = a @ state[0], a @ state[1] @ a.T + q
            hp = h @ p
            s, error = hp @ h.T + r, y - h @ mean
            gain = jnp.linalg.solve(s, hp).T
            term = error @ jnp.linalg.solve(s, error) + jnp.linalg.slogdet(s)[1]
            return (mean + gain @ error, p - gain @ hp), term

        return 0.5 * jax.lax.scan(advance, (jnp.zeros(6), jnp.eye(6)), ys)[1].mean()

    parameters = n.weight((6, 6)), n.parameter((6, 6)), n.parameter((6,)), n.parameter((6,))
    return training(loss, parameters, n.data((500, 6)))


def decode() -> Steps:
    n = numbers()
    token = on_device(n.data((1, 768)))
    caches = on_device([[n.data((256, 12, 64)).swapaxes(0, 1) for _ in "kv"] for _ in range(4)])
    norm = np.ones(768, np.float32), np.zeros(768, np.float32)
    blocks = on_device(
        [
            (norm, layers(n, 768, 2304), layers(n, 768, 768), norm, layers(n, 768, 3072, 768))
            for _ in range(4)
        ]
    )

    def normalized(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return jax.nn.standardize(x, epsilon=1e-5) * gain + bias

    def forward(caches: Tree, blocks: Tree, x: Tensor, slot: Tensor) -> Tree:
        updated = []
        for (first, project, out, second, mlp), cache in zip(blocks, caches, strict=True):
            q, k, v = through(project, normalized(x, *first)).reshape(3, 12, 64)
            keys, values = cache[0].at[:, slot].set(k), cache[1].at[:, slot].set(v)
            weights = jax.nn.softmax(jnp.einsum("hd,htd->ht", q, keys) / 8)
            x = x + through(out, jnp.einsum("ht,htd->hd", weights, values).reshape(1, 768))
            x = x + through(
                mlp, normalized(x, *second), lambda h: jax.nn.gelu(h, approximate=False)
            )
            updated.append([keys, values])
        return x, updated

    compiled = jax.jit(forward, donate_argnums=0)

    def run(step: int) -> Tree:
        nonlocal caches
        x, caches = compiled(caches, blocks, token, step % 256)
        return x.block_until_ready()

    return Steps(run, lambda x: [digest(x), digest(caches[-1][-1].swapaxes(0, 1))])


def nbody() -> Steps:
    n = numbers()

    def energy(x: Tensor, mass: Tensor) -> Tree:
        squares = jnp.square(x[:, None] - x[None]).sum(-1)
        return -0.5 * (mass[:, None] * mass * jax.lax.rsqrt(squares + 0.01)).sum()

    return computing(jax.value_and_grad(energy), n.data((1000, 3)), n.data((1000,), 0.5) + 1)


MODELS = {
    model.__name__: model
    for model in (
        recommender,
        graph_net,
        potential,
        per_sample,
        hessian,
        gaussian_process,
        stencil,
        kalman,
        decode,
        nbody,
    )
}
