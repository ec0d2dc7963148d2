"""The values that a compiled model allows for its named sizes: ranges, or gears."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ge.graph.dims import MAX_SIZE

# Files hold the limits as JSON text, in these attributes of the graph.
ATTRIBUTES = ("size_ranges", "gears")


@dataclass(frozen=True)
class Gears:
    """The few combinations of values that some named sizes may take."""

    kind: str
    """"batch", "image" or "dims", by the flag that gave them."""
    symbols: tuple[str, ...]
    values: tuple[tuple[int, ...], ...]
    """For each gear, a value for each of `symbols`."""
    labels: tuple[tuple[int, ...], ...]
    """Each gear as callers name it. It differs where an input packs H into more rows (YUV)."""

    @property
    def sizes(self) -> list[dict[str, int]]:
        """For each gear, the value of each size by name."""
        return [dict(zip(self.symbols, gear, strict=True)) for gear in self.values]


@dataclass(frozen=True)
class SizeLimits:
    """What `--input_shape` and the gear flags said of a graph's sizes; see `Graph.size_limits`."""

    ranges: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The lowest and the highest value, for each size that has a range."""
    gears: Gears | None = None

    def range_of(self, name: str) -> tuple[int, int]:
        """The lowest and the highest value of the size `name`, whether or not it has a range."""
        return self.ranges.get(name, (0, MAX_SIZE))

    def clamp(self, name: str, size: int) -> int:
        """The value nearest to `size` that the range of `name` allows."""
        low, high = self.range_of(name)
        return min(max(size, low), high)

    def to_json(self) -> dict[str, Any]:
        """The keys `size_ranges` and `gears`, each only if there are any."""
        data: dict[str, Any] = {}
        if self.ranges:
            data["size_ranges"] = {name: list(ends) for name, ends in self.ranges.items()}
        if gears := self.gears:
            values, labels = [*map(list, gears.values)], [*map(list, gears.labels)]
            data["gears"] = {"kind": gears.kind, "symbols": list(gears.symbols), "values": values}
            data["gears"] |= {"labels": labels} if labels != values else {}
        return data


def from_attributes(attrs: Mapping[str, Any]) -> SizeLimits:
    ranges, record = (json.loads(attrs.get(key, "{}")) for key in ATTRIBUTES)
    gears = None
    if record:
        values = tuple(map(tuple, record["values"]))
        labels = tuple(map(tuple, record.get("labels", values)))
        gears = Gears(record["kind"], tuple(record["symbols"]), values, labels)
    return SizeLimits({name: (low, high) for name, (low, high) in ranges.items()}, gears)
