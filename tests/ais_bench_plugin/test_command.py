import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from ais_bench._command import main

NAMES = ["cat2.jpg.bin", "Cat10.BIN", "dog.npy"]  # in natural order
SAVE = "--output ./out --output_dir run"


@pytest.fixture
def run(models, capsys):
    def run(model, flags="", status=0):
        assert main(["--model", models[model], *shlex.split(flags)]) == status
        return capsys.readouterr()

    return run


def save(path, array):
    Path(path).parent.mkdir(exist_ok=True)
    np.save(path, array) if path.endswith(".npy") else array.tofile(path)


@pytest.fixture
def folders():
    save("a/._dog.bin", np.zeros(4096, np.uint8))
    for number, name in enumerate(NAMES):
        save(f"a/{name}", np.float32([[number, 0.25, -1]]))
        save(f"b/{number}.bin", np.int32([number + 1]))
    Path("a/notes.txt").touch()


def summary(path="out/run"):
    return json.loads(Path(f"{path}_summary.json").read_bytes())


def results(folder="out/run"):
    return sorted(path.name for path in Path(folder).iterdir())


def test_a_data_set_with_a_short_last_batch(run, folders):
    printed = run("static", f"--input ./a,b {SAVE} --outfmt=NPY --loop 3 --batchsize 16")
    assert len(results()) == 6
    for number, stem in enumerate(["cat2", "Cat10", "dog"]):
        assert np.load(f"out/run/{stem}_0.npy").tolist() == [[2 * number, 0.5, -2]]
        assert np.load(f"out/run/{stem}_1.npy").tolist() == [-number - 1]
    found = summary()
    assert found["filesinfo"]["1"] == {
        "infiles": ["./a/Cat10.BIN", "b/1.bin"],
        "outfiles": ["./out/run/Cat10_0.npy", "./out/run/Cat10_1.npy"],
    }
    assert len(found["npu_compute_time_list"]) == found["NPU_compute_time"]["count"] == 6
    assert found["throughput"] == pytest.approx(16000 / np.mean(found["npu_compute_time_list"]))
    assert "[INFO] output path:./out/run\n" in printed.out
    assert re.findall(r"\d/3", printed.err) == ["2/3", "3/3"]


def test_files_are_cut_into_a_run_for_each_input(run, folders):
    run("static", f"-i a/dog.npy,a/Cat10.BIN,b/0.bin,b/2.bin {SAVE} --outfmt TXT")
    assert Path("out/run/dog_0.txt").read_bytes() == b"4.000000 0.500000 -2.000000 \n"
    assert Path("out/run/Cat10_1.txt").read_bytes() == b"-3 \n"


def test_without_input_it_runs_zeros_and_names_the_folder_by_the_time(run):
    printed = run("static", "-o out --display_all_summary Yes --debug t").out
    (folder,) = (path for path in Path("out").iterdir() if path.is_dir())
    assert re.fullmatch(r"\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d", folder.name)
    assert (folder / "pure_infer_data_0.bin").read_bytes() == bytes(24)
    assert re.findall(r"(\w+) \(ms\)", printed) == [
        "H2D_latency",
        "NPU_compute_time",
        "D2H_latency",
    ]
    assert "batchsize.mean(2)" in printed and "input 1: b, int32[2], 8 bytes" in printed


@pytest.mark.parametrize(
    ("model", "flags", "shape"),
    [
        ("batches", "", (4, 3)),
        ("batches", "--dymBatch 2", (2, 3)),
        ("images", "--dymHW 2,4", (1, 1, 2, 4)),
        ("dims", "--dymDims 'a:2,5;b:2'", (2, 5)),
        ("free", "--dymShape 'a:7,2;b:7' --outputSize 10,10", (7, 2)),
    ],
)
def test_a_flag_chooses_the_shapes(run, model, flags, shape):
    printed = run(model, f"{flags} {SAVE} --outfmt NPY --pure_data_type random").out
    result = np.load("out/run/pure_infer_data_0.npy")
    assert result.shape == shape and result.any()
    assert f"batchsize.mean({shape[0]})" in printed


