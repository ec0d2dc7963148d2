import runpy
from pathlib import Path

import numpy as np
import pytest

from ge.compiler import compile
from ge.es import custom
from ge.es.all import Identity, TensorMove
from ge.offline_compile import build_initialize

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _with_the_operator(monkeypatch):
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(HERE / "operator"))
    build_initialize()


def test_the_onnx_model(sample):
    runpy.run_path(str(HERE / "data" / "gen_onnx.py"))
    x, y = (array.astype(np.float16) for array in sample.arrays(4, 4))

    model = compile("model.onnx")

    assert model.summary()["op_counts"] == {"AddCustom": 3}
    sample.assert_close(np.stack(model.run([x, y])), np.stack([x + y, x + 1 + y]))


@pytest.mark.parametrize("copy", [Identity, lambda zero: TensorMove(Identity(zero))])
@pytest.mark.parametrize(("shape", "count"), [([], 1), ([2, 1], 2)])
def test_a_zero_goes_unless_it_enlarges_the_sum(sample, copy, shape, count):
    zero = np.zeros(shape, np.float32)

    def chain(x, y):
        constant = x.get_owner_builder().create_const_float([0] * zero.size, shape)
        return custom.AddCustom(custom.AddCustom(x, copy(constant)), y)

    x, y = sample.arrays(4, 4)
    counts, result = sample.run(chain, [x, y])

    assert counts["AddCustom"] == count
    sample.assert_close(result, x + zero + y)
