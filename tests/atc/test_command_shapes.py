"""Each form of command line that public projects use, on a model with the names that it uses."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from ge import runtime
from ge.es import GraphBuilder
from tests.atc.running import atc, compiled, node, save_model, shapes
from tests.tensorflow_plugin import graphs

LINES = (Path(__file__).parents[1] / "data" / "atc-command-shapes.txt").read_text(encoding="utf-8")
CASES = re.findall(r"^# (ok|refuse|error): (.*)\n(?:py)?atc ?(.*)$", LINES, re.MULTILINE)
AIPP = "aipp_op { aipp_mode: static input_format: RGB888_U8 }"


def value_of(flag, line):
    words = " ".join(word.replace(" ", "") for word in shlex.split(line))
    found = re.search(rf"-{flag}[= ](\S*)", words)
    return found[1] if found else ""


def asked_shapes(line):
    entries = value_of("input.shape(?:_range)?", line).split(";")
    pairs = (entry.rpartition(":")[::2] for entry in entries if entry)
    return {
        name: [int(size) if size.isdigit() else -1 for size in re.findall(r"[^][,]+", sizes)]
        for name, sizes in pairs
    }


def prepare(line, inputs):
    """A model whose every size varies, and the files that the line names."""
    inputs = {name: [f"{name}{n}" for n in range(len(shape))] for name, shape in inputs.items()}
    for name in filter(None, value_of("input_fp16_nodes", line).split(";")):
        inputs[name] = [1]
    inputs = inputs or {"images": [1, 3, 4, 4]}
    first = next(iter(inputs))
    nodes = [node("Neg", name, f"out{n}") for n, name in enumerate(inputs)]
    for entry in filter(None, value_of("out.nodes?", line).split(";")):
        if (name := entry.removesuffix(":0")) not in inputs:
            nodes.append(node("Abs", first, entry.replace(":", "_"), name))
    save_model(nodes, inputs, [each.output[0] for each in nodes])
    graphs.save(graphs.placeholder(first), graphs.node("y", "Neg", first))
    builder = GraphBuilder()
    builder.build_and_reset([builder.create_input(0, shape=[2]) * 2.0]).save_to_air("model.air")
    for flag, text in (("insert_op_conf", AIPP), ("fusion_switch_file", "VendorFusionPass:off")):
        if path := value_of(flag, line):
            Path(path).write_text(text)


def test_every_line_is_a_case():
    assert len(CASES) == len(re.findall("^(?:py)?atc", LINES, re.MULTILINE)) > 60


@pytest.mark.parametrize("outcome, title, line", CASES, ids=[case[1] for case in CASES])
def test_command(outcome, title, line):
    if title.startswith("E10054"):  # --soc_version is optional here, so this line is complete
        outcome = "ok"
    prepare(line, asked_shapes(line) if outcome == "ok" else {"x": [0] * 4, "y": [0] * 2})
    if value_of("om", line) == "model.om":
        compiled()

    result = atc(line)

    lines = result.out.splitlines()
    assert lines[0] == "ATC start working now, please wait for a moment."
    if outcome != "ok":
        assert (result.status, result.code) == (255, "E10055" if outcome == "refuse" else title[:6])
        assert outcome == "error" or "not supported" in lines[-1]
        assert list(Path().glob("*.om")) == []
        return
    assert (result.status, lines[-1]) == (0, "ATC run success, welcome to the next use."), (
        result.out
    )
    if output := value_of("output", line):
        model = runtime.load(f"{output}.om")
        if "model.air" in line:
            assert model.run([np.float32([1, 2])])[0].tolist() == [2, 4]
        elif "insert_op_conf" in line:
            assert model.inputs[0].dtype == np.uint8
        else:
            assert asked_shapes(line).items() <= shapes(model.inputs).items()
    for named in re.findall(r"writes (\S+)", title) + re.findall(r"--json=(\S+)", line):
        assert Path(named).is_file()
