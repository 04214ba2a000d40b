"""What PyTorch's models are written with: its own layers, with the first weights of model.cc."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from inputs import Numbers, Shape, Tensor, digest
from timing import Steps

Layer = Any  # a module, or any other function of tensors
Tree = Any  # nested lists, tuples and dicts of tensors
tensor = torch.from_numpy


class Model:
    compiles = False  # whether `prepared` applies torch.compile

    def __init__(self, dtype: type = np.float32, layout: Any = torch.contiguous_format) -> None:
        self.numbers, self.layout = Numbers(dtype), layout
        self.parameters: list[Tensor] = []

    def data(self, shape: Shape, scale: float = 1.0) -> Tensor:
        return tensor(self.numbers.data(shape, scale))

    def images(self, shape: Shape) -> Tensor:
        return self.data(shape).to(memory_format=self.layout)

    def labels(self, shape: Shape, count: int) -> Tensor:
        return tensor(self.numbers.labels(shape, count))

    def trained(self, values: Tensor) -> Tensor:
        self.parameters.append(tensor(values).requires_grad_())
        return self.parameters[-1]

    def parameter(self, shape: Shape, scale: float = 1.0) -> Tensor:
        return self.trained(self.numbers.parameter(shape, scale))

    def layer(self, layer: Layer, weight: Tensor = None) -> Layer:
        with torch.no_grad():
            if weight is not None:
                layer.weight.copy_(tensor(weight))
            if getattr(layer, "bias", None) is not None:
                layer.bias.zero_()
        self.parameters += layer.parameters()
        return layer

    def embedding(self, count: int, width: int, sparse: bool = False) -> Layer:
        table = tensor(self.numbers.parameter((count, width)))
        return self.layer(nn.Embedding.from_pretrained(table, freeze=False, sparse=sparse))

    def dense(self, rows: int, columns: int, bias: bool = True) -> Layer:
        return self.layer(nn.Linear(rows, columns, bias), self.numbers.weight((rows, columns)).T)

    def network(self, widths: Sequence[int], activation: Layer) -> Layer:
        layers = [part for pair in pairwise(widths) for part in (self.dense(*pair), activation())]
        return nn.Sequential(*layers[:-1])

    def convolution(self, layer: Layer) -> Layer:
        a, b, *kernel = layer.weight.shape
        weight = np.moveaxis(self.numbers.weight((*kernel, b, a)), (-1, -2), (0, 1))
        return self.layer(layer.to(memory_format=self.layout), weight)

    def training(
        self,
        loss_of: Callable[..., Tensor],
        *data: Tree,
        rate: float = 1e-3,
        optimizer: Any = None,
        batches: Sequence[Tree] = (),
    ) -> Steps:
        optimizer = optimizer or torch.optim.Adam(self.parameters, lr=rate, fused=True)
        loss_of, batches = prepared(loss_of), batches or [data]

        def run(step: int) -> Tensor:
            optimizer.zero_grad()
            loss = loss_of(*batches[step % len(batches)])
            loss.backward()
            optimizer.step()
            return loss.detach()

        return Steps(run)


def prepared(function: Layer) -> Layer:
    return torch.compile(function) if Model.compiles else function


def digests(results: Iterable[Tensor]) -> list[float]:
    return [digest(result.detach().numpy()) for result in results]
