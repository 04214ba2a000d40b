"""The workloads that are written once for both peers: parameters, data and model.

A model is written against `ops`, the few operations that each peer supplies in its own
fastest idiom (see peer_torch.py and peer_jax.py).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from inputs import Tensor, noise

Ops = Any  # TorchOps or JaxOps
Arrays = dict[str, Tensor]


class Maker:
    """Makes named arrays. Random ones take the salts first, first + 1, ... in call order."""

    def __init__(self, first: int, dtype: type = np.float32) -> None:
        self.arrays: Arrays = {}
        self.salt, self.dtype = first, dtype

    def uniform(self, name: str, shape: tuple[int, ...], scale: float = 1.0) -> None:
        self.arrays[name] = (noise(shape, self.salt) * scale).astype(self.dtype)
        self.salt += 1

    def labels(self, name: str, shape: tuple[int, ...], classes: int) -> None:
        self.arrays[name] = np.floor((noise(shape, self.salt) + 1) / 2 * classes).astype(np.int64)
        self.salt += 1

    def dense(self, name: str, rows: int, cols: int) -> None:
        self.uniform(name + ".w", (rows, cols), rows**-0.5)
        self.arrays[name + ".b"] = np.zeros(cols, self.dtype)

    def norm(self, name: str, size: int) -> None:
        self.arrays[name + ".g"] = np.ones(size, self.dtype)
        self.arrays[name + ".b"] = np.zeros(size, self.dtype)


@dataclass
class Workload:
    params: Arrays
    data: Arrays
    model: Callable[[Ops, Arrays, Arrays], Tensor]
    trains: bool = True  # a step is loss, gradients and Adam; otherwise the forward pass alone


def dense(ops: Ops, p: Arrays, name: str, x: Tensor) -> Tensor:
    return ops.linear(x, p[name + ".w"], p[name + ".b"])


def stack_of_dense(sizes: list[int]) -> Maker:
    p = Maker(1)
    for i in range(len(sizes) - 1):
        p.dense(f"l{i}", sizes[i], sizes[i + 1])
    return p


def through(ops: Ops, p: Arrays, x: Tensor, activation: Callable[[Tensor], Tensor]) -> Tensor:
    last = len(p) // 2 - 1
    for i in range(last):
        x = activation(dense(ops, p, f"l{i}", x))
    return dense(ops, p, f"l{last}", x)


def mlp(sizes: list[int], batch: int) -> Workload:
    d = Maker(1000)
    d.uniform("x", (batch, sizes[0]))
    d.labels("y", (batch,), sizes[-1])
    return Workload(
        stack_of_dense(sizes).arrays,
        d.arrays,
        lambda ops, p, d: ops.cross_entropy(through(ops, p, d["x"], ops.relu), d["y"]),
    )


def resnet(batch: int = 64) -> Workload:
    """Three residual blocks of 32, 64 and 128 channels. Images NHWC, filters HWIO."""
    p, d = Maker(1), Maker(1000)
    blocks = [(32, 32, 1), (32, 64, 2), (64, 128, 2)]

    def add_conv(name: str, k: int, cin: int, cout: int) -> None:
        p.uniform(name + ".w", (k, k, cin, cout), (k * k * cin) ** -0.5)
        p.norm(name, cout)

    add_conv("stem", 3, 3, 32)
    for i, (cin, cout, stride) in enumerate(blocks):
        add_conv(f"b{i}.c1", 3, cin, cout)
        add_conv(f"b{i}.c2", 3, cout, cout)
        if stride > 1:
            add_conv(f"b{i}.skip", 1, cin, cout)
    p.dense("head", 128, 10)
    d.uniform("x", (batch, 32, 32, 3))
    d.labels("y", (batch,), 10)

    def model(ops: Ops, p: Arrays, d: Arrays) -> Tensor:
        def conv(name: str, x: Tensor, stride: int) -> Tensor:  # pads k // 2 on every side
            return ops.batch_norm(
                ops.conv(x, p[name + ".w"], stride), p[name + ".g"], p[name + ".b"]
            )

        x = ops.relu(conv("stem", ops.images(d["x"]), 1))
        for i, (_, _, stride) in enumerate(blocks):
            y = conv(f"b{i}.c2", ops.relu(conv(f"b{i}.c1", x, stride)), 1)
            x = ops.relu(y + (conv(f"b{i}.skip", x, stride) if stride > 1 else x))
        return ops.cross_entropy(dense(ops, p, "head", ops.spatial_mean(x)), d["y"])

    return Workload(p.arrays, d.arrays, model)


def transformer(batch: int = 8, length: int = 128, width: int = 256) -> Workload:
    """Four pre-norm causal blocks, four heads, exact GELU, 256 tokens."""
    p, d = Maker(1), Maker(1000)
    p.uniform("tokens", (256, width), 0.1)
    p.uniform("positions", (length, width), 0.1)
    for i in range(4):
        p.norm(f"b{i}.n1", width)
        p.dense(f"b{i}.qkv", width, 3 * width)
        p.dense(f"b{i}.out", width, width)
        p.norm(f"b{i}.n2", width)
        p.dense(f"b{i}.up", width, 4 * width)
        p.dense(f"b{i}.down", 4 * width, width)
    p.norm("final", width)
    p.dense("head", width, 256)
    d.labels("x", (batch, length), 256)
    d.labels("y", (batch * length,), 256)

    def model(ops: Ops, p: Arrays, d: Arrays) -> Tensor:
        def norm(name: str, x: Tensor) -> Tensor:
            return ops.layer_norm(x, p[name + ".g"], p[name + ".b"])

        x = ops.embed(p["tokens"], d["x"]) + p["positions"]
        for i in range(4):
            qkv = dense(ops, p, f"b{i}.qkv", norm(f"b{i}.n1", x)).reshape(batch, length, 3, 4, -1)
            mixed = ops.causal_attention(qkv).reshape(batch, length, width)
            x = x + dense(ops, p, f"b{i}.out", mixed)
            x = x + dense(
                ops, p, f"b{i}.down", ops.gelu(dense(ops, p, f"b{i}.up", norm(f"b{i}.n2", x)))
            )
        return ops.cross_entropy(dense(ops, p, "head", norm("final", x)).reshape(-1, 256), d["y"])

    return Workload(p.arrays, d.arrays, model)


def cell_loop(batch: int = 16, steps: int = 100, width: int = 64) -> Workload:
    """A gated cell written out of plain ops, inside the graph's own loop."""
    p, d = Maker(1), Maker(1000)
    for name, rows in [("zx", 16), ("zh", width), ("cx", 16), ("ch", width)]:
        p.dense(name, rows, width)
    p.dense("head", width, 10)
    d.uniform("x", (steps, batch, 16))
    d.uniform("h0", (batch, width), 0.1)
    d.labels("y", (batch,), 10)

    def model(ops: Ops, p: Arrays, d: Arrays) -> Tensor:
        def cell(h: Tensor, x: Tensor) -> Tensor:
            z = ops.sigmoid(dense(ops, p, "zx", x) + dense(ops, p, "zh", h))
            return h + z * (ops.tanh(dense(ops, p, "cx", x) + dense(ops, p, "ch", z * h)) - h)

        return ops.cross_entropy(dense(ops, p, "head", ops.fold(cell, d["h0"], d["x"])), d["y"])

    return Workload(p.arrays, d.arrays, model)


