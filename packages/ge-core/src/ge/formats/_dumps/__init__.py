"""A graph as text, in the three published formats."""

import itertools
import re
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path

from ge.files import write_atomically
from ge.graph import DumpFormat, Graph

KINDS = {  # the name in DUMP_GRAPH_FORMAT, and the file name's start and end
    DumpFormat.kTxt: ("ge_proto", "ge_proto", ".txt"),
    DumpFormat.kOnnx: ("onnx", "ge_onnx", ".pbtxt"),
    DumpFormat.kReadable: ("readable", "ge_readable", ".txt"),
}

_numbers = itertools.count()


class Detail(IntEnum):
    """The values of `DUMP_GE_GRAPH`."""

    EVERYTHING = 1
    NO_WEIGHTS = 2
    TOPOLOGY = 3


def dump_text(graph: Graph, format: DumpFormat, detail: Detail = Detail.NO_WEIGHTS) -> str:
    if format is DumpFormat.kReadable:
        from ge.formats._dumps.readable import readable

        return readable(graph)
    from ge.formats import _air
    from ge.formats._dumps.netron import as_onnx

    everything = detail is Detail.EVERYTHING
    model = _air.encode(graph, weights=everything)
    if format is DumpFormat.kOnnx:
        model = as_onnx(model, attributes=detail is not Detail.TOPOLOGY, strings=everything)
    return _air.to_text(model)


def write_dumps(
    graph: Graph, formats: Iterable[DumpFormat], detail: Detail, folder: Path, *labels: str
) -> None:
    """Write `<kind>_<number>_<labels>`; the files of one dump share the number."""
    middle = "_".join([f"{next(_numbers):08d}", *map(_fit_for_file_name, labels)])
    for format in formats:
        _, start, end = KINDS[format]
        text = dump_text(graph, format, detail)
        with write_atomically(folder / f"{start}_{middle}{end}") as file:
            file.write(text.encode(errors="backslashreplace"))


def _fit_for_file_name(label: str) -> str:
    return re.sub(r"[^\w.+=@ -]", "_", label).encode()[:100].decode(errors="ignore")