@pytest.mark.parametrize(("model", "mode"), [("dims", "dymdims"), ("free", "dymshape")])
def test_each_npy_file_gives_its_shape(run, model, mode):
    for n, w in ((1, 3), (2, 5)):
        save(f"a/{n}.npy", np.ones((n, w), np.float32))
        save(f"b/{n}.npy", np.ones(n, np.int32))
    printed = run(model, f"-i a,b --auto_set_{mode}_mode 1 {SAVE} --outfmt NPY").out
    assert np.load("out/run/2_0.npy").tolist() == [[2] * 5] * 2
    assert "batchsize.mean(1.5)" in printed


def test_a_range_of_shapes(run):
    printed = run("free", "--dymShape_range 'a:2,3~5;b:2'").out
    assert re.findall("dymShape:(.*)", printed) == [f"a:2,{w};b:2" for w in (3, 4, 5)]
    assert printed.count("throughput") == 3


def test_devices_share_the_files(run, folders):
    run("static", f"-i a,b {SAVE} --device 0,5")
    assert results("out/run/device5") == ["dog_0.bin", "dog_1.bin"]
    assert len(summary("out/run/device0")["filesinfo"]) == 2


def test_an_output_that_cannot_be_split(run, folders):
    assert "output 1 has the shape [3]" in run("totals", f"-i a {SAVE}", status=1).err
    assert results() == []


def test_a_batch_of_one_file_is_saved_whole(run):
    save("x.bin", np.arange(6, dtype=np.float32))
    run("totals", f"-i x.bin {SAVE} --outfmt TXT --profiler 1")
    assert Path("out/run/x_0.txt").read_text() == "15.000000 \n"
    assert np.loadtxt("out/run/x_2.txt").tolist() == [[0, 3], [1, 4], [2, 5]]
    kernels = json.loads(Path("out/profiler/kernels.json").read_bytes())
    assert any("Transpose_2" in kernel["nodes"] and kernel["seconds"] > 0 for kernel in kernels)


def test_what_would_mislead_gets_one_warning(run):
    for name in ("x.1", "x.2", "x.3"):
        save(f"a/{name}.npy", np.zeros((2, 3), np.int32))
    printed = run("totals", f"-i a {SAVE} --dump 1").err
    assert printed.count("[WARNING]") == 3
    assert all(words in printed for words in ("hold int32", "replace those of", "--dump"))


@pytest.mark.parametrize(
    ("model", "flags", "words"),
    [
        ("free", f"--dymShape 'a:{10**20},3;b:1'", "too large for input 'a'"),
        ("static", "-i a", "for each of the model's inputs: ['a', 'b']"),
        ("static", "-i a,absent", "'absent', which does not exist"),
        ("static", "-i a,odd", "'a' has 3, 'odd' has 2"),
        ("static", "-i a,empty", "no .bin or .npy"),
        ("totals", "-i odd/five.bin", "5 bytes of data, which do not divide the 24"),
        ("totals", "-i a/dog.npy,odd/five.bin", "'odd/five.bin' has 5 bytes"),
        ("totals", "-i odd/text.npy", "cannot read 'odd/text.npy'"),
        ("free", "-i a,b", "--dymShape"),
        ("free", "-i a,b --auto_set_dymshape_mode 1", "need .npy files"),
        ("free", "--dymShape_range a:5~1", "a range 2~8"),
        ("dims", "", "--dymDims"),
        ("batches", "--dymBatch 3", "3 is none of the compiled gears 1;2;4"),
        ("static", "-o odd/five.bin", "odd/five.bin"),
    ],
)
def test_a_failure_is_one_line(run, folders, model, flags, words):
    save("odd/five.bin", np.zeros(5, np.uint8))
    Path("odd/text.npy").write_text("1 2 3")
    Path("empty").mkdir()
    (line,) = run(model, flags, status=1).err.splitlines()
    assert line.startswith("[ERROR] ") and words in line


@pytest.mark.parametrize(
    "flags",
    [
        "-i ''",
        "--output_dirname x",
        "--loop 0",
        "--debug maybe",
        "-d 256",
        "--dymHW 3",
        "--profiler 1",
    ],
)
def test_bad_flags(run, flags):
    with pytest.raises(SystemExit, match="2"):
        run("static", flags)
