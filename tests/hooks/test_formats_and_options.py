"""A third party's format and options work in every command and call, with no edit to ours."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

from ge import runtime
from ge.compiler import compile, optimize
from ge.error import GeError, GeWarning, PluginError
from ge.formats import format_of
from ge.graph import Gears
from tests.atc.running import atc, ge, save_negation

READER = """
    import numpy as np
    from ge.hooks import ModelFormat, hookimpl
    from ge.options import WHOLE_NUMBER, Option, standard

    REPEAT = Option("toy.repeatCount", WHOLE_NUMBER, "how often", default="1", flag="toy_repeat")
    seen = []

    def read(path, compilation):
        from ge.graph import Graph, TensorType
        from ge.ops import add_op

        seen.append(standard.OUT_NODES.value(compilation.options))
        graph = Graph("toy")
        value = graph.add_input(TensorType(np.dtype("f4"), (1, 2, 2, 3)), "x")
        for type in path.read_text().split()[1:] * int(REPEAT.value(compilation.options)):
            (value,) = add_op(graph, type, [value], name=type).outputs
        graph.set_outputs([value], ["y"])
        return graph
"""
RECORDS = """
    def write(graph, path, compilation):
        path.write_text(" ".join(["#toy", *(node.type for node in graph.ops)]))

    @hookimpl
    def ge_register_formats(registry):
        registry.add(ModelFormat(
            "Toy", (".toy", ".pb"), framework=77, read=read, write=write,
            recognizes=lambda path: path.read_bytes().startswith(b"#toy"),
            defaults={"input_format": "NHWC"},
        ))

    @hookimpl
    def ge_register_options(registry):
        registry.add(REPEAT)
"""
HOOK_ALONE = """
    @hookimpl
    def ge_parse_model(source, compilation):
        if str(source).endswith(".toy"):
            return read(source, compilation)

    @hookimpl
    def ge_export_graph(graph, path):
        if path.suffix == ".toy":
            return path.write_text(" ".join(["#toy", *(node.type for node in graph.ops)])) > 0
"""
X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(1, 2, 2, 3)


@pytest.fixture(autouse=True)
def _files():
    Path("m.toy").write_text("#toy Exp Neg")
    np.save("x.npy", X)


@pytest.fixture
def toy(install):
    return install("toy", "ge.plugins", READER + RECORDS)


@pytest.mark.parametrize("way", [RECORDS, HOOK_ALONE], ids=["records", "hooks"])
def test_a_format_works_at_every_door(install, way):
    install("toy", "ge.plugins", READER + way)
    assert atc("--model=m.toy --output=m --export=again.toy").status == 0
    assert Path("again.toy").read_text() == "#toy Exp Neg"
    assert ge("run m.toy -i x.npy -o y.npy").status == 0
    for y in np.load("y.npy"), *runtime.load("m.om").run([X]), *compile("m.toy").run([X]):
        np.testing.assert_allclose(y, -np.exp(X), rtol=1e-6)
    assert "The runs agree" in ge("compare m.toy").out
    assert json.loads(ge("inspect m.toy --json").out)["op_counts"] == {"Exp": 1, "Neg": 1}


@pytest.mark.parametrize(
    ("result", "complaint"), [("{}['k']", r"KeyError: 'k' \(.*line \d+"), ("None", "not a Graph")]
)
def test_a_fault_in_a_reader_is_blamed_on_it(install, result, complaint):
    install("toy", "ge.plugins", READER.replace("return graph", f"return {result}") + RECORDS)
    with pytest.raises(PluginError, match=f"format Toy failed on m.toy.*{complaint}"):
        compile("m.toy")


def test_help_and_errors_name_it(toy):
    help = atc("--help").out
    assert "77 for Toy" in " ".join(help.split()) and "--toy_repeat=N" in help
    assert ".toy" in ge("run --help").out and "Toy" in ge("plugins").out
    Path("m.bin").write_text("?")
    result = atc("--model=m.bin --output=m")
    assert (result.code, "77 for Toy" in result.out) == ("E10007", True)
    assert ".toy" in atc("--model=m.toy --output=m --export=m.txt").out


def test_content_beats_the_suffix_and_the_framework_beats_both(toy):
    save_negation([2])
    Path("model.onnx").rename("onnx.pb")
    Path("m.toy").rename("toy.PB")
    assert [format_of(name).name for name in ("onnx.pb", "toy.PB")] == ["ONNX", "Toy"]
    assert optimize("onnx.pb").ops[0].name == "negate"
    for flag in ("77", "toy"):
        assert atc(f"--model=toy.PB --framework={flag} --output=m --engine=host").status == 0
    assert "framework_type[Toy]" in atc("--mode=6 --om=m.om").out
    assert "looks like Toy" in atc("--model=toy.PB --framework=5 --output=m").out


def test_a_format_brings_defaults_and_its_reader_sees_the_options(toy):
    gears = {"ge.inputShape": "x:1,-1,-1,3", "ge.dynamicImageSize": "2,2;4,6"}
    graph = optimize("m.toy", gears | {"ge.outNodes": "Exp:0"})
    values = ((2, 2), (4, 6))
    assert graph.size_limits.gears == Gears("image", ("x_1", "x_2"), values, values)
    assert sys.modules[toy].seen == ["Exp:0"]
    with pytest.raises(GeError, match="--input_format=NHWC"):
        optimize("m.toy", gears | {"input_format": "NCHW"})


def test_an_option_is_a_flag_and_is_checked(toy):
    assert "Nodes    host 4" in atc("--model=m.toy --output=m --toy_repeat=2 --engine=host").out
    assert "it takes N" in atc("--model=m.toy --output=m --toy_repeat=twice").out
    with pytest.raises(GeError, match=r"toy\.repeatCount is 'twice'"):
        optimize("m.toy", {"toy.repeatCount": "twice"})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ge.inputshape", "ge.inputShape"),
        ("ge.input_shape", "ge.inputShape"),
        ("ge.imputShape", "ge.inputShape"),
        ("ge.precision_mode", "ge.exec.precision_mode"),
        ("ge.output_type", "ge.outputDatatype"),
        ("ge.verfy", "ge.verify"),
        ("out_nodes", "ge.outNodes"),
        ("input_fromat", "input_format"),
        ("toy.repeatCont", "toy.repeatCount"),
    ],
)
def test_a_misspelt_option_warns(toy, typed, meant):
    with pytest.warns(GeWarning, match=f"no option '{typed}'.*Did you mean '{meant}'"):
        optimize("m.toy", {typed: "1"})


def test_other_keys_are_left_to_passes(toy):
    keys = ["ge.execDeviceId", "ge.graphRunMode", "ge.exec.jobId", "my.limit", "report", "mode"]
    with warnings.catch_warnings(action="error"):
        optimize("m.toy", dict.fromkeys(keys, "0"))


def test_a_bad_value_that_may_be_ignored_only_warns(toy):
    with pytest.warns(GeWarning, match="precision_mode is 'allow_bf16'"):
        optimize("m.toy", {"ge.exec.precision_mode": "allow_bf16"})


def test_a_number_used_twice_names_both(install):
    install("toy", "ge.plugins", READER + RECORDS.replace("77", "5"))
    with pytest.raises(PluginError, match=r"ge-onnx-plugin.*toy 1\.2.*--framework=5"):
        compile("m.toy")
    assert ge("plugins").status == 0
