"""The natural forms of natural_forms.cc, in JAX."""

import jax
import jax.numpy as jnp
import numpy as np

from inputs import Tensor
from jax_steps import Tree, computing, descending, layers, numbers, on_device, through
from timing import Steps


def tall_jacobian() -> Steps:
    n = numbers()

    def residuals(t: Tensor, p: Tensor) -> Tensor:
        return p[0] * jnp.exp(-p[1] * t) * jnp.sin(p[2] * t + p[3])

    return computing(jax.jacfwd(residuals, 1), n.data((10_000,)), n.data((4,)))


def many_hessians() -> Steps:
    n = numbers()
    p = on_device(layers(n, 16, 64, 64, 12))
    return computing(jax.vmap(jax.hessian(lambda x: through(p, x))), n.data((50, 16)))


def cart_poles() -> Steps:
    def rates(s: Tensor) -> Tensor:
        _, speed, angle, spin = s
        push = (1 + 0.05 * spin**2 * jnp.sin(angle)) / 1.1
        inertia = 0.5 * (4 / 3 - 0.1 * jnp.cos(angle) ** 2 / 1.1)
        turn = (9.8 * jnp.sin(angle) - jnp.cos(angle) * push) / inertia
        return jnp.stack([speed, push - 0.05 * turn * jnp.cos(angle) / 1.1, spin, turn])

    def advanced(s: Tensor) -> Tensor:
        k1 = rates(s)
        k2 = rates(s + 0.01 * k1)
        k3 = rates(s + 0.01 * k2)
        return s + 0.02 / 6 * (k1 + 2 * k2 + 2 * k3 + rates(s + 0.02 * k3))

    return computing(jax.vmap(advanced), numbers().data((1024, 4)))


def determinants() -> Steps:
    return computing(jnp.linalg.det, numbers().data((10_000, 3, 3)))


def scatter_sub() -> Steps:
    n = numbers()
    data = n.data((10_000,)), n.labels((80_000,), 10_000), n.data((80_000,))
    return computing(lambda table, places, terms: table.at[places].subtract(terms), *data)


def nearest_centres() -> Steps:
    n = numbers()

    def nearest(point: Tensor, centres: Tensor) -> Tensor:
        return jax.vmap(lambda centre: jnp.square(point - centre).sum())(centres).min()

    return computing(jax.vmap(nearest, (0, None)), n.data((2000, 8)), n.data((64, 8)))


def image_by_image() -> Steps:
    n = numbers()
    first, second = on_device([n.weight((3, 3, 3, 16)), n.weight((3, 3, 16, 32))])

    def convolved(x: Tensor, w: Tensor) -> Tensor:
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.nn.relu(jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", None, None, layout))

    def features(image: Tensor) -> Tensor:
        pooled = convolved(image[None], first).reshape(1, 8, 2, 8, 2, 16).max((2, 4))
        return convolved(pooled, second).mean((0, 1, 2))

    return computing(jax.vmap(features), n.data((32, 16, 16, 3)))


def ensemble() -> Steps:
    n = numbers()
    weights = n.data((16, 8, 64), 0.3), n.data((16, 64, 64), 0.1), n.data((16, 64, 1), 0.1)

    def loss(w: Tree, x: Tensor, y: Tensor) -> Tensor:
        return jnp.square(jnp.tanh(jnp.tanh(x @ w[0]) @ w[1]) @ w[2] - y).sum()

    gradients = jax.vmap(jax.grad(loss), (0, None, None))
    return computing(gradients, weights, n.data((128, 8)), n.data((128, 1)))


def trajectories() -> Steps:
    n = numbers()

    def advanced(s: Tensor, dt: Tensor) -> Tree:
        x, y, z = s
        return s + dt * jnp.stack([10 * (y - x), x * (28 - z) - y, x * y - 2.5 * z]), None

    def ends_and_slopes(starts: Tensor, lengths: Tensor) -> Tree:
        end_of = jax.vmap(lambda start: jax.lax.scan(advanced, start, lengths + 0.003)[0])
        ends, backwards = jax.vjp(end_of, starts)
        return ends, backwards(2 * ends)

    return computing(ends_and_slopes, n.data((256, 3)), n.data((100,), 0.001))


def normals() -> Steps:
    def distance(p: Tensor) -> Tensor:
        return jnp.sqrt((jnp.sqrt(p[0] ** 2 + p[1] ** 2) - 0.5) ** 2 + p[2] ** 2) - 0.2

    return computing(jax.vmap(jax.grad(distance)), numbers().data((10_000, 3)))


def large_table() -> Steps:
    targets = on_device(numbers().data((512, 32)))
    picks = (np.arange(1024 * 512) * 611_953 % 1_000_000).reshape(1024, 1, 512)
    picks[4] = picks[0]  # So that the check sees the table change.

    def loss(table: Tensor, rows: Tensor) -> Tensor:
        return jnp.square(table[rows] - targets).sum()

    batches = [tuple(batch) for batch in picks]
    return descending(loss, np.zeros((1_000_000, 32), np.float32), batches, 0.1)


FORMS = {
    model.__name__: model
    for model in (
        tall_jacobian,
        many_hessians,
        cart_poles,
        determinants,
        scatter_sub,
        nearest_centres,
        image_by_image,
        ensemble,
        trajectories,
        normals,
        large_table,
    )
}
