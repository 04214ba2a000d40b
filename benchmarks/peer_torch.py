"""PyTorch on the workloads: `python peer_torch.py eager|compile WORKLOAD...`."""

import sys
from collections.abc import Callable

import torch
import torch._dynamo  # The optimizer would load it later, and it would count as working memory.
import torch.nn.functional as nn

from inputs import Tensor
from shared_models import SHARED_MODELS, Workload
from timing import Steps, report
from torch_models import MODELS
from torch_science import SCIENCE
from torch_steps import Model, digests, prepared


class TorchOps:
    relu, gelu, cross_entropy = nn.relu, nn.gelu, nn.cross_entropy
    tanh, sigmoid, exp, sin = torch.tanh, torch.sigmoid, torch.exp, torch.sin
    linear = staticmethod(lambda x, w, b: nn.linear(x, w.T, b))
    embed = staticmethod(lambda table, ids: nn.embedding(ids, table))
    images = staticmethod(lambda x: x.permute(0, 3, 1, 2))  # channels-last memory
    conv = staticmethod(lambda x, w, stride: nn.conv2d(x, w, None, stride, w.shape[-1] // 2))
    batch_norm = staticmethod(lambda x, g, b: nn.batch_norm(x, None, None, g, b, training=True))
    layer_norm = staticmethod(lambda x, g, b: nn.layer_norm(x, g.shape, g, b))
    spatial_mean = staticmethod(lambda x: x.mean((2, 3)))
    logsumexp = staticmethod(lambda x: torch.logsumexp(x, 1))

    @staticmethod
    def causal_attention(qkv: Tensor) -> Tensor:
        q, k, v = qkv.permute(2, 0, 3, 1, 4).unbind()
        return nn.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)

    @staticmethod
    def fold(body: Callable[[Tensor, Tensor], Tensor], state: Tensor, xs: Tensor) -> Tensor:
        for x in xs.unbind():
            state = body(state, x)
        return state

    @staticmethod
    def laplacian(f: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        slope = torch.func.grad(lambda x: f(x).sum())
        return sum(torch.func.grad(lambda x, i=i: slope(x)[:, i].sum())(x)[:, i] for i in (0, 1))


def parameter(array: Tensor) -> Tensor:
    value = torch.from_numpy(array)
    if value.ndim == 4:
        value = value.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    return value.requires_grad_()


def steps_of(work: Workload) -> Steps:
    params = {key: parameter(value) for key, value in work.params.items()}
    data = {key: torch.from_numpy(value) for key, value in work.data.items()}
    if work.trains:
        model = Model()
        model.parameters = list(params.values())
        return model.training(work.model, TorchOps, params, data)
    forward = prepared(work.model)
    return Steps(lambda _: forward(TorchOps, params, data), lambda result: digests([result]))


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # late steps on one batch would otherwise time denormals
    Model.compiles = sys.argv[1] == "compile"
    for name in sys.argv[2:]:
        shared = SHARED_MODELS[name]() if name in SHARED_MODELS else None
        steps = steps_of(shared) if shared else (MODELS | SCIENCE)[name]()
        with torch.inference_mode(shared is not None and not shared.trains):
            report(name, f"torch-{sys.argv[1]}", steps)
