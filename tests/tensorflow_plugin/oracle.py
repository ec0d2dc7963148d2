"""Against TensorFlow itself. `nox -s tensorflow` names this file, so no other run collects it."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from ge.compiler import compile
from ge.error import GeError
from tests.tensorflow_plugin import cases, keras_models
from tests.tensorflow_plugin.recorded import load_recordings

SHAPES = {"u_net": (16, 24, 3), "attention": (7,), "recurrent": (7, 6)}


def test_the_recordings_are_of_these_cases():
    assert list(load_recordings()) == list(cases.CASES)


@pytest.mark.parametrize("name", cases.CASES)
def test_native_code_gives_tensorflows_results(name, monkeypatch):
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")
    case = cases.record(name)
    Path("model.pb").write_bytes(case.graph)
    for fixed_shapes in (True, False):
        case.check(case.run(compile("model.pb", case.options(fixed_shapes))))


@pytest.mark.parametrize("name", keras_models.MODELS)
def test_a_keras_model_matches(name, rng):
    source = keras_models.build(name)
    (declared,) = source.inputs
    for lowered in (True, False) if "recurrent" in name else (True,):
        Path("model.pb").write_bytes(keras_models.frozen_model(source, lowered).SerializeToString())
        model = compile("model.pb")
        for batch in (1, 3):
            shape = batch, *SHAPES.get(name, declared.shape[1:])
            x = rng.uniform(0, 5, shape).astype(declared.dtype)
            expected = np.array(source(x, training=False))
            assert np.abs(model.run([x])[0] - expected).max() < 1e-4 * np.abs(expected).max()
    if name in keras_models.APPLICATIONS:
        assert model.summary()["host_nodes"] == []
    if name in ("MobileNetV2", "ResNet50"):
        assert not {"Mul", "Transpose", "TransposeD"} & {node.type for node in model.graph.ops}


@pytest.mark.parametrize("path", ["m.keras", "m.h5", "saved", "m.pbtxt", "run", "run/m.ckpt.meta"])
def test_the_lines_that_an_error_gives_make_a_graph_that_compiles(path):
    tf, keras, v1 = cases.tf, keras_models.keras, cases.v1
    doubling = keras.layers.Dense(1, kernel_initializer=keras.initializers.Constant(2))
    if path.startswith(("run", "m.pbtxt")):
        with tf.Graph().as_default() as graph, v1.Session() as session:
            weight = (
                tf.constant(2.0) if path == "m.pbtxt" else v1.get_variable("w", initializer=2.0)
            )
            tf.multiply(v1.placeholder("float32", [1, 1]), weight, "OUTPUT_NODE")
            if path == "m.pbtxt":
                tf.io.write_graph(graph, ".", path)
            else:
                session.run(weight.initializer)
                v1.train.Saver().save(session, "run/m.ckpt")
    else:
        source = keras.Sequential([keras.Input((1,)), doubling])
        source.export(path) if path == "saved" else source.save(path)
    with pytest.raises(GeError) as refusal:
        compile(path)
    exec(textwrap.dedent(str(refusal.value).split("\n", 1)[1]), {})
    assert compile("frozen.pb").run([np.float32([[3]])])[0].tolist() == [[6]]


def test_the_example():
    script = Path(__file__).parents[2] / "examples/tensorflow/keras_to_acl.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert "Replacement of MoveReluBeforeConcatPass succeeded" in done.stdout
    assert "matches Keras" in done.stdout
