"""The speed verdict, and the warning about work that moves to the host."""

import re

import pytest

from ge import ops
from ge.compiler import compile
from ge.es import all as op
from ge.testing import trace
from ge.testing._timing import Speed
from tests.atc.running import atc, save_conv_norm
from tests.testing.building import named, rule


@pytest.fixture
def _sine_on_the_host(monkeypatch):
    """An operator with a reference of its own, as a plugin's has."""
    from ge_engine_cpu._engine import CpuEngine

    takes = CpuEngine.takes
    monkeypatch.setattr(CpuEngine, "takes", lambda self, n: n.type != "Sin" and takes(self, n))
    assert not ops.lookup("Sin").is_composite


def notes(old, new, options=None):
    graph = trace(old, (4, 4))
    model = compile(graph, options, passes=[named("Mine", rule(old, new))])
    return "\n".join(model.facts.get("notes", []))


@pytest.mark.parametrize(
    ("without", "words"),
    [
        ([2.0] * 8 + [0.1], "faster, 2.00x"),
        ([0.5] * 8 + [9.0], "slower, 0.50x"),
        ([0.8, 1.1, 1.3] * 3, "no clear difference, 1.10x the speed (noise 0.80x to 1.30x"),
    ],
)
def test_a_verdict_needs_a_ratio_beyond_its_noise(without, words):
    assert str(Speed.of([(1.0, seconds) for seconds in without])).startswith(words)


def test_each_pass_that_rewrote_is_timed_against_a_model_without_it(monkeypatch):
    monkeypatch.setattr("ge.testing._timing._SECONDS", 0)
    replacements = []

    def square(x):
        replacements.append(x)
        return op.Square(x)

    summary = notes(lambda x: x * x, square, {"ge.timePasses": "true"})

    assert re.search(r"Mine: .*x the speed \(noise .*x to .*x; .* ms with it", summary)
    assert len(replacements) == 1


def test_atc_says_when_there_is_nothing_to_time(rng):
    save_conv_norm(rng)

    assert "none was timed" in atc("--model=model.onnx --output=model --time_passes").out


@pytest.mark.usefixtures("_sine_on_the_host")
def test_only_a_move_from_native_code_to_the_host_is_warned_of():
    warning = notes(lambda x: op.Cos(x), lambda x: op.Sin(x + 1.5707964))

    assert re.search(r"Warning: pass 'Mine'.* from native code to the host: .*\(Sin\)", warning)
    assert not notes(lambda x: op.Sin(x), lambda x: -op.Sin(-x))
    assert not notes(lambda x: op.Cos(x), lambda x: op.Cos(-x))
    assert not notes(lambda x: op.Cos(x), lambda x: op.Sin(x + 1.5707964), {"ge.engine": "host"})
