"""The text of `atc --help`."""

import textwrap
from collections.abc import Iterator

from ge.pyatc._flags import ACCEPTED, REFUSED, SECTIONS


def help_lines(program: str) -> Iterator[str]:
    yield f"usage: {program} <args>"
    yield ""
    yield "Compile an ONNX or AIR model for this CPU:"
    yield f"  {program} --model=model.onnx --framework=5 --output=model"
    for title, flags in SECTIONS.items():
        yield f"\n{title}:"
        for flag in flags:
            value = f"[={flag.values.shown}]" if flag.bare else f"={flag.values.shown}"
            yield f"  --{flag.name}{value}"
            yield _wrapped(flag.help, indent=6)
    yield "\nAccepted with a notice, as they tune Ascend hardware:"
    yield _wrapped(" ".join(f"--{flag.name}" for flag in ACCEPTED), indent=2)
    yield "\nNot supported:"
    for name, reason in REFUSED.items():
        yield _wrapped(f"--{name}: {reason}", indent=2)


def _wrapped(text: str, indent: int) -> str:
    margin = " " * indent
    return textwrap.fill(
        text, 100, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
