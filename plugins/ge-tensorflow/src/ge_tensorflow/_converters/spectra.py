"""Complex numbers, and Fourier transforms along the last axis."""

import numpy as np

from ge.graph import to_data_type
from ge.ops import Term
from ge_tensorflow._converters._common import direct
from ge_tensorflow.conversion import Conversion, converter

direct("Complex ComplexAbs Real Imag", "Tout")


def _parts(c: Conversion, z: Term) -> tuple[Term, Term]:
    real_type = to_data_type(np.finfo(z.dtype).dtype)
    return c.Real(z, Tout=real_type), c.Imag(z, Tout=real_type)


def _complex(c: Conversion, real: Term, imaginary: Term) -> Term:
    return c.Complex(real, imaginary, Tout=to_data_type(np.result_type(real.dtype, np.complex64)))


def conjugate_of(c: Conversion, z: Term) -> Term:
    real, imaginary = _parts(c, z)
    return _complex(c, real, -imaginary)


@converter("Conj")
def conjugate(c: Conversion) -> Term:
    return conjugate_of(c, c.x)


@converter("Angle")
def angle(c: Conversion) -> Term:
    real, imaginary = _parts(c, c.x)
    return c.main("Atan2", imaginary, real)


@converter("FFT", "IFFT", "RFFT", "IRFFT")
def fourier_transform(c: Conversion) -> Term:
    """GE's operator has the real and the imaginary part along one more axis."""
    parts = [c.x] if c.type == "RFFT" else list(_parts(c, c.x))
    is_real, stacked = "R" in c.type, c.Pack(parts, axis=-1, N=len(parts))
    length = c.input(1).reshape() if is_real else None
    y = c.main("OnnxDFT", stacked, length, -2, inverse=c.type[0] == "I", onesided=is_real)
    return y[..., 0] if c.type == "IRFFT" else _complex(c, y[..., 0], y[..., 1])
