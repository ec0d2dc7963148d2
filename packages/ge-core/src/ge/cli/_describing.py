"""A model's summary in words, for `atc` and `ge inspect`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ge.error import printable
from ge.hooks import Model

Row = tuple[str, str]

_SHOWN = 8  # inputs, outputs or gears; a language model has dozens of caches


def summary_of(model: Model) -> dict[str, Any]:
    """With its ranges and gears, if it has them."""
    return model.summary() | model.graph.size_limits.to_json()


def summary_rows(summary: Mapping[str, Any], *, brief: bool) -> list[Row]:
    rows = []
    for label in ("Inputs", "Outputs"):
        entries = summary[label.lower()]
        width = max((len(printable(entry["name"])) for entry in entries), default=0)
        lines = [f"{printable(entry['name']):{width}}  {entry['type']}" for entry in entries]
        rows += under(label, _shortened(lines) if brief else lines)
    if ranges := summary.get("size_ranges"):
        rows += under("Ranges", [f"{name} {low}~{high}" for name, (low, high) in ranges.items()])
    if gears := summary.get("gears"):
        values = [",".join(map(str, gear)) for gear in gears["values"]]
        listed = "; ".join(_shortened(values) if brief else values)
        rows.append(("Gears", f"{','.join(gears['symbols'])} = {listed}"))
    nodes = counts(summary["engines"])
    if summary["host_ops"] and len(summary["engines"]) > 1:
        nodes += f" ({counts(summary['host_ops'])})"
    memory = {"weights": "weight_bytes", "arena": "arena_bytes", "native cache": "native_bytes"}
    return [
        *rows,
        ("Fusions", counts(summary["facts"].get("fusions", {}))),
        ("Nodes", nodes),
        *_host_rows(summary, brief),
        ("Memory", ", ".join(f"{part} {byte_size(summary[key])}" for part, key in memory.items())),
    ]


def _host_rows(summary: Mapping[str, Any], brief: bool) -> list[Row]:
    """A line for each operator and reason. Where the host has every node, the reasons alone."""
    groups: dict[tuple[str, str], list[str]] = {}
    for node in summary.get("host_nodes", ()):
        groups.setdefault((node["type"], node["reason"]), []).append(repr(node["name"]))
    reasons = {reason for _, reason in groups}
    if len(groups) > 1 and len(reasons) == len(summary["engines"]) == 1:
        return [("On host", f"every node: {reasons.pop()}")]
    lines = []
    for (type, reason), names in groups.items():
        shown = f"{names[0]} and {len(names) - 1} more" if brief and names[1:] else ", ".join(names)
        lines.append(f"{type} {shown} ({reason})")
    return under("On host", _shortened(lines) if brief else lines) if lines else []


def _shortened(items: list[str]) -> list[str]:
    if len(items) <= _SHOWN:
        return items
    return [*items[: _SHOWN - 1], f"and {len(items) - _SHOWN + 1} more"]


def under(label: str, lines: Sequence[str]) -> list[Row]:
    """Rows that share one label."""
    return [(label * (number == 0), line) for number, line in enumerate(lines or ["none"])]


def counts(by_name: Mapping[str, int]) -> str:
    ordered = sorted(by_name.items(), key=lambda item: -item[1])
    return ", ".join(f"{name} {count}" for name, count in ordered) or "none"


def byte_size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{count / 1024**power:.1f} {' KMGT'[power]}iB" if power else f"{count} B"
