"""The fixed arrays of the workloads in science.cc."""

import numpy as np

from inputs import Tensor

SIDE, TIME_STEP = 64, 0.02  # of the spectral solver
NODES = 200 * 200  # of the sparse Laplacian


def wave_numbers() -> tuple[Tensor, Tensor]:
    kx, ky = np.fft.fftfreq(SIDE, 1 / SIDE), np.fft.rfftfreq(SIDE, 1 / SIDE)
    return kx[:, None].astype(np.float32), ky.astype(np.float32)


def five_point_stencil() -> tuple[Tensor, Tensor, Tensor]:
    """The rows, columns and values of its entries, row by row."""
    side = int(NODES**0.5)
    rows = np.arange(NODES).repeat(5)
    columns = rows + np.tile([-side, -1, 0, 1, side], NODES)
    is_in_line = (columns // side == rows // side) | (columns % side == rows % side)
    kept = (columns >= 0) & (columns < NODES) & is_in_line
    values = np.where(rows == columns, -4, 1).astype(np.float32)
    return rows[kept].astype(np.int32), columns[kept].astype(np.int32), values[kept]
