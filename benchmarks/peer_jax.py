"""JAX with the whole step under jit: `python peer_jax.py WORKLOAD...`."""

import sys
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from inputs import Tensor
from jax_models import MODELS
from jax_natural_forms import FORMS
from jax_science import SCIENCE
from jax_steps import computing, cross_entropy, on_device, training
from shared_models import SHARED_MODELS, Workload
from timing import Steps, report


def normalized(x: Tensor, g: Tensor, b: Tensor, axes: int | tuple[int, ...]) -> Tensor:
    mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    return (x - mean) * jax.lax.rsqrt(variance + 1e-5) * g + b


class JaxOps:
    relu, sigmoid = staticmethod(jax.nn.relu), staticmethod(jax.nn.sigmoid)
    tanh, exp, sin = staticmethod(jnp.tanh), staticmethod(jnp.exp), staticmethod(jnp.sin)
    gelu = staticmethod(lambda x: jax.nn.gelu(x, approximate=False))
    linear = staticmethod(lambda x, w, b: x @ w + b)
    embed = staticmethod(lambda table, ids: table[ids])
    images = staticmethod(lambda x: x)
    batch_norm = staticmethod(lambda x, g, b: normalized(x, g, b, (0, 1, 2)))
    layer_norm = staticmethod(lambda x, g, b: normalized(x, g, b, -1))
    spatial_mean = staticmethod(lambda x: x.mean((1, 2)))
    logsumexp = staticmethod(lambda x: jax.nn.logsumexp(x, 1))
    cross_entropy = staticmethod(cross_entropy)

    @staticmethod
    def conv(x: Tensor, w: Tensor, stride: int) -> Tensor:
        padding = [(w.shape[0] // 2,) * 2] * 2
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(x, w, (stride,) * 2, padding, dimension_numbers=layout)

    @staticmethod
    def causal_attention(qkv: Tensor) -> Tensor:
        return jax.nn.dot_product_attention(*jnp.unstack(qkv, axis=2), is_causal=True)

    @staticmethod
    def fold(body: Callable[[Tensor, Tensor], Tensor], state: Tensor, xs: Tensor) -> Tensor:
        return jax.lax.scan(lambda state, x: (body(state, x), None), state, xs)[0]

    @staticmethod
    def laplacian(f: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        slope = jax.grad(lambda x: f(x).sum())
        return sum(jax.grad(lambda x, i=i: slope(x)[:, i].sum())(x)[:, i] for i in (0, 1))


def steps_of(work: Workload) -> Steps:
    jax.config.update("jax_enable_x64", any(v.dtype == np.float64 for v in work.params.values()))
    if work.trains:
        return training(lambda p, data: work.model(JaxOps, p, data), work.params, work.data)
    params = on_device(work.params)
    return computing(lambda data: work.model(JaxOps, params, data), work.data)


if __name__ == "__main__":
    # Each step is waited for anyway, and on a worker thread those with large temporaries take three
    # times as long.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    own = MODELS | FORMS | SCIENCE
    for name in sys.argv[1:]:
        report(name, "jax", own[name]() if name in own else steps_of(SHARED_MODELS[name]()))