def pendulums(count: int = 64, steps: int = 1000) -> Workload:
    """Fits stiffness and damping through a float64 time-stepping loop."""
    p, d = Maker(1, np.float64), Maker(1000, np.float64)
    p.uniform("k", (count,))
    p.uniform("c", (count,))
    for name, shape in [("force", (steps, count)), ("q0", (count,)), ("v0", (count,))]:
        d.uniform(name, shape)

    def model(ops: Ops, p: Arrays, d: Arrays) -> Tensor:
        def advance(state: tuple[Tensor, Tensor], force: Tensor) -> tuple[Tensor, Tensor]:
            q, v = state
            v = v + 0.01 * (force - ops.exp(p["k"]) * ops.sin(q) - 0.1 * ops.exp(p["c"]) * v)
            return q + 0.01 * v, v

        q, v = ops.fold(advance, (d["q0"], d["v0"]), d["force"])
        return (q * q + v * v).mean()

    return Workload(p.arrays, d.arrays, model)


def pinn(points: int = 1024) -> Workload:
    """Poisson's equation: the loss holds second derivatives of the network by its input."""
    d = Maker(1000)
    d.uniform("x", (points, 2))
    d.uniform("f", (points,))

    def model(ops: Ops, p: Arrays, d: Arrays) -> Tensor:
        residual = ops.laplacian(lambda x: through(ops, p, x, ops.tanh), d["x"]) - d["f"] - 1
        return (residual * residual).mean()

    return Workload(stack_of_dense([2, 64, 64, 64, 1]).arrays, d.arrays, model)


def likelihood(rows: int = 4096, cols: int = 1024) -> Workload:
    """A mixture's log-likelihood: elementwise work and reductions, no matrix product."""
    p, d = Maker(1), Maker(1000)
    p.uniform("mean", (cols,))
    p.uniform("log_scale", (cols,), 0.5)
    d.uniform("x", (rows, cols), 3.0)

    def model(ops: Ops, p: Arrays, d: Arrays) -> Tensor:
        z = (d["x"] - p["mean"]) * ops.exp(-p["log_scale"])
        return -ops.logsumexp(-0.5 * z * z - p["log_scale"]).mean()

    return Workload(p.arrays, d.arrays, model)


def latency() -> Workload:
    """One row through a small network."""
    d = Maker(1000)
    d.uniform("x", (1, 64))
    return Workload(
        stack_of_dense([64, 128, 128, 8]).arrays,
        d.arrays,
        lambda ops, p, d: through(ops, p, d["x"], ops.tanh),
        trains=False,
    )


SHARED_MODELS: dict[str, Callable[[], Workload]] = {
    "mlp_small": lambda: mlp([784, 128, 10], 32),
    "mlp_wide": lambda: mlp([784, 1024, 1024, 10], 256),
    "resnet": resnet,
    "transformer": transformer,
    "cell_loop": cell_loop,
    "pendulums": pendulums,
    "pinn": pinn,
    "likelihood": likelihood,
    "latency": latency,
}
