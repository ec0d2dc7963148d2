import json
import subprocess
import sys
from pathlib import Path

from tests.runtime.models import layer


def test_the_profile_names_the_users_nodes_and_counts_their_work():
    layer().save("m.om")
    command = [sys.executable, "-m", "ge.cli", "bench", "m.om", "--runs=3", "--profile"]
    report = json.loads(subprocess.check_output([*command, "--trace=t.json", "--json"]))

    product, softmax = report["kernels"]
    assert (product["nodes"], softmax["nodes"]) == (["MatMul", "Relu"], ["SoftmaxV2", "Add"])
    assert round(product["gflops"] * product["ms"] * 1e6) == 2 * report["inputs"]["x"][0] * 40 * 70
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    assert [(event["name"], event["ph"]) for event in events] == [
        ("MatMul", "X"),
        ("SoftmaxV2", "X"),
    ]
    assert "GFLOP/s" in subprocess.check_output(command, text=True)
