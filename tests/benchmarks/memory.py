"""Whether memory stays flat, over 10,000 runs at varying shapes and over 200 loads and unloads.

Each figure comes from a new process, on Linux. Growth counts from the end of the first tenth.
"""

import gc
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import acl
import ge.compiler
import ge.runtime
from tests.benchmarks import contenders, workloads
from tests.benchmarks.costs import resident
from tests.models import sources

RUNS, LOADS = 10_000, 200


def varying_inputs():
    """Mostly short texts, so that it ends soon, in more shapes than any cache remembers."""
    random = np.random.default_rng(0)
    while True:
        limits = (9, 65) if random.random() < 0.05 else (3, 9)
        yield workloads.text(*random.integers(1, limits))


def runs(source, om):
    model, inputs = ge.runtime.load(om), varying_inputs()
    return RUNS, lambda: model.run(next(inputs))


def peer_runs(source, om):
    session, inputs = peer(source)(), varying_inputs()
    return RUNS, lambda: session.run(None, next(inputs))


def loads(source, om):
    return LOADS, lambda: ge.runtime.load(om).run(workloads.text(length=8))


def acl_loads(source, om):
    def step():
        model_id, code = acl.mdl.load_from_file(om)
        assert (code, acl.mdl.unload(model_id)) == (0, 0)

    return LOADS, step


def peer_loads(source, om):
    create = peer(source)
    return LOADS, lambda: create().run(None, workloads.text(length=8))


def peer(source):
    return contenders.onnxruntime_session(source, {}, threads=0, static=False)


CASES = {
    "Runs": runs,
    "Runs, ONNX Runtime": peer_runs,
    "Loads": loads,
    "Loads through acl": acl_loads,
    "Loads, ONNX Runtime": peer_loads,
}


def measure(case, source, om):
    """The most that is resident in each tenth. Nothing is collected by hand, as in a server."""
    (count, step), tenths = CASES[case](source, om), []
    gc.collect()
    for _ in range(10):
        tenths.append(0)
        for _ in range(count // 10):
            step()
            tenths[-1] = max(tenths[-1], resident("VmRSS"))
    return tenths


def report(source):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        om = Path(folder, "m.om")
        ge.compiler.compile(source).save(om)
        for case in CASES:
            command = [sys.executable, "-m", __spec__.name, case, source, om]
            tenths = json.loads(subprocess.check_output(command))
            figures = tenths[0], tenths[-1], max(tenths), tenths[-1] - tenths[0]
            rows.append([case, *(f"{mib:.1f}" for mib in figures)])
    contenders.print_table(["MiniLM-L6, MiB", "First tenth", "Last tenth", "Most", "Growth"], rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(*sys.argv[1:])))
    else:
        report(sources.minilm())
