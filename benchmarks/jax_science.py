"""The workloads of science.cc in JAX."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO
from jax.scipy.stats import gamma, norm

from inputs import Tensor
from jax_steps import Tree, mean_square, numbers, training
from science_inputs import NODES, SIDE, TIME_STEP, five_point_stencil, wave_numbers
from timing import Steps


def stft_loss() -> Steps:
    n, shape, frame, hop = numbers(), (8, 32768), 2048, 512
    window = np.hanning(frame + 1)[:-1].astype(np.float32)

    def magnitudes(x: Tensor) -> Tensor:
        # This is faster than joining slices, or `jax.scipy.signal.stft`.
        padded = jnp.pad(x, ((0, 0), (frame // 2,) * 2), "reflect")
        starts = np.arange(0, x.shape[1] + 1, hop)
        return jnp.abs(jnp.fft.rfft(padded[:, starts[:, None] + np.arange(frame)] * window))

    def loss(waves: Tensor, targets: Tensor) -> Tensor:
        made, wanted = magnitudes(waves), magnitudes(targets)
        return mean_square(made - wanted) + mean_square(jnp.log(made + 0.1) - jnp.log(wanted + 0.1))

    return training(loss, n.parameter(shape), n.data(shape))


def spectral_solver() -> Steps:
    n, grid = numbers(), (SIDE, SIDE)
    kx, ky = wave_numbers()
    squares = kx * kx + ky * ky
    inverse = 1 / np.maximum(squares, 1)
    decay = np.exp(-1e-3 * TIME_STEP * squares) * (squares < 400)
    factors = 1j * np.stack(np.broadcast_arrays(ky * inverse, kx, kx * inverse, ky))

    def loss(start: Tensor, pattern: Tensor, strengths: Tensor, target: Tensor) -> Tensor:
        force = jnp.fft.rfft2(pattern)

        def advance(w: Tensor, now: Tensor) -> Tree:
            a, b, c, d = jnp.fft.irfft2(factors * w)
            return decay * (w + TIME_STEP * (now * force - jnp.fft.rfft2(a * b - c * d))), None

        last = jax.lax.scan(advance, jnp.fft.rfft2(start) * decay, strengths)[0]
        return mean_square(jnp.fft.irfft2(last) - target)

    data = n.data(grid), n.data((100,)), n.data(grid)
    return training(loss, n.parameter(grid, 4), *data, rate=1e-2)


def sparse_laplacian() -> Steps:
    n = numbers()
    rows, columns, stencil = five_point_stencil()
    indices = np.stack([rows, columns], 1)

    def loss(p: Tree, time_steps: Tensor, target: Tensor) -> Tensor:
        # BCSR takes four times as long, and `segment_sum` a little longer.
        matrix = BCOO(
            (stencil * jnp.exp(p[0]), indices),
            shape=(NODES, NODES),
            indices_sorted=True,
            unique_indices=True,
        )
        last = jax.lax.scan(lambda u, dt: (u + dt * (matrix @ u), None), p[1], time_steps)[0]
        return mean_square(last - target)

    parameters = n.parameter(stencil.shape, 0.1), n.parameter((NODES,))
    return training(loss, parameters, 0.1 + n.data((20,), 0.05), n.data((NODES,), 0.1))


def hierarchical_gamma() -> Steps:
    n, groups, count = numbers(), 1000, 100_000

    def loss(p: Tree, group: Tensor, x: Tensor, y: Tensor) -> Tensor:
        intercepts, log_shapes, slope, centre, log_spread = p
        shape = jnp.exp(log_shapes)[group]
        scale = jnp.exp(intercepts[group] + slope * x) / shape
        log_joint = (
            gamma.logpdf(y, shape, scale=scale).sum()
            + norm.logpdf(intercepts, centre, jnp.exp(log_spread)).sum()
            + norm.logpdf(log_shapes).sum()
        )
        return -log_joint / count

    parameters = n.parameter((groups,)), n.parameter((groups,), 2), *np.zeros(3, np.float32)
    data = n.labels((count,), groups), n.data((count,)), n.data((count,)) + 1.1
    return training(loss, parameters, *data, rate=1e-2)


SCIENCE = {
    model.__name__: model
    for model in (stft_loss, spectral_solver, sparse_laplacian, hierarchical_gamma)
}
