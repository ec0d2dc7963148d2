"""The files and text behind the published methods of `Graph`."""

from pathlib import Path

from ge.formats import _dumps
from ge.graph import DumpFormat, Graph
from ge.graph._serializer import Serializer


class _Serializer:
    """Printing a graph does without protobuf, so AIR is imported only where it is used."""

    def save_air(self, graph: Graph, path: Path, external_weights: bool) -> None:
        from ge.formats import _air

        _air.save(graph, path, external_weights=external_weights)

    def load_air(self, path: Path) -> Graph:
        from ge.formats import _air

        return _air.load(path)

    def dump_text(self, graph: Graph, format: DumpFormat) -> str:
        return _dumps.dump_text(graph, format)

    def dump_to_file(self, graph: Graph, format: DumpFormat, suffix: str) -> None:
        labels = (graph.name, "0", suffix)
        _dumps.write_dumps(graph, [format], _dumps.Detail.NO_WEIGHTS, Path(), *labels)


SERIALIZER: Serializer = _Serializer()
