"""The examples that are a series of commands, run as their README gives them."""

import glob
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAMS = {"python": [sys.executable], "atc": [sys.executable, "-m", "ge.pyatc"]}


def follow_readme(example):
    """The lines that the last command prints."""
    shutil.copytree(EXAMPLES / example, ".", dirs_exist_ok=True)
    commands = re.search(r"```sh\n(.*?)```", Path("README.md").read_text("utf-8"), re.DOTALL)[1]
    for line in commands.splitlines():
        program, *words = shlex.split(line, comments=True)
        words = [name for word in words for name in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        output = subprocess.check_output([*PROGRAMS[program], *words], text=True)
    return output.splitlines()


def test_jpeg_files_become_classes():
    colours = ["blue", "cyan", "lime", "magenta", "red", "yellow"]
    assert follow_readme("media") == [f"{Path('photos', name)}.jpg: {name}" for name in colours]


def test_ais_bench_reaches_the_accuracy_of_onnx_runtime():
    (line,) = follow_readme("ais_bench")
    labels = json.loads(Path("labels.json").read_bytes())
    images = np.stack([np.fromfile(f"data/{name}.bin", np.float32) for name in labels])
    session = onnxruntime.InferenceSession("stripes.onnx")
    (scores,) = session.run(None, {"image": images.reshape(-1, 1, 16, 16)})
    accuracy = np.mean(scores.argmax(1) == [*labels.values()])
    assert 0.7 < accuracy < 1
    assert line == f"top-1 accuracy: {accuracy:.1%} of 100 pictures"
