"""ONNX's signal operators."""

import numpy as np

from ge.graph import Array, Dim, Dims, dims
from ge.graph.dims import Unknown
from ge.ops import (
    FLOATS,
    INTEGERS,
    Attr,
    Builder,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    axis_of,
    operator,
)
from ge.ops._library._composing import positions


@operator
class OnnxDFT(Operator):
    """The Fourier transform along `axis`. The last axis holds a real part and perhaps an imaginary.

    `onesided` gives half the spectrum of a real signal or, with `inverse`, that signal from it.
    """

    widens = True
    why_not_native = "There is no FFT kernel, and a matrix product is slower than the host's FFT."

    x = Input(FLOATS)
    dft_length = OptionalInput(INTEGERS)
    axis = Input(INTEGERS)
    inverse = Attr(bool, default=False)
    onesided = Attr(bool, default=False)
    y = Output(like=x)

    def infer(self) -> Dims:
        *sizes, _ = self.x.shape
        parts = 1 if self.inverse and self.onesided else 2
        try:
            axis = self._axis(self.integer("axis"), self.x.rank)
        except Unknown:
            return (*(dims.fresh() for _ in sizes), parts)
        length = (self.sizes_or_fresh("dft_length") or [self._default_length(sizes[axis])])[0]
        sizes[axis] = length // 2 + 1 if self.onesided and not self.inverse else length
        return (*sizes, parts)

    def reference(self, x: Array, dft_length: Array | None, axis: Array) -> Array:
        if x.shape[-1] not in (1, 2):
            raise ValueError("the last axis must have length 1 or 2")
        along = self._axis(axis, x.ndim)
        length = self._default_length(x.shape[along]) if dft_length is None else dft_length.item()
        assert isinstance(length, int)
        signal = x[..., 0] if x.shape[-1] == 1 else x[..., 0] + 1j * x[..., 1]
        if self.inverse and self.onesided:
            return np.fft.irfft(signal, length, along)[..., None]
        y = (np.fft.ifft if self.inverse else np.fft.fft)(signal, length, along)
        if self.onesided:
            y = y.take(range(length // 2 + 1), along)
        return np.stack([y.real, y.imag], -1)

    def _default_length(self, size: Dim) -> Dim:
        return 2 * (size - 1) if self.inverse and self.onesided else size

    @staticmethod
    def _axis(axis: int | Array, rank: int) -> int:
        if (found := axis_of(axis, rank)) == rank - 1:
            raise ValueError("the last axis holds the parts of numbers, not a signal")
        return found


@operator
class OnnxMelWeightMatrix(Operator):
    """Triangular filters, one to a column, that take a one-sided spectrum to the mel scale."""

    num_mel_bins = Input(INTEGERS)
    dft_length = Input(INTEGERS)
    sample_rate = Input(INTEGERS)
    lower_edge_hertz = Input(FLOATS)
    upper_edge_hertz = Input(FLOATS)
    y = Output(dtype=np.float32)

    def infer(self) -> Dims:
        return self.sizes_or_fresh("dft_length")[0] // 2 + 1, self.sizes_or_fresh("num_mel_bins")[0]

    def expand(
        self, op: Builder, sample_rate: Term, lower_edge_hertz: Term, upper_edge_hertz: Term
    ) -> Term:
        (bins,), (length,) = self.sizes("num_mel_bins"), self.sizes("dft_length")
        rate, *hertz = (
            x.reshape().astype(np.float64)
            for x in (sample_rate, lower_edge_hertz, upper_edge_hertz)
        )
        low, high = (2595 * op.Log(1 + edge / 700, base=10.0) for edge in hertz)
        mels = low + positions(op, bins + 2).astype(np.float64) * ((high - low) / (bins + 2))
        edges = (10 ** (mels / 2595) - 1) * ((length + 1) * 700) // rate
        left, centre, right = edges[:-2], edges[1:-1], edges[2:]
        rows = positions(op, length // 2 + 1).astype(np.float64)[:, None]
        sides = op.SelectV2(
            rows < centre, (rows - left) / (centre - left), (right - rows) / (right - centre)
        )
        return op.SelectV2(rows == centre, 1, op.SelectV2((left < rows) & (rows < right), sides, 0))
