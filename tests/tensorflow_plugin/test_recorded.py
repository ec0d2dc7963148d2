"""Graphs that TensorFlow wrote, against its results. `cases.py` has their programs."""

from pathlib import Path

import onnxruntime
import pytest

from ge.compiler import compile, optimize
from tests.atc.running import atc
from tests.tensorflow_plugin.recorded import load_recordings

CASES = load_recordings()


def saved(name):
    Path("model.pb").write_bytes(CASES[name].graph)
    return CASES[name]


@pytest.mark.parametrize("name", CASES)
def test_a_graph_with_free_sizes_gives_tensorflows_results(name):
    case = saved(name)
    case.check(case.run(compile("model.pb", case.options(False) | {"ge.engine": "host"})))


@pytest.mark.parametrize(
    "name",
    ["convolutions-NHWC-SAME-2-1", "crops", "loops-4-v1", "map-and-scan-lowered"],
)
def test_native_code_at_fixed_sizes_does_too(name, monkeypatch):
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")
    case = saved(name)
    case.check(case.run(compile("model.pb", case.options())))


@pytest.mark.parametrize("form", ["lowered", "functional", "v1"])
def test_loops_and_conditions_become_while_and_if(form):
    case = saved(f"loops-4-{form}")
    (condition,) = (node for node in optimize("model.pb", case.options()).ops if node.subgraphs)
    inner = [node.type for graph in condition.subgraphs for node in graph.get_all_nodes()]
    assert (condition.type, inner.count("While"), inner.count("If")) == ("If", 2, 1)


@pytest.mark.parametrize("form", ["lowered", "functional", "v1"])
def test_a_list_that_a_loop_only_reads_stays_a_tensor(form):
    case = saved(f"map-and-scan-{form}")
    types = {node.type for node in optimize("model.pb", case.options()).get_all_nodes()}
    assert "GatherV2" in types and "OnnxSequenceAt" not in types


@pytest.mark.parametrize(
    "name", ["convolutions-NHWC-SAME-2-1", "atrous", "norms", "loops-4-v1", "map-and-scan-lowered"]
)
def test_an_export_runs_in_onnx_runtime(name):
    case = saved(name)
    shapes, outputs = case.options().values()
    flags = f"--input_shape='{shapes}' --out_nodes='{outputs}'"
    result = atc(f"--model=model.pb --output=m --engine=host --export=m.onnx {flags}")
    assert result.status == 0, result.out
    session = onnxruntime.InferenceSession("m.onnx")
    feeds = zip(session.get_inputs(), case.inputs.values(), strict=True)
    case.check(session.run(None, {entry.name: x for entry, x in feeds}))
