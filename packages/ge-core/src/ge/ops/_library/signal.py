"""Complex numbers and the short-time Fourier transform."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ge.graph import Array, DataType, Dim, Dims, DType, to_data_type, to_dtype
from ge.graph.dims import Unknown
from ge.ops import (
    COMPLEX,
    FLOATS,
    NUMBERS,
    Attr,
    Builder,
    Elementwise,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    operator,
)
from ge.ops._library._composing import positions

_LONGEST_PRODUCT = 128


def _short_transform(length: Dim) -> int:
    """`length`, if it is short enough for a matrix product to beat the host's FFT."""
    if not isinstance(length, int) or not 0 < length <= _LONGEST_PRODUCT:
        raise Unknown(f"a Fourier transform of 1 to {_LONGEST_PRODUCT} points")
    return length


def _pairs(op: Builder, x: Term) -> Term:
    """Complex numbers as their real and imaginary parts, along a new last axis."""
    return op.Bitcast(x, type=to_data_type(np.dtype(f"f{x.dtype.itemsize // 2}")))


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

    def expand(self, op: Builder, real: Term, imag: Term) -> Term:
        part = np.dtype(f"f{self.out.dtype.itemsize // 2}")
        parts = [x.astype(part).broadcast_to(*self.out.shape) for x in (real, imag)]
        return op.Bitcast(op.Pack(parts, axis=-1, N=2), type=to_data_type(self.out.dtype))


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

    def expand(self, op: Builder, source: Term) -> Term:
        return _pairs(op, source)[..., 0] if source.dtype.kind == "c" else source


@operator
class Imag(_Parts):
    """The imaginary part."""

    source = Input(NUMBERS, name="input")
    Tout = Attr(DataType, default=DataType.DT_FLOAT)
    output = Output()

    def expand(self, op: Builder, source: Term) -> Term:
        return _pairs(op, source)[..., 1] if source.dtype.kind == "c" else op.ZerosLike(source)


@operator
class ComplexAbs(_Parts):
    """The magnitude."""

    source = Input(NUMBERS, name="x")
    Tout = Attr(DataType, default=DataType.DT_FLOAT)
    y = Output()

    def expand(self, op: Builder, source: Term) -> Term:
        if source.dtype.kind != "c":
            return abs(source)
        parts = abs(_pairs(op, source))
        large, small = (
            op.Maximum(parts[..., 0], parts[..., 1]),
            op.Minimum(parts[..., 0], parts[..., 1]),
        )
        ratio = op.SelectV2(
            large == small, 1, small / large
        )  # the squares themselves might overflow
        is_infinite = op.IsInf(parts[..., 0]) | op.IsInf(parts[..., 1])
        return op.SelectV2(is_infinite, np.inf, large * op.Sqrt(1 + op.Square(ratio)))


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

    def expand(self, op: Builder, x: Term, window: Term | None) -> Term:
        size = _short_transform(self.n_fft)
        if "c" in (x.dtype.kind, (x if window is None else window).dtype.kind):
            raise Unknown("a real signal")
        window = op.constant(np.ones(self.win_length or size)) if window is None else window
        spare = size - window.shape[0]
        window = op.Pad(window.astype(x.dtype), [spare // 2, spare - spare // 2])
        basis = np.fft.fft(np.eye(size), norm="ortho" if self.normalized else None)[
            :, : self._frequencies
        ]
        matrix = window[:, None] * np.stack([basis.real, basis.imag], -1).reshape(size, -1).astype(
            x.dtype
        )
        starts = positions(op, (x.shape[-1] - size) // self._hop + 1) * self._hop
        y = op.GatherV2(x, starts[:, None] + positions(op, size), -1) @ matrix
        y = y.reshape(*y.shape[:-1], self._frequencies, 2).moveaxis(-2, -3)
        return op.Bitcast(y, type=to_data_type(self.y.dtype)) if self.return_complex else y
