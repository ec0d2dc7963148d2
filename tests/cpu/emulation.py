"""Run the AArch64 code of an artifact under qemu-user, as a static program with no C library."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from ge.graph import dims, dtype_named
from ge.runtime import ArenaPlan
from ge_engine_cpu._execution.tables import FIRST_ARRAY_SLOT, kernel_name
from ge_engine_cpu._tensors.sizes import THREADS_NAME

TOOLS = ["qemu-aarch64", "aarch64-linux-gnu-as", "aarch64-linux-gnu-ld"]
AVAILABLE = all(map(shutil.which, TOOLS))

_START = """
.text
.global _start
_start: ldr x0, =words; ldr x1, =words + {end}; ldr x2, =frame; mov x3, 0
        mov x4, 0; mov x5, 1; bl run
        mov x0, 1; ldr x1, =results; ldr x2, ={length}; mov x8, 64; svc 0  // write
        mov x0, 0; mov x8, 93; svc 0  // exit
.data
"""


def load(engine, segment, artifact, context):
    return lambda inputs, sizes: _run(artifact, context.weights, inputs, sizes)


def _run(artifact, weights, inputs, named):
    program = artifact.program
    sizes = [dims.evaluate(dims.from_json(s), {**named, THREADS_NAME: 1}) for s in program["sizes"]]
    offsets, arena = ArenaPlan(program["stacking"]).offsets([sizes[n] for n in program["blocks"]])
    bases = {
        "kernels": kernel_name,
        "weights": "weights{}".format,
        "blobs": "blobs{}".format,
        "words": "words + 8 * {}".format,
        "blocks": offsets.__getitem__,
    }
    words = [str(sizes[number]) for number in program["words"]]
    for kind, pairs in program["bases"].items():
        for word, number in pairs:
            words[word] += f" + {bases[kind](number)}"
    outputs = [np.empty([sizes[n] for n in s], dtype_named(t)) for t, s in program["outputs"]]
    starts = np.cumsum([0, *(output.nbytes for output in outputs)])
    frame = ["0", "arena", *["0"] * (FIRST_ARRAY_SLOT - 2)]
    frame += [f"inputs{n}" for n in range(len(inputs))] + [f"results + {s}" for s in starts[:-1]]
    lines = [
        _START.format(end=8 * program["end"], length=starts[-1]),
        f"frame: .quad {', '.join(frame)}",
        f"words: .quad {', '.join(words)}",
        f".balign 64; arena: .zero {arena}; results: .zero {starts[-1]}",
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind, arrays in (
            ("inputs", inputs),
            ("weights", weights),
            ("blobs", artifact.blobs[2:]),
        ):
            for number, array in enumerate(arrays):
                (folder / f"{kind}{number}").write_bytes(array.tobytes())
                lines.append(f'.balign 64; {kind}{number}: .incbin "{kind}{number}"')
        (folder / "start.s").write_text("\n".join(lines) + "\n")
        (folder / "driver.o").write_bytes(artifact.blobs[0].tobytes())
        (folder / "kernels.o").write_bytes(artifact.blobs[1].tobytes())
        subprocess.run([TOOLS[1], "-W", "start.s", "-o", "start.o"], cwd=folder, check=True)
        objects = ["start.o", "driver.o", "kernels.o"]
        linked = subprocess.run([TOOLS[2], *objects], cwd=folder, capture_output=True, text=True)
        if "undefined reference" in linked.stderr:
            pytest.skip("this kernel calls the C library")
        data = subprocess.run(
            [TOOLS[0], "a.out"], cwd=folder, capture_output=True, check=True
        ).stdout
    return [
        np.frombuffer(data, output.dtype, output.size, start).reshape(output.shape)
        for output, start in zip(outputs, starts, strict=False)
    ]
