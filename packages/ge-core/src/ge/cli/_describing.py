"""A model's summary in words, for `atc` and `ge inspect`."""

from collections.abc import Mapping, Sequence
from typing import Any

Row = tuple[str, str]

_SHOWN = 8  # inputs or outputs; a language model has dozens of caches


def summary_rows(summary: Mapping[str, Any], *, brief: bool) -> list[Row]:
    rows = []
    for label in ("Inputs", "Outputs"):
        entries = summary[label.lower()]
        width = max((len(entry["name"]) for entry in entries), default=0)
        lines = [f"{entry['name']:{width}}  {entry['type']}" for entry in entries]
        if brief and len(lines) > _SHOWN:
            lines[_SHOWN - 1 :] = [f"and {len(lines) - _SHOWN + 1} more"]
        rows += under(label, lines)
    nodes = counts(summary["engines"])
    if summary["host_ops"] and len(summary["engines"]) > 1:
        nodes += f" ({counts(summary['host_ops'])})"
    memory = {"weights": "weight_bytes", "arena": "arena_bytes", "native cache": "native_bytes"}
    return [
        *rows,
        ("Fusions", counts(summary["facts"].get("fusions", {}))),
        ("Nodes", nodes),
        ("Memory", ", ".join(f"{part} {byte_size(summary[key])}" for part, key in memory.items())),
    ]


def under(label: str, lines: Sequence[str]) -> list[Row]:
    """Rows that share one label."""
    return [(label * (number == 0), line) for number, line in enumerate(lines or ["none"])]


def counts(by_name: Mapping[str, int]) -> str:
    ordered = sorted(by_name.items(), key=lambda item: -item[1])
    return ", ".join(f"{name} {count}" for name, count in ordered) or "none"


def byte_size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{count / 1024**power:.1f} {' KMGT'[power]}iB" if power else f"{count} B"
