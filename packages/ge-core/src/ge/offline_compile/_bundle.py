"""The bundle file: a header, the length of each model, and then their `.om` images."""

import itertools
import os
import struct
import zlib
from collections.abc import Iterator, Sequence

from ge.error import GeError
from ge.files import user_path
from ge.graph import Array, Node, TensorType
from ge.hooks import Model, plugins

_VERSION = 1
_MAGIC = b"\x89GEOB\r\n\x1a"
_HEADER = struct.Struct("<8sIIQ")  # magic, version, CRC-32 of what follows, number of models
_LENGTH = struct.Struct("<Q")


def pack(models: Sequence[Model]) -> bytes:
    _check_variables_agree(models)
    images = [model.to_bytes() for model in models]
    pieces = [*(_LENGTH.pack(len(image)) for image in images), *images]
    crc = 0
    for piece in pieces:
        crc = zlib.crc32(piece, crc)
    return b"".join([_HEADER.pack(_MAGIC, _VERSION, crc, len(images)), *pieces])


def load_bundle(
    path: str | os.PathLike[str] | bytes,
    *,
    threads: int | None = None,
    trust_native_code: bool = True,
) -> list[Model]:
    """Open a bundle, or its bytes, as `ge.runtime.load` opens a model.

    The models come in the order in which they were given, and share their variables by name.
    """
    name = "the bundle" if isinstance(path, bytes) else repr(os.fspath(path))
    try:
        data = path if isinstance(path, bytes) else user_path(path).read_bytes()
        models = [_load(bytes(image), threads, trust_native_code) for image in _unpack(data)]
    except OSError as error:
        raise GeError(f"cannot load {name}: {error.strerror or error}", code="E10410") from error
    except GeError as error:
        raise GeError(f"cannot load {name}: {error}", code=error.code) from error
    shared: dict[str, Array] = {}
    for model in models:
        model.variables = shared
        for node in _variables(model):
            if "value" in node.attrs:  # a first value holds for the models that state none, too
                shared.setdefault(node.name, node.attrs["value"].numpy())
    return models


def _unpack(data: bytes) -> list[memoryview]:
    if not data.startswith(_MAGIC):
        raise GeError(
            "it is not a bundle from this engine's bundle_save_model. A single model opens with "
            "ge.runtime.load or acl.mdl.load_from_file",
            code="E10041",
        )
    if len(data) < _HEADER.size:
        raise _damaged("it is cut short")
    _, version, crc, count = _HEADER.unpack_from(data)
    if not 1 <= version <= _VERSION:
        raise GeError(
            f"it has bundle format version {version}, and this release reads up to {_VERSION}. "
            "Upgrade, or build it again",
            code="E10041",
        )
    body, table_size = memoryview(data)[_HEADER.size :], count * _LENGTH.size
    if zlib.crc32(body) != crc:
        raise _damaged("its checksum does not match")
    lengths = _LENGTH.iter_unpack(body[:table_size]) if table_size <= len(body) else ()
    edges = list(itertools.accumulate((length for (length,) in lengths), initial=table_size))
    if edges[-1] != len(body):
        raise _damaged(f"it does not hold the {count} models that it announces")
    return [body[start:end] for start, end in itertools.pairwise(edges)]


def _damaged(how: str) -> GeError:
    return GeError(f"it is damaged: {how}. Copy or build it again", code="E13005")


def _load(image: bytes, threads: int | None, trust_native_code: bool) -> Model:
    model: Model | None = plugins().first(
        "ge_load_model", source=image, threads=threads, trust_native_code=trust_native_code
    )
    if model is None:
        raise GeError("nothing is installed that can load a model; install ge-runtime")
    return model


def _variables(model: Model) -> Iterator[Node]:
    return (node for graph in model.graph.walk() for node in graph.nodes if node.type == "Variable")


def _check_variables_agree(models: Sequence[Model]) -> None:
    first_seen: dict[str, tuple[int, TensorType]] = {}
    for index, model in enumerate(models):
        for node in _variables(model):
            own = node.outputs[0].type
            if isinstance(own, TensorType) and own.is_static:
                first, other = first_seen.setdefault(node.name, (index, own))
                if own != other:
                    raise GeError(
                        f"the variable {node.name!r} is {other} in graph {first} of the bundle, "
                        f"but {own} in graph {index}. A name is one variable; rename either"
                    )
