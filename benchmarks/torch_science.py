"""The workloads of science.cc in PyTorch."""

import numpy as np
import torch
from torch.distributions import Gamma, Normal
from torch.nn.functional import mse_loss

from inputs import Tensor
from science_inputs import NODES, SIDE, TIME_STEP, five_point_stencil, wave_numbers
from timing import Steps
from torch_steps import Model, Tree, tensor


def stft_loss() -> Steps:
    m, shape, window = Model(), (8, 32768), torch.hann_window(2048)
    waves = m.parameter(shape)

    def magnitudes(x: Tensor) -> Tensor:
        return torch.stft(x, 2048, 512, window=window, return_complex=True).abs()

    def loss(targets: Tensor) -> Tensor:
        made, wanted = magnitudes(waves), magnitudes(targets)
        return mse_loss(made, wanted) + mse_loss((made + 0.1).log(), (wanted + 0.1).log())

    return m.training(loss, m.data(shape))


def spectral_solver() -> Steps:
    m, grid = Model(), (SIDE, SIDE)
    start = m.parameter(grid, 4)
    kx, ky = map(tensor, wave_numbers())
    squares = kx * kx + ky * ky
    inverse = 1 / squares.clamp(min=1)
    decay = (-1e-3 * TIME_STEP * squares).exp() * (squares < 400)
    # One call for the four fields is faster than four calls.
    factors = 1j * torch.stack(torch.broadcast_tensors(ky * inverse, kx, kx * inverse, ky))

    def loss(pattern: Tensor, strengths: Tensor, target: Tensor) -> Tensor:
        w, force = torch.fft.rfft2(start) * decay, torch.fft.rfft2(pattern)
        for now in strengths.unbind():
            a, b, c, d = torch.fft.irfft2(factors * w).unbind()
            w = decay * (w + TIME_STEP * (now * force - torch.fft.rfft2(a * b - c * d)))
        return mse_loss(torch.fft.irfft2(w), target)

    return m.training(loss, m.data(grid), m.data((100,)), m.data(grid), rate=1e-2)


def sparse_laplacian() -> Steps:
    m = Model()
    rows, columns, stencil = map(tensor, five_point_stencil())
    starts = torch.searchsorted(rows, torch.arange(NODES + 1), out_int32=True)
    mirrored = tensor(np.lexsort((rows, columns)))
    log_factors, start = m.parameter(stencil.shape, 0.1), m.parameter((NODES,))

    class Product(torch.autograd.Function):  # type: ignore[misc]
        """PyTorch's own gradient converts the matrix in every step, and is far slower."""

        @staticmethod
        def forward(ctx: Tree, _: Tensor, x: Tensor, matrix: Tensor, transpose: Tensor) -> Tensor:
            ctx.save_for_backward(x, transpose)
            return matrix @ x

        @staticmethod
        def backward(ctx: Tree, *gradients: Tensor) -> Tree:
            (x, transpose), (dy,) = ctx.saved_tensors, gradients
            by_values = dy.index_select(0, rows) * x.index_select(0, columns)
            return by_values, transpose @ dy, None, None

    def loss(time_steps: Tensor, target: Tensor) -> Tensor:
        values, u = stencil * log_factors.exp(), start
        matrices = [
            torch.sparse_csr_tensor(starts, columns, each, (NODES, NODES), check_invariants=False)
            for each in (values.detach(), values.detach().index_select(0, mirrored))
        ]
        for dt in time_steps.unbind():
            u = torch.addcmul(u, dt, Product.apply(values, u, *matrices))
        return mse_loss(u, target)

    return m.training(loss, 0.1 + m.data((20,), 0.05), m.data((NODES,), 0.1))


def hierarchical_gamma() -> Steps:
    m, groups, count = Model(), 1000, 100_000
    intercepts, log_shapes = m.parameter((groups,)), m.parameter((groups,), 2)
    slope, centre, log_spread = (m.trained(np.zeros((), np.float32)) for _ in range(3))
    torch.distributions.Distribution.set_default_validate_args(False)

    def loss(group: Tensor, x: Tensor, y: Tensor) -> Tensor:
        shape = log_shapes.exp().index_select(0, group)
        rate = shape * (-(intercepts.index_select(0, group) + slope * x)).exp()
        log_joint = (
            Gamma(shape, rate).log_prob(y).sum()
            + Normal(centre, log_spread.exp()).log_prob(intercepts).sum()
            + Normal(0.0, 1.0).log_prob(log_shapes).sum()
        )
        return -log_joint / count

    data = m.labels((count,), groups), m.data((count,)), m.data((count,)) + 1.1
    return m.training(loss, *data, rate=1e-2)


SCIENCE = {
    model.__name__: model
    for model in (stft_loss, spectral_solver, sparse_laplacian, hierarchical_gamma)
}
