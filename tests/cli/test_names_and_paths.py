"""What users type as a path, and what models have as names, in every command."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

from ge import offline_compile, runtime
from ge.compiler import compile
from ge.error import GeError, GeWarning
from ge.graph import DataType, Graph, Tensor
from ge.samples import read_arrays, write_arrays
from tests.atc.running import atc, attempt, compiled, ge, node, save_model, save_negation

CODES = "\x1b[2J\x9b1m\x07\r\u202e"
RAW = re.compile("[\x1b\x9b\x07\r\u202e]")


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder))
    save_negation([2])
    Path("model.onnx").rename(folder / "m.onnx")
    np.savez(folder / "in.npz", x=np.float32([1, 2]))
    yield folder
    assert not Path("~").exists()


def test_commands_expand_the_home_folder(home, monkeypatch):
    monkeypatch.setenv("ASCEND_WORK_PATH", "~/work")
    monkeypatch.setenv("DUMP_GE_GRAPH", "3")
    (home / "switches").write_text("ALL:off")
    (home / "options").write_text("{}")
    for result in (
        atc(
            "--model=~/m.onnx --output=~/m --export=~/m.air --report=~/m.html "
            "--verify_inputs=~/in.npz --fusion_switch_file=~/switches --raw_ge_options=~/options"
        ),
        atc("--mode=1 --om=~/m.om --json=~/m.json"),
        atc("--mode=3 --model=~/m.air"),
        atc("--mode=6 --om=~/m.om"),
        ge("run ~/m.om -i x=~/in.npz -o ~/out.npy --save-inputs ~/again.npz"),
        ge("bench ~/m.onnx --runs 1 --trace ~/trace.json"),
        ge("compare ~/m.om -i ~/in.npz"),
        ge("new pass ~/mine"),
    ):
        assert result.status == 0, result.out + result.err
    written = "m.html m.json again.npz trace.json mine work/check_result.json work/FE"
    assert [name for name in written.split() if not (home / name).exists()] == []
    assert np.load(home / "out.npy").tolist() == [-1, -2]
    assert atc("--model=~/m.onnx --output=m --export=~/m.onnx").code == "E13000"
    assert atc("--model=~nobody-at-all/m.onnx --output=~nobody-at-all/m").code == "E10410"


def test_functions_expand_the_home_folder(home):
    compile("~/m.onnx", {"ge.externalWeight": "2"}).save("~/m.om")
    runtime.load("~/m.om").graph.save_to_air("~/m.air")
    graph = Graph()
    graph.load_from_air("~/m.air")
    offline_compile.build_initialize()
    bundle = offline_compile.bundle_build_model([offline_compile.GraphWithOptions(graph)] * 2)
    offline_compile.build_finalize()
    offline_compile.bundle_save_model("~/both", bundle)
    assert len(offline_compile.load_bundle("~/both.om")) == 2
    np.float32([3]).tofile(home / "raw")
    assert Tensor(None, "~/raw", DataType.DT_FLOAT, shape=[1]).data == [3]


@pytest.fixture
def coded():
    x, middle, y = (f"{name}{CODES}\nforged" for name in "xmy")
    nodes = [node("Identity", "a", "b", f"first{CODES}"), node("Neg", "a", "b", f"last{CODES}")]
    for each, (source, result) in zip(nodes, [(x, middle), (middle, y)], strict=True):
        each.input[0], each.output[0] = source, result
    save_model(nodes, {x: [f"n{CODES}", 2]}, [y])


def test_no_command_prints_a_control_code(coded, monkeypatch):
    monkeypatch.setenv("ASCEND_SLOG_PRINT_TO_STDOUT", "1")
    results = [attempt("--log=debug --verify"), attempt("--input_shape=z:1")]
    for line in ("run", "inspect", "inspect --graph", "bench --runs 1 --profile", "compare --all"):
        results.append(ge(f"{line} model.om"))
    results.append(ge("run model.om --size z=1"))
    for result in results:
        text = result.out + result.err
        assert "\\x1b[2J" in text and not RAW.search(text) and "\nforged" not in text


def test_the_library_shows_control_codes_as_text(coded):
    model = compile("model.onnx")
    with pytest.raises(GeError) as caught:
        model.run([np.float32([1])])
    for shown in (caught.value, model, model.graph, GeWarning(CODES)):
        assert "\\x1b[2J" in str(shown) and not RAW.search(str(shown))


def test_no_member_of_an_npz_leaves_its_folder():
    names = ["../up", "a/../../up", "/root", "C:/x", "..\\up", "nul\0l", "..%2Fup", "b/c", "x:0"]
    with pytest.warns(GeWarning, match="'../up' is saved as"):
        write_arrays("all.npz", {name: np.int8(n) for n, name in enumerate(names)})
    with zipfile.ZipFile("all.npz") as archive:
        assert [name for name in archive.namelist() if re.search(r"[/\\]", name)] == ["b/c.npy"]
    assert read_arrays("all.npz") == {name: n for n, name in enumerate(names)}


def test_saved_inputs_with_unsafe_names_feed_the_next_run():
    save_model([node("Neg", "../x", "../y")], {"../x": [2]}, ["../y"])
    compiled()
    assert "'..%2Fx'" in ge("run model.om --seed 5 --save-inputs in.npz").err
    assert ge("run model.om -i in.npz -o out.npz").status == 0
    np.testing.assert_array_equal(np.load("out.npz")["..%2Fy"], -np.load("in.npz")["..%2Fx"])


def test_image_gears_on_the_other_layout_name_the_flag():
    save_negation([1, "h", "w", 3])
    flags = '--input_shape=x:1,-1,-1,3 --dynamic_image_size="16,16;32,32"'
    assert "--input_format=NHWC" in attempt(flags).out
    assert attempt(f"{flags} --input_format=NHWC").status == 0
