"""Finding the file of a `FileConstant` that has only a `file_id`."""

import json

from ge.error import GeError
from ge.graph import Graph
from ge.options import Options, standard

_OPTION = standard.VALUE_BINS.key
_FORM = """JSON such as '{"weight_0": "weights/0.bin"}'"""


def locate_files(graph: Graph, options: Options) -> None:
    """Give each such node the `file_path` that the option has for its id."""
    paths = _paths_by_id(options)
    for node in graph.get_all_nodes():
        attrs = node.attrs
        if node.type != "FileConstant" or attrs.get("location") or attrs.get("file_path"):
            continue
        if not isinstance(file_id := attrs.get("file_id"), str) or not file_id:
            continue
        if file_id in paths:
            node.set_attr("file_path", paths[file_id])
        elif any(value.uses for value in node.outputs):
            raise GeError(
                f"{node} has the file_id {file_id!r}, for which the option {_OPTION} gives no "
                f"file; it takes {_FORM}",
                code="E10001",
            )


def _paths_by_id(options: Options) -> dict[str, str]:
    given = standard.VALUE_BINS.value(options) or "{}"
    try:
        paths = json.loads(given)
    except (ValueError, RecursionError):
        paths = None
    if not isinstance(paths, dict) or not all(isinstance(path, str) for path in paths.values()):
        raise GeError(f"option {_OPTION} is {given!r:.60}; it takes {_FORM}", code="E10001")
    return paths
