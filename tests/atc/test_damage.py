"""Files that are not what they claim to be, and disks that fail."""

import errno
import os
import random
import warnings
from pathlib import Path

import numpy as np
import pytest

from ge.compiler import compile
from ge.error import GeError, GeWarning
from ge.samples import sample_inputs
from tests.atc.running import attempt, compiled, node, save_model
from tests.graph.graphs import branching

TRIALS = int(os.environ.get("GE_DAMAGE_TRIALS", "200"))


def save_onnx():
    nodes = [
        node("Conv", "x w", "conv", pads=[1, 1, 1, 1], strides=[2, 1]),
        node("MaxPool", "conv", "pool", kernel_shape=[1, 2]),
        node("Reshape", "pool shape", "flat"),
        node("Gather", "flat index", "picked", axis=1),
        node("Softmax", "picked", "y"),
    ]
    constants = {"w": np.ones((2, 1, 2, 2), np.float32), "shape": [0, -1], "index": [3, 1]}
    save_model(nodes, {"x": ["n", 1, 4, 4]}, ["y"], constants)
    return Path("model.onnx")


def save_air():
    branching().save_to_air("model.air")
    return Path("model.air")


def save_exported_air():
    compile(save_onnx()).graph.save_to_air("model.air")
    return Path("model.air")


def damaged(data, seed):
    chance, data = random.Random(seed), bytearray(data)
    if seed % 5 == 0:
        return data[: chance.randrange(len(data))]
    for place in chance.sample(range(len(data)), chance.choice([1, 1, 2])):
        data[place] = chance.choice([data[place] ^ 1 << chance.randrange(8), chance.randrange(256)])
    return data


@pytest.mark.parametrize("save", [save_onnx, save_air, save_exported_air])
def test_damage_gives_a_clean_error_or_a_model_that_keeps_its_word(save):
    path, outcomes = save(), set()
    whole = path.read_bytes()
    for seed in range(TRIALS):
        path.write_bytes(damaged(whole, seed))
        try:
            with warnings.catch_warnings(action="ignore", category=GeWarning):
                model = compile(path, {"ge.engine": "host"})
            results = model.run(sample_inputs(model.graph))
        except GeError:
            outcomes.add("refused")
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        else:
            assert [result.dtype for result in results] == [entry.dtype for entry in model.outputs]
            outcomes.add("ran")
    assert outcomes == {"refused", "ran"}


@pytest.mark.parametrize("name", ["model.onnx", "model.air"])
@pytest.mark.parametrize(
    "content, words",
    [
        (b"", "is empty"),
        (b"IMOD\0\1\0\0" + bytes(300), "compiled for an Ascend chip"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        (b"<!DOCTYPE html>", "web page"),
        (b"PK\3\4", "export the model to ONNX"),
        (b"some notes\n", "model."),
    ],
    ids=["empty", "vendor", "pointer", "page", "checkpoint", "text"],
)
def test_what_is_mistaken_for_a_model_is_explained(name, content, words):
    Path(name).write_bytes(content)
    result = attempt(f"--model={name}")
    assert (result.status, words in result.out.splitlines()[-1]) == (255, True), result.out
    assert not Path("model.om").exists()


@pytest.mark.parametrize(
    "fault, status",
    [(OSError(errno.ENOSPC, "No space left on device"), 255), (KeyboardInterrupt(), 130)],
)
@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_a_full_disk_or_an_interrupt_leaves_the_old_model(
    monkeypatch, fault, status, has_unnamed_files
):
    if not has_unnamed_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    save_onnx()
    compiled()
    before = {path: path.read_bytes() for path in Path().iterdir()}

    def fail(descriptor):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    result = attempt("--output_type=FP16 --export_compile_stat=0")
    assert (result.status, "ATC run failed" in result.out) == (status, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("save, wrong", [(save_onnx, 1), (save_air, 5)])
def test_the_wrong_framework_is_refused(save, wrong):
    assert attempt(f"--model={save()} --framework={wrong}").code == "E10041"
