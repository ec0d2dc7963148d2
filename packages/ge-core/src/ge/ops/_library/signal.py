"""Complex numbers and the short-time Fourier transform."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ge.graph import Array, DataType, Dims, DType, to_dtype
from ge.ops import (
    COMPLEX,
    FLOATS,
    NUMBERS,
    Attr,
    Elementwise,
    Input,
    Operator,
    OptionalInput,
    Output,
    operator,
)


def _matching(dtype: DType, stated: int, narrow: DataType, wide: DataType) -> list[DType]:
    """The type `stated`, unless that is only the default and the input has double precision."""
    double = dtype in (np.float64, np.complex128)
    return [to_dtype(wide if double and stated == narrow else stated)]


@operator
class Complex(Elementwise):
    """`real + imag * 1j`."""

    real = Input(FLOATS)
    imag = Input(like=real)
    Tout = Attr(int, default=16)
    out = Output()

    def infer_dtypes(self) -> list[DType]:
        return _matching(self.real.dtype, self.Tout, DataType.DT_COMPLEX64, DataType.DT_COMPLEX128)

    def reference(self, real: Array, imag: Array) -> Array:
        out = np.empty(np.broadcast_shapes(real.shape, imag.shape), self.out.dtype)
        out.real, out.imag = real, imag
        return out


class _Parts(Elementwise):
    source: Input
    Tout: Attr[Any]

    def infer_dtypes(self) -> list[DType]:
        return _matching(self.source.dtype, self.Tout, DataType.DT_FLOAT, DataType.DT_DOUBLE)


@operator
class Real(_Parts):
    """The real part."""

    source = Input(NUMBERS, name="input")
    Tout = Attr(int, default=0)
    output = Output()

    def reference(self, source: Array) -> Array:
        return source.real


@operator
class Imag(_Parts):
    """The imaginary part."""

    source = Input(NUMBERS, name="input")
    Tout = Attr(DataType, default=DataType.DT_FLOAT)
    output = Output()

    def reference(self, source: Array) -> Array:
        return source.imag


@operator
class ComplexAbs(_Parts):
    """The magnitude."""

    source = Input(NUMBERS, name="x")
    Tout = Attr(DataType, default=DataType.DT_FLOAT)
    y = Output()

    def reference(self, source: Array) -> Array:
        return np.abs(source)


@operator
class STFT(Operator):
    """PyTorch's `stft` without centring: [..., frequency, frame], complex or as pairs."""

    widens = True

    x = Input(FLOATS | COMPLEX)
    window = OptionalInput(FLOATS | COMPLEX)
    hop_length = Attr(int, default=0)
    win_length = Attr(int, default=0)
    normalized = Attr(bool, default=False)
    onesided = Attr(bool, default=True)
    return_complex = Attr(bool, default=True)
    n_fft = Attr(int)
    y = Output()

    @property
    def _hop(self) -> int:
        return self.hop_length or self.n_fft // 4

    @property
    def _frequencies(self) -> int:
        return self.n_fft // 2 + 1 if self.onesided else self.n_fft

    def infer_dtypes(self) -> list[DType]:
        size = 8 if self.x.dtype in (np.float64, np.complex128) else 4
        return [np.dtype(f"c{2 * size}" if self.return_complex else f"f{size}")]

    def infer(self) -> Dims:
        *batch, length = self.x.shape
        self.at_most(1, self._hop, "hop_length must be positive")
        self.at_most(self.n_fft, length, "the signal is shorter than n_fft")
        frames = (length - self.n_fft) // self._hop + 1
        return (*batch, self._frequencies, frames, *[2] * (not self.return_complex))

    def reference(self, x: Array, window: Array | None) -> Array:
        window = np.ones(self.win_length or self.n_fft) if window is None else window
        spare = self.n_fft - len(window)
        frames = sliding_window_view(x, self.n_fft, -1)[..., :: self._hop, :]
        frames = frames * np.pad(window, (spare // 2, spare - spare // 2))
        spectra = np.fft.fft(frames, norm="ortho" if self.normalized else None)
        y = spectra[..., : self._frequencies].swapaxes(-1, -2)
        return y if self.return_complex else np.stack([y.real, y.imag], -1)
