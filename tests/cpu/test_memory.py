"""Kernels stay inside their buffers, and GE_CHECK_MEMORY tells when one does not."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import ge.compiler
from ge.error import GeError
from ge.es import all as es
from ge.graph import to_data_type
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import Map
from ge_engine_cpu._tensors.buffers import Boundary, Temporary, Weight
from tests.cpu.emulation import MemoryFault
from tests.cpu.harness import build, check, const, sample

DTYPES = [*map(np.dtype, ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])]
DTYPES.append(np.dtype(ml_dtypes.bfloat16))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_tail_of_a_row_stays_inside_it(target, dtype):
    """Each row is narrowed from a wider type, and its neighbour in memory is already written."""
    lanes = {"avx512": 16, "avx2": 8}.get(target, 4)
    source = "float32" if dtype.kind in "fV" else "int32" if dtype.itemsize < 4 else "int64"
    rows = [np.abs(sample((2, lanes + tail), source)) for tail in range(1, lanes + 1)]

    def joined(first, *rows):
        narrowed = (es.Cast(row * row, dst_type=to_data_type(dtype)) for row in rows)
        return [es.ConcatD([first, row], concat_dim=1) for row in narrowed]

    check(joined, np.ones((2, 3), dtype), *rows, tolerance=0)


@pytest.mark.parametrize("dtype", DTYPES[1:], ids=str)
def test_tails_that_are_known_only_at_run_time(target, dtype):
    def product(x, w):
        return x * w

    arrays = [sample((3, 17), dtype), sample((3, 1), dtype)]
    model = check(product, *arrays, dynamic=[(1,)], tolerance=0)
    for length in range(17) if target in ("avx2", "sse2") else (0, 1, 15):
        x = sample((3, length), dtype)
        np.testing.assert_array_equal(model.run([x, arrays[1]])[0], x * arrays[1])


def layer(x):
    return es.SoftmaxV2(es.Relu(x) * const(x, sample((5, 20))))


def shift_loads(monkeypatch, kind, by):
    """Make kernels read one kind of buffer `by` elements off."""
    start = Kernel.start

    def shifted(k, view):
        wrong = isinstance(view.buffer, kind) and getattr(view.buffer, "number", 0) == 0
        return start(k, replace(view, offset=view.offset + by * wrong) if view.shape else view)

    monkeypatch.setattr(Kernel, "start", shifted)


@pytest.mark.parametrize(("by", "byte"), [(1, 400), (-1, -4)])
@pytest.mark.parametrize(
    ("kind", "named"),
    [(Boundary, "the input"), (Weight, "the weight"), (Temporary, "a buffer in the arena")],
)
def test_an_access_just_outside_a_buffer_names_the_kernel(monkeypatch, kind, named, by, byte):
    shift_loads(monkeypatch, kind, by)
    x = sample((5, 20))
    model = ge.compiler.compile(build(layer, [x]))
    with pytest.raises(GeError, match=f"Map kernel of 'Relu.*byte {byte} of {named}.*400 bytes"):
        model.run([x])


def test_a_kernel_that_forgets_its_mask_is_caught_on_every_target(target, monkeypatch):
    store = Site.store
    monkeypatch.setattr(Site, "store", lambda site, *rest: store(replace(site, mask=None), *rest))
    x = sample((17,), "int8")
    model = ge.compiler.compile(build(es.Neg, [x]))
    with pytest.raises((GeError, MemoryFault)) as caught:
        model.run([x])
    assert caught.type is MemoryFault or caught.match("byte 17 of the output")


def test_an_overrun_of_scratch_memory_is_caught(monkeypatch):
    scratch = Kernel.scratch
    monkeypatch.setattr(Kernel, "scratch", lambda k, dtype, count: scratch(k, dtype, count - 1))
    x = sample((5, 32))
    with pytest.raises(GeError, match=r"Softmax kernel.*byte 124 of a buffer in the arena"):
        ge.compiler.compile(build(es.SoftmaxV2, [x])).run([x])


def test_a_wild_address_is_an_error_and_other_models_still_run(monkeypatch):
    x = sample((5, 20))
    sound = ge.compiler.compile(build(layer, [x]))
    expected = sound.run([x])
    shift_loads(monkeypatch, Weight, 2**40)
    with pytest.raises(GeError, match="far from all its buffers"):
        ge.compiler.compile(build(layer, [x])).run([x])
    np.testing.assert_array_equal(sound.run([x]), expected)


def test_memory_that_nothing_wrote_reads_as_nan(monkeypatch):
    monkeypatch.setattr(Map, "emit", lambda step, k: None)
    x = sample((5, 20))
    for function in (layer, es.Neg):  # from the arena, and in the caller's array
        assert np.isnan(ge.compiler.compile(build(function, [x])).run([x])[0]).all()


def test_a_misspelt_setting_is_refused(monkeypatch):
    monkeypatch.setenv("GE_CHECK_MEMORY", "yes please")
    with pytest.raises(GeError, match="use 1 or 0"):
        ge.compiler.compile(build(es.Neg, [sample((2,))]))
