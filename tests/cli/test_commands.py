"""`ge run`, `inspect`, `plugins` and `new`."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from ge.passes import clear_registered_passes
from tests.atc.running import attempt, compiled, ge, node, save_conv_norm, save_model, save_negation

A, B = np.float32([[5, 7], [9, 11]]), np.float32([[1, 2], [3, 4]])


@pytest.fixture
def difference():
    nodes = [node("Sub", "a b/c", "file"), node("Neg", "a", "negated")]
    save_model(nodes, {"a": ["batch", 2], "b/c": ["batch", 2]}, ["file", "negated"])
    compiled()
    np.save("a.npy", A)
    np.save("b.npy", B)
    np.savez("both.npz", **{"b/c": B, "a": A})
    np.savez_compressed("unnamed.npz", A, B)


def reported(line):
    result = ge(f"{line} --json")
    assert (result.status, result.err) == (0, "")
    return json.loads(result.out)


@pytest.mark.parametrize("command", ["", "run", "inspect", "plugins", "new"])
def test_help(command):
    result = ge(f"{command} --help")
    assert (result.status, "--json" in result.out) == (0, bool(command))


@pytest.mark.parametrize(
    "line", ["", "nonsense", "run", "run m.om --size=4", "run m.om -o out.txt"]
)
def test_bad_usage(line):
    result = ge(line)
    assert result.status == 2 and "usage: ge" in result.out + result.err


@pytest.mark.parametrize(
    "inputs", ["-i a.npy b.npy", "-i b.npy -i a=a.npy", "--input both.npz", "-i unnamed.npz"]
)
@pytest.mark.parametrize("model", ["model.om", "model.onnx --threads 1"])
def test_run_reads_and_writes_arrays(difference, model, inputs):
    assert ge(f"run {model} {inputs} -o out/results.npz").status == 0
    with np.load("out/results.npz") as results:
        assert {name: array.tolist() for name, array in results.items()} == {
            "file": (A - B).tolist(),
            "negated": (-A).tolist(),
        }


def test_run_with_seeded_inputs_can_be_repeated():
    save_negation(["n", 3])
    compiled()
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        ge(f"run model.om --untrusted --size n=5 --seed {seed} --save-inputs x.npy -o {name}.npy")
    assert np.load("x.npy").shape == (5, 3)
    np.testing.assert_array_equal(np.load("other.npy"), -np.load("x.npy"))
    assert (
        np.load("first.npy").tolist()
        == np.load("again.npy").tolist()
        != np.load("other.npy").tolist()
    )


def test_run_reports_figures_and_sizes_a_missing_input_like_the_given_one(difference):
    np.save("a.npy", np.float32([[1, np.nan], [3, 5], [np.inf, 7]]))
    report = reported("run model.om -i a.npy")
    assert report["inputs"][1]["shape"] == [3, 2]
    figures = {"min": -7, "max": -1, "mean": -4, "not_finite": 2}
    assert report["outputs"][1] == {
        "name": "negated",
        "dtype": "float32",
        "shape": [3, 2],
        **figures,
    }
    assert "min -7, max -1, mean -4, 2 NaN or infinite" in ge("run model.om -i a.npy").out


@pytest.mark.parametrize(
    "line, words",
    [
        ("missing.om", "missing.om"),
        ("a.npy", "a.npy"),
        ("model.om -i missing.npy", "missing.npy"),
        ("model.om -i model.onnx", "not an .npy or .npz file"),
        ("model.om -i cut.npy", "cannot read cut.npy"),
        ("model.om -i cut.npz", "cannot read cut.npz"),
        ("model.om -i pickled.npy", "cannot read pickled.npy"),
        ("model.om -i z=a.npy", "no input 'z'"),
        ("model.om -i both.npz a=a.npy", "given twice"),
        ("model.om -i both.npz a.npy", "too many"),
        ("model.om -i double.npy", "float64"),
        ("model.om -i a.npy --size batch=3", "batch = 2, but 3"),
        ("model.om --size length=3", "['batch']"),
        ("model.om --size batch=99999999999999", "limit"),
        ("model.om -o out.npy", "name an .npz file"),
    ],
)
def test_run_explains_a_slip(difference, line, words):
    np.save("double.npy", A.astype(np.float64))
    np.save("pickled.npy", np.array([{}]))
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-3])
    Path("cut.npz").write_bytes(Path("both.npz").read_bytes()[:-30])
    result = ge(f"run {line}")
    assert (result.status, result.out, words in result.err) == (1, "", True), result.err


def test_inspect(rng):
    save_conv_norm(rng)
    compiled("--engine=host --input_shape=x:-1,3,8,8 --dynamic_batch_size=1,2")
    report = reported("inspect model.om")
    assert (report["op_counts"], report["engines"]) == ({"Conv2D": 1, "Relu": 1}, {"host": 2})
    assert (report["weight_bytes"], report["gears"]["values"]) == (16 * 28 * 4, [[1], [2]])
    assert {"arena_bytes", "live_bytes_peak"} <= report.keys()
    assert "batch = 1; 2" in ge("inspect model.om").out
    graph = ge("inspect model.om --graph").out
    assert re.search(r"Node\[type=Conv2D\].* -> float32\[batch, 16, 6, 6\]\n", graph)
    assert {node["reason"] for node in report["host_nodes"]} == {"the host engine was asked for"}


def test_plugins_lists_what_is_installed_with_its_origin():
    report = reported("plugins")

    def found(kind, word):
        entry = next(entry for entry in report[kind] if word in entry["name"])
        assert entry["version"].endswith("+ge")
        return entry["distribution"]

    assert found("passes", "Gelu") == "ge-passes"
    assert found("converters", "ConvTranspose") == "ge-onnx-plugin"
    assert found("engines", "host") == "ge-runtime"
    assert report["errors"] == []


@pytest.fixture
def pass_path(monkeypatch):
    yield lambda path: monkeypatch.setenv("ASCEND_GE_PY_PASS_PATH", path)
    clear_registered_passes()


def test_plugins_lists_a_failure_beside_what_loads(pass_path):
    ge("new pass team-passes")
    Path("team-passes/src/broken.py").write_text("import absent_module")
    pass_path("team-passes/src")
    report = reported("plugins")
    (error,) = report["errors"]
    assert "absent_module" in error["error"] and "broken.py" in error["distribution"]
    assert {entry["name"]: entry["stage"] for entry in report["passes"]}[
        "TeamPasses"
    ] == "AfterInferShape"
    assert "absent_module" in ge("plugins").out.partition("Failed to load:")[2]


def test_a_broken_command_plugin_leaves_the_others_working(monkeypatch):
    info = Path("site", "broken-1.0.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[ge.plugins]\nbroken = broken_commands\n")
    source = "from ge.hooks import hookimpl\n@hookimpl\ndef ge_register_commands(registry): 1 / 0\n"
    Path("site/broken_commands.py").write_text(source)
    monkeypatch.syspath_prepend("site")
    result = ge("plugins")
    assert result.status == 0 and "GE_DISABLE_PLUGINS=broken" in result.out


def test_a_new_pass_package_passes_its_own_tests():
    files = reported("new pass work/My_team.passes")["files"]
    folder = Path("work/My_team.passes")
    assert {".github/workflows/ci.yml", "src/my_team_passes.py"} <= set(files)
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert (project["name"], project.get("dependencies")) == ("my-team-passes", None)
    assert project["entry-points"]["ge.passes.plugins"] == {"my_team_passes": "my_team_passes"}
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    tests = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=folder, env=environment, capture_output=True
    )
    assert b"3 passed" in tests.stdout, tests.stdout


@pytest.mark.parametrize("name", ["taken", "1st", "a--b", "'a b'", "json", "ge", "none", "名"])
def test_new_refuses_a_bad_name_and_overwrites_nothing(name):
    Path("taken").mkdir()
    Path("taken/README.md").write_text("mine")
    assert ge(f"new pass {name}").status == 1
    assert [path.as_posix() for path in Path().rglob("*")] == ["taken", "taken/README.md"]


def test_the_summary_and_inspect_say_why_a_node_is_on_the_host():
    nodes = [
        node("MatMul", "wide wide", "square", "first"),
        node("MatMul", "square wide", "cube", "second"),
        node("Cast", "x", "text", "spell", to=8),
        node("Relu", "x", "y"),
    ]
    save_model(nodes, {"wide": (np.float64, [3, 3]), "x": [3]}, ["cube", "text", "y"])
    assert re.search(r"MatMul\w* 'first' and 1 more \(cpu: it has no float64 prod", attempt().out)
    assert "'first', 'second' (cpu: it has no float64" in ge("inspect model.om").out
    reasons = {
        entry["name"]: entry["reason"] for entry in reported("inspect model.om")["host_nodes"]
    }
    assert (
        reasons.keys() == {"first", "second", "spell"} and "no code for string" in reasons["spell"]
    )
