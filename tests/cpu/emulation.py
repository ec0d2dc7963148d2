"""Run an artifact's code for a CPU that this machine is not, as a static program in an emulator.

Each buffer ends against an unmapped page, so an overrun is a fault here as under GE_CHECK_MEMORY.
"""

import importlib.util
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from ge.graph import dims, dtype_named
from ge_engine_cpu._execution.tables import FIRST_ARRAY_SLOT, kernel_name, truncated
from ge_engine_cpu._target import NEON, X86_LEVELS, Target
from ge_engine_cpu._tensors.sizes import CAPACITY_NAME, THREADS_NAME

_PAGE, _FIRST_BUFFER = 1 << 16, 1 << 28
_HIGH_INDEX = re.compile(r"(gather|scatter).*,%[xyz]mm(1[6-9]|[23]\d),\d\)")


@dataclass(frozen=True)
class Emulator:
    target: Target
    binutils: str  # the prefix of `as` and `ld`
    command: list
    installed: bool
    start: str
    """Calls the driver, and then writes the `count` buffers listed at `results`."""

    @property
    def available(self):
        return sys.platform == "linux" and self.installed and shutil.which(f"{self.binutils}ld")

    def load(self, segment, artifact, context):
        return lambda inputs, sizes: self._run(artifact, context.weights, inputs, sizes)

    def _run(self, artifact, weights, inputs, named):
        program, named = artifact.program, {**named, THREADS_NAME: 1, CAPACITY_NAME: 0}
        sizes = [dims.evaluate(dims.from_json(size), named) for size in program["sizes"]]
        outputs = [_poison([sizes[n] for n in s], dtype_named(t)) for t, s in program["outputs"]]
        kinds = {
            "inputs": inputs,
            "outputs": outputs,
            "weights": weights,
            "blobs": artifact.blobs[2:],
            "blocks": [_poison([sizes[n]], np.dtype("u1")) for n in program["blocks"]],
        }
        buffers = {f"{kind}{n}": a for kind, arrays in kinds.items() for n, a in enumerate(arrays)}
        frame = ["0"] * FIRST_ARRAY_SLOT
        frame += [name for name in buffers if name.startswith(("inputs", "outputs"))]
        source = [
            ".text; .global _start; _start:",
            self.start.format(end=8 * program["end"], count=len(outputs)),
            f".data; .balign 64; frame: .quad {', '.join(frame)}",
            f"words: .quad {', '.join(_words(program, sizes)) or 0}",
            "results:",
            *(f".quad outputs{n}, {output.nbytes}" for n, output in enumerate(outputs)),
        ]
        data = self._executed(source, buffers, artifact.blobs[:2])
        starts = np.cumsum([0, *(output.nbytes for output in outputs)])
        arrays = [
            np.frombuffer(data, output.dtype, output.size, start).reshape(output.shape)
            for output, start in zip(outputs, starts, strict=False)
        ]
        return truncated(program, arrays)

    def _executed(self, source, buffers, codes):
        with tempfile.TemporaryDirectory() as name:
            folder, address, link = Path(name), _FIRST_BUFFER, [f"{self.binutils}ld", "start.o"]
            for label, array in buffers.items():
                (folder / label).write_bytes(array.tobytes())
                lead = _PAGE - array.nbytes % _PAGE
                source.append(f'.section .{label}, "aw"; .zero {lead}; {label}: .incbin "{label}"')
                link.append(f"--section-start=.{label}={address:#x}")
                address += lead + array.nbytes + 4 * _PAGE
            for number, code in enumerate(codes):
                (folder / f"{number}.o").write_bytes(code.tobytes())
                link.append(f"{number}.o")
            (folder / "start.s").write_text("\n".join(source) + "\n")
            assemble = [f"{self.binutils}as", "-W", "start.s", "-o", "start.o"]
            subprocess.run(assemble, cwd=folder, check=True)
            linked = subprocess.run(link, cwd=folder, capture_output=True, text=True)
            if "undefined reference" in linked.stderr:
                pytest.skip("this kernel calls the C library")
            done = subprocess.run([*self.command, "a.out"], cwd=folder, capture_output=True)
            if b"exception 6" in done.stderr and _HIGH_INDEX.search(_disassembly(folder)):
                pytest.skip("Bochs takes a gather whose index is in zmm16-31 for an invalid opcode")
        if done.returncode:
            raise MemoryFault(done.stderr.decode())
        return done.stdout


class MemoryFault(Exception):
    """The emulated program crashed."""


def _disassembly(folder):
    return subprocess.check_output(["objdump", "-d", "a.out"], cwd=folder, text=True)


def _poison(shape, dtype):
    return np.full(int(np.prod(shape)) * dtype.itemsize, 0xFF, np.uint8).view(dtype).reshape(shape)


def _words(program, sizes):
    """The program's table, with addresses as the assembler's expressions."""
    words = [str(sizes[number]) for number in program["words"]]
    names = {"kernels": kernel_name, "words": "words + 8 * {}".format}
    for kind, pairs in program["bases"].items():
        for word, number in pairs:
            words[word] += f" + {names[kind](number) if kind in names else f'{kind}{number}'}"
    return words


EMULATORS = {
    "neon": Emulator(
        replace(NEON, features=(*NEON.features, "dotprod")),
        "aarch64-linux-gnu-",
        ["qemu-aarch64"],
        bool(shutil.which("qemu-aarch64")),
        """
        ldr x0, =words; ldr x1, =words + {end}; ldr x2, =frame; mov x3, 0; mov x4, 0; mov x5, 1
        bl run
        mov x0, 1; ldr x1, =results; mov x2, {count}; mov x8, 66; svc 0  // writev
        mov x0, 0; mov x8, 93; svc 0  // exit
        """,
    ),
    "avx512": Emulator(
        replace(X86_LEVELS[0], features=(*X86_LEVELS[0].features, "avx512vnni")),
        "x86_64-linux-gnu-",
        [sys.executable, str(Path(__file__).with_name("bochs.py"))],
        bool(importlib.util.find_spec("bochscpu")),
        """
        mov $words, %rdi; mov $words + {end}, %rsi; mov $frame, %rdx
        mov $0, %rcx; mov $0, %r8; mov $1, %r9
        call run
        mov $results, %rsi; mov ${count}, %rdx; ud2
        """,
    ),
}
