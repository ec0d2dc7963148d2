"""What a model costs apart from running: each figure comes from a new process, imports aside."""

import functools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import contenders, workloads

TEXTS = 32  # each brings other rows of a mapped embedding table into memory


def resident(field):
    """In MiB; 0 where there is no /proc."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith(field)), 0)


def measure(task, name, om):
    import ge.compiler
    import ge.runtime
    from tests.runtime.models import layer

    path, inputs = (make() for make in workloads.HEADLINE[name])
    if task == "onnxruntime":
        create = contenders.onnxruntime_session(path, inputs, 1, static=True)
    else:
        ge.runtime.load(layer().to_bytes())  # the imports that are otherwise made on first use
    if task == "compile":
        ge.compiler.optimize(
            Path(__file__).parents[1] / "data/onnx-cases/pool_ceil_mode/model.onnx"
        )
    if Path("/proc/self/clear_refs").exists():
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, start = resident("VmRSS"), time.perf_counter()
    if task == "compile":
        ge.compiler.compile(path, contenders.shape_option(inputs)).save(om)
        return {"seconds": time.perf_counter() - start}
    model = create() if task == "onnxruntime" else ge.runtime.load(om, threads=1)
    facts = {"seconds": time.perf_counter() - start}
    run = functools.partial(model.run, None) if task == "onnxruntime" else model.run
    run(inputs)
    facts["first_mib"] = resident("VmHWM") - before
    for seed in range(1, TEXTS) if "input_ids" in inputs else ():
        run(inputs | workloads.text(types=False, seed=seed))
    run(inputs)
    return facts | {"mib": resident("VmHWM") - before} | (model.summary() if task == "load" else {})


def in_new_processes(tasks, name, om, repeats):
    """The quickest of each task, taking turns."""

    def attempt(task):
        command = [sys.executable, "-m", __spec__.name, task, name, om]
        return json.loads(subprocess.check_output(command))

    rounds = [[*map(attempt, tasks)] for _ in range(repeats)]
    return [min(runs, key=lambda facts: facts["seconds"]) for runs in zip(*rounds, strict=True)]


def report(names):
    rows = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            om = Path(folder, "m.om")
            (built,) = in_new_processes(["compile"], name, om, repeats=2)
            loaded, peer = in_new_processes(["load", "onnxruntime"], name, om, repeats=7)
            lasting = om.stat().st_size - loaded["native_bytes"]
        source = sum(file.stat().st_size for file in workloads.HEADLINE[name][0]().parent.iterdir())
        rows.append(
            [
                name,
                f"{built['seconds']:.1f}",
                *(f"{facts['seconds'] * 1e3:.0f}" for facts in (loaded, peer)),
                *(f"{facts['mib']:.0f}" for facts in (loaded, peer)),
                f"{peer['first_mib']:.0f}",
                f"{loaded['arena_bytes'] / loaded['live_bytes_peak']:.2f}",
                f"{lasting / source:.2f}",
            ]
        )
    header = ["", "Compile, s", "Load, ms", "ORT session, ms", "Peak MiB", "ORT peak MiB"]
    contenders.print_table([*header, "ORT, first run", "Arena / live", ".om / source"], rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(*sys.argv[1:])))
    else:
        report(workloads.HEADLINE)
