"""On a real cluster of two nodes."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx.parser
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray

import ge_ray
from ge.compiler import compile
from ge.error import InputError
from ge_ray import _mapping

X = np.random.default_rng(0).standard_normal((4000, 3), np.float32)


@pytest.fixture
def model():
    text = "g (float[n, 3] x) => (float[n, 3] y) { r = Relu(x) y = Add(r, x) }"  # exact on any CPU
    onnx.save(onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + text), "m.onnx")
    return compile("m.onnx")


def ge_batch(*arguments):
    command = [sys.executable, "-m", "ge.cli", "batch", "m.onnx", "--output=out", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_each_row_comes_out_once_when_a_worker_is_killed(cluster, model, tmp_path):
    expected = model.run([X])[0]

    def watch(table):
        """Ray unpickles this in the worker. Each notes its target, and the first to reach its
        third call dies there, with results that it has not yet handed over."""
        from ge_engine_cpu._target import host_target

        with (tmp_path / f"{os.getpid()}.worker").open("a") as log:
            print(ray.get_runtime_context().get_node_id(), host_target().name, file=log)
        calls = (tmp_path / f"{os.getpid()}.worker").read_text().count("\n")
        if calls == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)

    class Watched(_mapping.Predict):
        def __call__(self, table):
            result = super().__call__(table)
            watch(table)
            return result

    blocks = [pa.table({"id": n, "x": X[n].tolist()}) for n in np.split(np.arange(len(X)), 16)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_mapping, "Predict", Watched)
        results = ge_ray.predict(ray.data.from_arrow(blocks), "m.onnx", workers=2, batch_size=8)
    found = results.take_all()
    assert sorted(row["id"] for row in found) == list(range(len(X)))
    np.testing.assert_array_equal([r["y"] for r in found], expected[[r["id"] for r in found]])
    places = {line for log in tmp_path.glob("*.worker") for line in log.read_text().splitlines()}
    assert (tmp_path / "killed").exists()
    assert len(places) == 2
    assert any(place.endswith(("sse2", "neon")) for place in places)


def test_a_bad_row_of_a_file_raises_input_error(cluster, model, tmp_path):
    pq.write_table(pa.table({"x": [[1.0, 2, 3], [1.0, 2]]}), path := tmp_path / "bad.parquet")
    with pytest.raises(InputError, match=r"bad\.parquet, column 'x': it has shape \[2\]"):
        rows = ray.data.read_parquet(path, include_paths=True)
        ge_ray.predict(rows, model, workers=2).take_all()  # the reader must get a CPU too


def test_the_command_takes_parquet_and_keeps_the_other_columns(cluster, model):
    Path("linked").mkdir(), Path("out").symlink_to("linked")
    halves = np.split(np.arange(len(X)), 2)
    for folder, n in zip(["set=a", "set=b%20c", "_temporary"], [*halves, halves[0]], strict=True):
        Path("in", folder).mkdir(parents=True)
        table = pa.table({"path": n, "_ge_row": n, "x": X[n].tolist()})  # as after an earlier job
        pq.write_table(table, f"in/{folder}/0.PARQUET", row_group_size=1500)
    done = ge_batch("--input", "in", "--address", cluster.address, "--json")
    assert json.loads(done.stdout)["rows"] == len(X), done.stderr
    table = pq.read_table("out").sort_by("path")
    assert table.column_names == ["path", "_ge_row", "x", "set", "y"]
    assert table["set"].unique().to_pylist() == ["a", "b c"]
    assert table["y"].to_pylist() == model.run([X])[0].tolist()


def test_the_command_names_a_bad_row_and_leaves_nothing(cluster, model):
    pq.write_table(pa.table({"x": [[1.0, 2, 3]] * 700 + [None]}), "a.parquet", row_group_size=300)
    done = ge_batch("--input", "a.parquet", "--address", cluster.address)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "a.parquet, row 700, column 'x': a value is missing" in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["a.parquet", "m.onnx"]


def test_the_command_takes_npy_on_a_ray_of_its_own(cluster, model):
    np.save("x.npy", X[:600].astype(">f8"))
    done = ge_batch("--input", "x.npy", "--workers=1")
    assert done.returncode == 0, done.stderr
    table = pq.read_table("out").sort_by("_ge_row")
    assert table.column_names == ["_ge_file", "_ge_row", "y"]
    assert table["y"].to_pylist() == model.run([X[:600]])[0].tolist()


def test_the_guide(cluster):
    """Its programs and commands run in order, and the programs assert their own results."""
    page = (Path(__file__).parents[3] / "docs/ray.md").read_text(encoding="utf-8")
    example = page.partition("## A worked example")[2].partition("\n## ")[0]
    blocks = re.findall(r"^```(py|sh)\n(.*?)^```", example, re.DOTALL | re.MULTILINE)
    assert [kind for kind, _ in blocks] == ["py", "sh", "py", "py"]
    for kind, text in blocks:
        if kind == "sh":
            arguments = ["-m", "ge.cli", *shlex.split(text)[1:], "--address", cluster.address]
        else:
            arguments = ["-c", text]
        environment = os.environ | {"RAY_ADDRESS": cluster.address}
        subprocess.run([sys.executable, *arguments], env=environment, check=True, timeout=300)


def test_the_command_refuses_bad_paths_before_it_starts_ray(model):
    Path("text.parquet").write_text("x\n1\n")
    assert "no .parquet or .npy file at 'absent'" in ge_batch("--input", "absent").stderr
    assert "cannot read " in ge_batch("--input", "text.parquet").stderr
    Path("out/kept").mkdir(parents=True)
    assert "exists already" in ge_batch("--input", "text.parquet").stderr
