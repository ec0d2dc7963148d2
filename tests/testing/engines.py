import pytest

from ge.ops import NodeEvaluator
from ge.runtime._host import HostEngine
from ge_engine_cpu._engine import CpuEngine


@pytest.fixture
def faulty_engine(monkeypatch):
    """A cpu engine whose Sin is 1% too large. With `only_fused`, only where it is no output."""
    settings = {"only_fused": False}

    def load(self, segment, artifact, context):
        def run(inputs, sizes):
            data = dict(zip(segment.inputs, inputs, strict=True))
            for node in segment.nodes:
                results = NodeEvaluator(node)([data.get(v, v and v.constant) for v in node.inputs])
                is_output = node.outputs[0] in segment.outputs
                if node.type == "Sin" and not (settings["only_fused"] and is_output):
                    results = [results[0] * 1.01]
                data.update(zip(node.outputs, results, strict=True))
            return [data[value] for value in segment.outputs]

        return run

    monkeypatch.setattr(CpuEngine, "takes", HostEngine.takes)
    monkeypatch.setattr(CpuEngine, "build", HostEngine.build)
    monkeypatch.setattr(CpuEngine, "load", load)
    return settings
