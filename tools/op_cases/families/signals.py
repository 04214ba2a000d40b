"""Fourier transforms, spectrograms and windows."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import fft, signal

from op_cases.dtypes import COMPLEX, FC, A, Array, Class, F, T
from op_cases.inputs import data, indices, rand
from op_cases.table import Case, Entry, Typed, case, op

Axes = tuple[int, ...]
warnings.filterwarnings("ignore", "The length of signal is shorter")  # As a case means it to be.
CONFIG = '{c.integer("n"), c.integer("hop"), c.flag("center")}'


def in_precision(values: Array, dtype: str) -> Typed:
    is_wide = dtype in ("float64", "complex128")
    names = ("complex64", "complex128") if np.iscomplexobj(values) else ("float32", "float64")
    return Typed(values, names[is_wide])


def transform(
    name: str, dtypes: Class, reference: Callable[..., Array], call: str, *cases: Case
) -> Entry:
    """Its results are float32 or complex64, unless the data is wider."""
    return op(
        f"signal.{name}",
        dtypes,
        lambda *inputs, dtype, **given: in_precision(reference(*inputs, **given), dtype),
        *(replace(each, arguments=each.arguments | {"dtype": T}).cancels() for each in cases),
        call=f"sd.signal().{name.partition('/')[0]}({call})",
    )


def over_axes(name: str, dtypes: Class, reference: Callable[..., Array]) -> Entry:
    return transform(
        name,
        dtypes,
        lambda x, axes: reference(x, axes=axes or (-1,)),
        'x, c.ints("axes")',
        *(case(rand(n), axes=()) for n in (1, 2, 5, 8, 17)),
        case(rand(2, 6), axes=()),
        case(rand(4, 3), axes=(0,)),
        case(rand(2, 3, 2), axes=(-1, 1)),
        case(rand(0, 4), axes=()),
        case(rand(2, 0), axes=()).fails("ShapeError", "nothing to transform"),
        case(rand(2), axes=(1,)).fails("ShapeError", "axis 1"),
        case(rand(2, 2), axes=(1, -1)).fails("ShapeError", "twice"),
    )


def stft(x: Array, window: Array, n: int, hop: int, center: bool) -> Array:
    rows, taper = torch.from_numpy(x).reshape(-1, x.shape[-1]), torch.from_numpy(window)
    spectra = torch.stft(rows, n, hop or None, len(window), taper, center, return_complex=True)
    return np.asarray(spectra.reshape(*x.shape[:-1], *spectra.shape[1:]))


def istft(z: Array, window: Array, length: Any = None, *, n: int, hop: int, center: bool) -> Array:
    spectra, taper = torch.from_numpy(z.astype(complex)), torch.from_numpy(window)
    length = None if length is None else int(length)
    return np.asarray(torch.istft(spectra, n, hop, len(window), taper, center, length=length))


def mel(x: Array, window: Array, power: float, slaney: bool, rate: int, **config: Any) -> Array:
    """Two bands from 100 Hz on, with the constants of the HTK book and of Slaney's toolbox."""
    step = np.log(6.4) / 27
    if slaney:
        mels = np.linspace(100 * 3 / 200, 15 + np.log(rate / 2 / 1000) / step, 4)
        corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    else:
        mels = np.linspace(2595 * np.log10(1 + 100 / 700), 2595 * np.log10(1 + rate / 2 / 700), 4)
        corners = 700 * (10 ** (mels / 2595) - 1)
    frequencies = fft.rfftfreq(config["n"], 1 / rate)
    filters = np.stack([np.interp(frequencies, corners[i : i + 3], [0, 1, 0]) for i in (0, 1)])
    areas = (corners[2:] - corners[:2])[:, None] / 2 if slaney else 1
    return np.asarray(filters / areas @ np.abs(stft(x, window, **config)) ** power)


