"""Sizes that one process numbered keep their meaning in another, whose numbers start again at 0.

Release 0.1.0 wrote the files. Each model has `x[?, ?]`, and gives `2 * nonzero(x)` twice: directly,
and from a subgraph.
"""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ge.compiler import compile
from ge.graph import dims
from ge.offline_compile import load_bundle
from ge.runtime import load

DATA = Path(__file__).parents[1] / "data"
OM = DATA / "om/unnamed-sizes.om"
X = np.float32([[0, 1, 0], [2, 0, 3], [0, 4, 5], [6, 0, 7]])


@pytest.fixture(autouse=True)
def _as_in_a_new_process(monkeypatch):
    monkeypatch.setattr(dims, "_next_fresh", 0)


def in_threads():
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(lambda _: load(OM, trust_native_code=False), range(3)))


WAYS = {
    "om": lambda: [load(OM)],
    "untrusted": lambda: [load(OM, trust_native_code=False)],
    "saved again": lambda: [load(load(OM).to_bytes(), trust_native_code=False)],
    "compiled again": lambda: [compile(load(OM).graph)],
    "air": lambda: [compile(DATA / "unnamed-sizes.air")],
    "bundle": lambda: load_bundle(DATA / "unnamed-sizes-bundle.om", trust_native_code=False),
    "threads": in_threads,
}


@pytest.mark.parametrize("way", WAYS)
def test_a_size_from_data_is_not_taken_for_an_axis(way):
    for model in WAYS[way]():
        outer, inner = model.run([X])
        np.testing.assert_array_equal(outer, 2 * np.array(np.nonzero(X)))
        np.testing.assert_array_equal(inner, outer)


def test_a_pickled_size_is_not_given_out_again(monkeypatch):
    data = pickle.dumps(dims.fresh() * dims.fresh() // 2)
    monkeypatch.setattr(dims, "_next_fresh", 0)
    assert dims.symbols([pickle.loads(data)]).isdisjoint(dims.symbols([dims.fresh()]))
