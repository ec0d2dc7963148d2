"""Telling a frozen graph from TensorFlow's other files, and saying how to get one from those."""

import re
from pathlib import Path

# A GraphDef starts with a node, and a node with its name.
_GRAPH_START = re.compile(rb"\x0a[\x80-\xff]{0,4}[\x01-\x7f]\x0a[\x01-\xff]")
_TEXT_START = re.compile(rb"(\xef\xbb\xbf)?(\s|#.*\n)*node\s*:?\s*[{<]")
_SAVED_MODEL_START = b"\x08\x01\x12"
_CHECKPOINT_NAME = re.compile(r"checkpoint|.*\.(ckpt(-\d+)?|index|meta|data-\d+-of-\d+)")

_CONSTANTS = (
    "from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2"
)
_FREEZE = "graph = convert_variables_to_constants_v2(function).graph.as_graph_def()"
_WRITE = 'tf.io.write_graph(graph, ".", "frozen.pb", as_text=False)'


def recognizes(path: Path) -> bool:
    """Whether `path` is a binary GraphDef, or one of the things that `how_to_freeze` knows."""
    return how_to_freeze(path) is not None or _GRAPH_START.match(_head(path)) is not None


def how_to_freeze(path: Path) -> str | None:
    """What `path` is and the lines that make a frozen graph of it, if it is not one already."""
    head, suffix = _head(path), path.suffix.lower()
    if any((path / name).is_file() for name in ("saved_model.pb", "saved_model.pbtxt")):
        return _saved_model(path)
    if (head.startswith(_SAVED_MODEL_START) and suffix == ".pb") or head.startswith(b"saved_model"):
        return _saved_model(path.parent)
    if head.startswith((b"\x89HDF", b"PK\x03\x04")) and suffix in (".keras", ".h5", ".hdf5"):
        return _keras_model(path)
    if _TEXT_START.match(head):
        return _text_graph(path)
    if head[4:8] == b"TFL3":
        return "a TensorFlow Lite model. Freeze the model that it was converted from"
    if (path / "checkpoint").is_file():
        return _checkpoint(f"tf.train.latest_checkpoint({str(path)!r})")
    if _CHECKPOINT_NAME.fullmatch(path.name.lower()) and not head.startswith(b"PK"):  # PyTorch's
        if path.name.lower() == "checkpoint":
            return _checkpoint(f"tf.train.latest_checkpoint({str(path.parent)!r})")
        return _checkpoint(repr(str(path if suffix.startswith(".ckpt") else path.with_suffix(""))))
    return None


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(1024)


def _script(kind: str, *lines: str, verb: str = "Freeze") -> str:
    script = "\n".join(f"  {line}" for line in ("import tensorflow as tf", *lines, _WRITE))
    return f"{kind}, not a frozen binary GraphDef. {verb} it, and compile frozen.pb:\n{script}"


def _saved_model(folder: Path) -> str:
    return _script(
        "a SavedModel",
        _CONSTANTS,
        f"model = tf.saved_model.load({str(folder)!r})",
        'function = model.signatures["serving_default"]',
        _FREEZE,
    )


def _keras_model(path: Path) -> str:
    return _script(
        "a Keras model",
        _CONSTANTS,
        f"model = tf.keras.models.load_model({str(path)!r}, compile=False)",
        "specs = [tf.TensorSpec(x.shape, x.dtype, x.name) for x in model.inputs]",
        "call = tf.function(lambda *x: model(list(x) if x[1:] else x[0], training=False))",
        "function = call.get_concrete_function(*specs)",
        _FREEZE,
    )


def _text_graph(path: Path) -> str:
    return _script(
        "a GraphDef in text form",
        "from google.protobuf import text_format",
        f'text = open({str(path)!r}, encoding="utf-8-sig").read()',
        "graph = text_format.Parse(text, tf.compat.v1.GraphDef())",
        verb="Convert",
    )


def _checkpoint(prefix: str) -> str:
    return _script(
        "a checkpoint",
        'outputs = ["OUTPUT_NODE"]  # the names of the nodes that you want',
        f"prefix = {prefix}  # with no .meta file, load it into its model and save that",
        "with tf.Graph().as_default(), tf.compat.v1.Session() as session:",
        '    tf.compat.v1.train.import_meta_graph(prefix + ".meta").restore(session, prefix)',
        "    freeze = tf.compat.v1.graph_util.convert_variables_to_constants",
        "    graph = freeze(session, session.graph_def, outputs)",
    )
