"""The numbers that the peers' models start from. They are those of model.cc."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensor = Any  # an array of NumPy, PyTorch or JAX
Shape = tuple[int, ...]


def noise(shape: Shape, salt: int) -> NDArray[np.float64]:
    """Float64 values in [-1, 1), a function of the row-major index and `salt` alone."""
    h: NDArray[np.integer] = np.arange(math.prod(shape), dtype=np.uint32)
    h += np.uint32(salt * 0x9E3779B9 % 2**32)
    h = (h ^ (h >> 16)) * np.uint32(0x85EBCA6B)
    h = (h ^ (h >> 13)) * np.uint32(0xC2B2AE35)
    h ^= h >> 16
    return (h / 2.0**31 - 1).reshape(shape)


def digest(tensor: Tensor) -> float:
    """A sum with fixed weights of both signs, which a wrong sign or order changes."""
    array = np.asarray(tensor, np.float64)
    return float((array * noise(array.shape, 7777)).sum())


class Numbers:
    """Makes arrays. Parameters and data each take their salts in the order of the calls."""

    def __init__(self, dtype: type = np.float32) -> None:
        self.dtype, self.parameter_salt, self.data_salt = dtype, 0, 999

    def parameter(self, shape: Shape, scale: float = 1.0) -> Tensor:
        self.parameter_salt += 1
        return (noise(shape, self.parameter_salt) * scale).astype(self.dtype)

    def weight(self, shape: Shape) -> Tensor:
        """For [..., in, out]."""
        return self.parameter(shape, math.prod(shape[:-1]) ** -0.5)

    def data(self, shape: Shape, scale: float = 1.0) -> Tensor:
        self.data_salt += 1
        return (noise(shape, self.data_salt) * scale).astype(self.dtype)

    def labels(self, shape: Shape, count: int) -> Tensor:
        self.data_salt += 1
        return ((noise(shape, self.data_salt) + 1) / 2 * count).astype(np.int64)

    def molecules(self) -> tuple[Tensor, ...]:
        """The data of `potential`: 16 molecules of 32 atoms, each with 16 neighbours."""
        positions, species = self.data((512, 3), 2), self.labels((512,), 8)
        i = np.arange(512 * 16) // 16
        j = i // 32 * 32 + (i + 1 + self.labels(i.shape, 31)) % 32
        forces, energies = self.data((512, 3), 0.01), self.data((16, 1))
        return positions, species, i, j, np.arange(512) // 32, forces, energies

    def ratings(self) -> list[tuple[Tensor, ...]]:
        """The batches of `recommender`."""
        batches: list[tuple[Tensor, ...]] = [
            (self.labels((512,), 1_000_000), self.labels((512,), 100_000), self.data((512,)))
            for _ in range(128)
        ]
        batches[4] = batches[0]  # So that the check sees the tables change.
        return batches
