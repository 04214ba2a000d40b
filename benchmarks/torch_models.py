"""The workloads that are written for PyTorch alone."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from inputs import Tensor
from timing import Steps
from torch_steps import Layer, Model, Tree, digests, prepared, tensor


def lstm() -> Steps:
    m = Model()
    embed, cells = m.embedding(2000, 256), nn.LSTM(256, 256, 2)
    for name, value in cells.named_parameters():
        first = m.numbers.weight((256, 1024)).T if "weight" in name else np.zeros(1024)
        value.data.copy_(tensor(first))
        if "bias_hh" not in name:  # tapeless has one bias where PyTorch has two.
            m.parameters.append(value)
        else:
            value.requires_grad_(False)
    head = m.dense(256, 2000)
    return m.training(
        lambda x, y: functional.cross_entropy(head(cells(embed(x))[0]).flatten(0, 1), y.flatten()),
        m.labels((35, 20), 2000),
        m.labels((35, 20), 2000),
    )


def mobilenet() -> Steps:
    m = Model(layout=torch.channels_last)

    def convolved(k: int, cin: int, cout: int, stride: int = 1, groups: int = 1) -> Layer:
        conv = m.convolution(nn.Conv2d(cin, cout, k, stride, k // 2, groups=groups, bias=False))
        return nn.Sequential(conv, m.layer(nn.BatchNorm2d(cout)))

    def block(cin: int, cout: int, k: int, stride: int) -> Layer:
        wide = 4 * cin
        expand, depthwise = convolved(1, cin, wide), convolved(k, wide, wide, stride, wide)
        excite, project = m.network((wide, cin, wide), nn.ReLU), convolved(1, wide, cout)

        def forward(x: Tensor) -> Tree:
            y = functional.relu6(depthwise(functional.relu6(expand(x))))
            y = project(
                y
                * excite(functional.adaptive_avg_pool2d(y, 1).flatten(1)).sigmoid()[..., None, None]
            )
            return x + y if cin == cout else y

        return forward

    stem = convolved(3, 3, 24)
    blocks = [block(24, 24, 3, 1), block(24, 40, 5, 2), block(40, 40, 3, 1)]
    head = m.dense(40, 10)

    def loss(x: Tensor, y: Tensor) -> Tensor:
        x = functional.relu6(stem(x))
        for forward in blocks:
            x = forward(x)
        return functional.cross_entropy(head(functional.adaptive_avg_pool2d(x, 1).flatten(1)), y)

    return m.training(loss, m.images((16, 3, 32, 32)), m.labels((16,), 10))


def unet() -> Steps:
    m = Model()  # It was no faster with its channels last.

    def block(cin: int, cout: int, stride: int = 1) -> Layer:
        conv = m.convolution(nn.Conv2d(cin, cout, 3, stride, 1, bias=False))
        return nn.Sequential(conv, m.layer(nn.GroupNorm(8, cout)), nn.SiLU())

    def up(cout: int) -> Layer:
        enlarge, mix = (
            m.convolution(nn.ConvTranspose2d(2 * cout, cout, 2, 2)),
            block(2 * cout, cout),
        )
        return lambda x, skip: mix(torch.cat([enlarge(x), skip], 1))

    to_top = nn.Sequential(block(3, 32), block(32, 32))
    to_middle = nn.Sequential(block(32, 64, 2), block(64, 64))
    to_bottom = nn.Sequential(block(64, 128, 2), block(128, 128))
    up_middle, up_top, head = up(64), up(32), m.convolution(nn.Conv2d(32, 3, 1))

    def loss(x: Tensor, y: Tensor) -> Tensor:
        top = to_top(x)
        middle = to_middle(top)
        return functional.mse_loss(head(up_top(up_middle(to_bottom(middle), middle), top)), y)

    return m.training(loss, m.images((4, 3, 64, 64)), m.images((4, 3, 64, 64)))


def wavenet() -> Steps:
    m = Model()

    def causal(k: int, cin: int, cout: int, dilation: int = 1) -> Layer:
        conv = m.convolution(nn.Conv1d(cin, cout, k, dilation=dilation))
        return conv if k == 1 else lambda x: conv(functional.pad(x, ((k - 1) * dilation, 0)))

    stem = causal(2, 1, 32)
    layers = [(causal(2, 32, 64, 2**i), causal(1, 32, 32)) for i in range(8)]
    head = causal(1, 32, 1)

    def loss(x: Tensor, target: Tensor) -> Tensor:
        x, skips = stem(x), None
        for dilated, mix in layers:
            a, b = dilated(x).chunk(2, 1)
            y = mix(a.tanh() * b.sigmoid())
            x, skips = x + y, y if skips is None else skips + y
        return functional.mse_loss(head(functional.relu(skips)), target + 1)

    return m.training(loss, m.data((8, 1, 1024)), m.data((8, 1, 1024)))


def lenet() -> Steps:
    m = Model(layout=torch.channels_last)
    network = nn.Sequential(
        *(m.convolution(nn.Conv2d(1, 6, 5, padding=2)), nn.ReLU(), nn.MaxPool2d(2)),
        *(m.convolution(nn.Conv2d(6, 16, 5)), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), m.network((400, 120, 84, 10), nn.ReLU)),
    )
    return m.training(
        lambda x, y: functional.cross_entropy(network(x), y),
        m.images((64, 1, 28, 28)),
        m.labels((64,), 10),
    )


def recommender() -> Steps:
    m = Model()
    users, items = m.embedding(1_000_000, 32, sparse=True), m.embedding(100_000, 32, sparse=True)
    deep = m.network((64, 64, 1), nn.ReLU)

    def loss(user: Tensor, item: Tensor, rating: Tensor) -> Tensor:
        u, v = users(user), items(item)
        return functional.mse_loss((u * v).sum(1) + deep(torch.cat([u, v], 1)).squeeze(1), rating)

    batches = [tuple(map(tensor, batch)) for batch in m.numbers.ratings()]
    return m.training(loss, optimizer=torch.optim.SGD(m.parameters, lr=0.05), batches=batches)


def segment_sum(rows: Tensor, ids: Tensor, count: int) -> Tensor:
    return rows.new_zeros(count, rows.shape[1]).index_add_(0, ids, rows)


def graph_net() -> Steps:
    m = Model()
    layers = [[m.dense(64, 64) for _ in range(3)] for _ in range(3)]
    head = m.dense(64, 7)

    def loss(h: Tensor, source: Tensor, target: Tensor, y: Tensor) -> Tensor:
        for send, own, update in layers:
            messages = (send(h).index_select(0, source) + own(h).index_select(0, target)).relu()
            h = h + update(0.1 * segment_sum(messages, target, 5000)).relu()
        return functional.cross_entropy(head(h), y)

    x, source, target = m.data((5000, 64)), m.labels((50_000,), 5000), m.labels((50_000,), 5000)
    return m.training(loss, x, source, target, m.labels((5000,), 7))


def potential() -> Steps:
    m = Model()
    embed, centres = m.embedding(8, 64), torch.linspace(0, 6, 20)
    layers = [
        (m.network((20, 64, 64), nn.SiLU), m.dense(64, 64), m.network((64, 64, 64), nn.SiLU))
        for _ in range(2)
    ]
    head = m.network((64, 32, 1), nn.SiLU)

    def loss(
        positions: Tensor,
        species: Tensor,
        i: Tensor,
        j: Tensor,
        molecule: Tensor,
        true_forces: Tensor,
        true_energies: Tensor,
    ) -> Tensor:
        positions = positions.detach().requires_grad_()
        r = positions.index_select(0, j) - positions.index_select(0, i)
        basis = torch.exp(-(r.square().sum(1, keepdim=True).sqrt() - centres).square())
        h = embed(species)
        for filters, send, update in layers:
            h = h + update(segment_sum(send(h).index_select(0, j) * filters(basis), i, 512))
        energies = segment_sum(head(h), molecule, 16)
        forces = -torch.autograd.grad(energies.sum(), positions, create_graph=True)[0]
        return 1e4 * functional.mse_loss(forces, true_forces) + 0.01 * functional.mse_loss(
            energies, true_energies
        )

    return m.training(loss, *map(tensor, m.numbers.molecules()))


def per_sample() -> Steps:
    m = Model()
    network = m.network((100, 256, 128, 10), nn.ReLU)
    weights = {name: value.detach() for name, value in network.named_parameters()}
    x, y = m.data((64, 100)), m.labels((64,), 10)

    def loss(weights: Tree, x: Tensor, y: Tensor) -> Tensor:
        return functional.cross_entropy(torch.func.functional_call(network, weights, x), y)

    gradients = prepared(torch.vmap(torch.func.grad(loss), (None, 0, 0)))
    return Steps(
        lambda _: gradients(weights, x, y),
        lambda found: digests(g.mT if g.ndim == 3 else g for g in found.values()),
    )


def hessian() -> Steps:
    m = Model()
    network, x = m.network((30, 128, 128, 30), nn.Tanh).requires_grad_(False), m.data((30,))
    jacobian_at = torch.func.jacrev(network)
    hessian_at = torch.func.jacrev(torch.func.grad(lambda x: network(x).square().sum()))
    both = prepared(lambda x: (jacobian_at(x), hessian_at(x)))
    return Steps(lambda _: both(x), digests)


def gaussian_process() -> Steps:
    m = Model(np.float64)
    log_lengths = m.parameter((4,), 0.5)
    log_signal, log_noise = m.trained(np.zeros(())), m.trained(np.zeros(()))
    eye = torch.eye(500, dtype=torch.float64)

    def loss(x: Tensor, y: Tensor) -> Tensor:
        x = x * torch.exp(-log_lengths)
        norms = x.square().sum(1, keepdim=True)
        distances = norms + norms.T - 2 * (x @ x.T)
        k = log_signal.exp() * torch.exp(-0.5 * distances) + log_noise.exp() * eye
        lower = torch.linalg.cholesky(k)
        z = torch.linalg.solve_triangular(lower, y, upper=False)
        return 0.5 * z.square().sum() + lower.diagonal().log().sum()

    return m.training(loss, m.data((500, 4), 2), m.data((500, 1)), rate=1e-2)


def stencil() -> Steps:
    m = Model()
    log_speeds = m.parameter((128, 128), 0.2)

    def loss(start: Tensor, source: Tensor, wavelet: Tensor, target: Tensor) -> Tensor:
        speeds, u, before = 0.2 * log_speeds.exp(), start, start
        for now in wavelet.unbind():
            p = functional.pad(u, (1, 1, 1, 1))
            laplacian = p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u
            u, before = 2 * u - before + speeds * laplacian + now * source, u
        return functional.mse_loss(u, target)

    grid = (128, 128)
    return m.training(loss, m.data(grid), m.data(grid, 0.1), m.data((100,)), m.data(grid))


def kalman() -> Steps:
    m = Model(np.float64)
    a, h = m.trained(m.numbers.weight((6, 6))), m.parameter((6, 6))
    log_q, log_r = m.parameter((6,)), m.parameter((6,))

    def loss(ys: Tensor) -> Tensor:
        q, r, terms = log_q.exp().diag(), log_r.exp().diag(), []
        mean, p = ys.new_zeros(6), torch.eye(6, dtype=ys.dtype)
        for y in ys.unbind():
            mean, p = a @ mean, a @ p @ a.T + q
            hp = h @ p
            s, error = hp @ h.T + r, y - h @ mean
            gain = torch.linalg.solve(s, hp).T
            terms.append(error @ torch.linalg.solve(s, error) + torch.logdet(s))
            mean, p = mean + gain @ error, p - gain @ hp
        return 0.5 * torch.stack(terms).mean()

    return m.training(loss, m.data((500, 6)))


def llama() -> Steps:
    m = Model()
    angles = np.arange(127)[:, None] * 1e4 ** (-np.arange(16) / 16)
    cosines, sines = tensor(np.cos(angles)).float(), tensor(np.sin(angles)).float()

    def rotated(x: Tensor) -> Tensor:
        a, b = x.chunk(2, -1)
        return torch.cat([a * cosines - b * sines, b * cosines + a * sines], -1)

    def norm() -> Layer:
        return m.layer(nn.RMSNorm(192, 1e-5))

    def block() -> Layer:
        first, second = norm(), norm()
        wq, wk, wv, wo = (m.dense(192, 192, False) for _ in range(4))
        gate, up, down = (
            m.dense(192, 512, False),
            m.dense(192, 512, False),
            m.dense(512, 192, False),
        )

        def forward(x: Tensor) -> Tree:
            h = first(x)
            q, k, v = (w(h).unflatten(-1, (6, 32)).transpose(1, 2) for w in (wq, wk, wv))
            mixed = functional.scaled_dot_product_attention(
                rotated(q), rotated(k), v, is_causal=True
            )
            x = x + wo(mixed.transpose(1, 2).flatten(2))
            h = second(x)
            return x + down(functional.silu(gate(h)) * up(h))

        return forward

    embed, blocks, last = m.embedding(8000, 192), [block(), block()], norm()
    head = m.dense(192, 8000, False)

    def loss(tokens: Tensor, y: Tensor) -> Tensor:
        x = embed(tokens)
        for forward in blocks:
            x = forward(x)
        return functional.cross_entropy(head(last(x)).flatten(0, 1), y.flatten())

    return m.training(loss, m.labels((4, 127), 8000), m.labels((4, 127), 8000))


def decode() -> Steps:
    m = Model()
    token = m.data((1, 768))
    caches = [
        [m.data((256, 12, 64)).transpose(0, 1)[None].contiguous() for _ in "kv"] for _ in range(4)
    ]
    blocks = [
        (
            nn.LayerNorm(768),
            m.dense(768, 2304),
            m.dense(768, 768),
            nn.LayerNorm(768),
            m.network((768, 3072, 768), nn.GELU),
        )
        for _ in range(4)
    ]
    slots = torch.arange(256)[:, None].unbind()

    def forward(x: Tensor, slot: Tensor, caches: Tree) -> Tree:
        for (first, project, out, second, mlp), (keys, values) in zip(blocks, caches, strict=True):
            q, k, v = project(first(x)).view(3, 1, 12, 1, 64).unbind()
            keys.index_copy_(2, slot, k)
            values.index_copy_(2, slot, v)
            x = x + out(functional.scaled_dot_product_attention(q, keys, values).view(1, 768))
            x = x + mlp(second(x))
        return x, caches

    decoded = prepared(forward)
    return Steps(
        torch.inference_mode()(lambda step: decoded(token, slots[step % 256], caches)),
        lambda found: digests([found[0], found[1][-1][-1][0].transpose(0, 1)]),
    )


def nbody() -> Steps:
    m = Model()
    x, mass = m.data((1000, 3)).requires_grad_(), m.data((1000,), 0.5) + 1

    def energy_of(x: Tensor, mass: Tensor) -> Tensor:
        squares = (x[:, None] - x[None]).square().sum(-1)
        return -0.5 * (mass[:, None] * mass * torch.rsqrt(squares + 0.01)).sum()

    compiled = prepared(energy_of)

    def run(_: int) -> Tree:
        energy = compiled(x, mass)
        return energy, torch.autograd.grad(energy, x)[0]

    return Steps(run, digests)


def varying_batch() -> Steps:
    m = Model()
    network = m.network((64, 128, 128, 10), nn.ReLU)
    rows, classes = m.data((8192, 64)), m.labels((8192,), 10)
    sizes, starts = m.labels((2000,), 300).tolist(), m.labels((2000,), 8192 - 300).tolist()
    starts[4] = starts[0]  # So that the check sees the weights change.
    parts = [slice(start, start + size + 1) for start, size in zip(starts, sizes, strict=True)]
    batches = [(rows[part], classes[part]) for part in parts]
    return m.training(lambda x, y: functional.cross_entropy(network(x), y), batches=batches)


MODELS = {
    model.__name__: model
    for model in (
        lstm,
        mobilenet,
        unet,
        wavenet,
        lenet,
        recommender,
        graph_net,
        potential,
        per_sample,
        hessian,
        gaussian_process,
        stencil,
        kalman,
        llama,
        decode,
        nbody,
        varying_batch,
    )
}