def window(name: str) -> Entry:
    return op(
        f"signal.{name}Window",
        F,
        lambda length, periodic, dtype: (
            signal.get_window(name, int(length), periodic) if length else np.zeros(0)
        ),
        *(
            case(indices(length), periodic=periodic, dtype=T).cancels()
            for length, periodic in ((6, True), (5, False), (1, True), (1, False), (0, True))
        ),
        case(indices(-1), periodic=True, dtype=T).fails("ValueError", "negative"),
        call=f'sd.signal().{name}Window(x, c.dtype("dtype"), c.flag("periodic"))',
    )


def spectra_cases(*more: Any) -> list[Case]:
    return [
        case(rand(*shape), rand(size, low=0.5, dtype=real), *more, **config).only(dtype)
        for dtype, real in (("complex64", "float32"), ("complex128", "float64"))
        for shape, size, config in (
            ((3, 3), 4, {"n": 4, "hop": 2, "center": True}),
            ((2, 2, 2), 3, {"n": 3, "hop": 1, "center": False}),
        )
    ]


ONES = data([1, 1], "float64")
ENTRIES = [
    over_axes("fft", FC, fft.fftn),
    over_axes("ifft", FC, fft.ifftn),
    over_axes("rfft", F, fft.rfftn),
    transform(
        "irfft",
        FC,
        fft.irfft,
        "x",
        case(rand(2, 3)),
        case(rand(2)),
        case(rand(1)).fails("ShapeError", "above 0"),
    ),
    transform(
        "irfft/length",
        FC,
        lambda x, n, axes: fft.irfftn(x, [*(x.shape[axis] for axis in axes[:-1]), int(n)], axes),
        'x, y, c.ints("axes")',
        *(case(rand(3), indices(n), axes=(0,)) for n in (1, 2, 4, 5, 8)),
        case(rand(3, 2), indices(4), axes=(1, 0)),
        case(rand(2), indices(-4), axes=(0,)).fails("ShapeError", "above 0"),
    ),
    transform(
        "stft",
        F,
        stft,
        f"x, y, {CONFIG}",
        case(rand(7), rand(4), n=4, hop=2, center=True),
        case(rand(2, 1, 6), rand(2), n=5, hop=0, center=False),
        case(rand(3), rand(4), n=4, hop=1, center=False).fails("ShapeError", "shorter"),
        case(rand(2), rand(4), n=4, hop=1, center=True).fails("ValueError", "mirrored"),
        case(rand(6), rand(5), n=4, hop=1, center=False).fails("ShapeError", "'y'", "longer"),
        case(rand(6), rand(4), n=0, hop=1, center=False).fails("ValueError", "fftLength"),
        case(rand(6), rand(4), n=4, hop=-1, center=False).fails("ValueError", "hop"),
    ),
    replace(
        transform(
            "istft",
            COMPLEX,
            istft,
            f"x, y, {CONFIG}",
            *spectra_cases(),
            case(rand(2, 2), ONES, n=2, hop=3, center=False)
            .only("complex128")
            .fails("ValueError", "no weight"),
            case(rand(3, 2), ONES, n=2, hop=1, center=False)
            .only("complex128")
            .fails("ShapeError", "spectrum"),
        ),
        rejects=A - FC,
    ),
    replace(
        transform(
            "istft/length",
            COMPLEX,
            istft,
            f"x, y, {CONFIG}, z",
            *spectra_cases(indices(3)),
            *spectra_cases(indices(8)),
        ),
        rejects=A - FC,
    ),
    transform(
        "melSpectrogram",
        F,
        mel,
        f'x, y, {CONFIG}, {{c.real("rate"), 2, 100, 0, c.real("power"), c.flag("slaney")}}',
        case(rand(2, 9), rand(8), n=8, hop=4, center=False, power=2, slaney=False, rate=8000),
        case(rand(9), rand(8), n=8, hop=5, center=True, power=1, slaney=True, rate=4000),
        case(rand(9), rand(8), n=8, hop=4, center=True, power=2, slaney=True, rate=100).fails(
            "ValueError", "frequencies"
        ),
    ),
    *map(window, ("hann", "hamming", "blackman")),
]
