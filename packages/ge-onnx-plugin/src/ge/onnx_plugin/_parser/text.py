"""Names that are not UTF-8. Some exporters write them, and protobuf then gives bytes for text."""

from collections.abc import Iterator, Sequence
from typing import Any

import onnx
from google.protobuf.message import Message

_UNREAD = frozenset({"doc_string", "metadata_props", "training_info", "value_info"})


def with_readable_names(model: onnx.ModelProto) -> onnx.ModelProto:
    """`model`, or a copy in which such bytes are written as escapes."""
    if next(_undecodable(model), None) is None:
        return model
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for message, name in list(_undecodable(copy)):
        value = getattr(message, name)
        if isinstance(value, bytes):
            setattr(message, name, decoded(value))
        else:
            value[:] = [*map(decoded, value)]
    return copy


def _undecodable(root: Message) -> Iterator[tuple[Message, str]]:
    pending = [root]
    while pending:
        message = pending.pop()
        for field, value in _fields(message):
            if field.type == field.TYPE_MESSAGE and field.name not in _UNREAD:
                pending += [value] if isinstance(value, Message) else value
            elif field.type == field.TYPE_STRING and field.name not in _UNREAD:
                texts = [value] if isinstance(value, str | bytes) else value
                if bytes in map(type, texts):
                    yield message, field.name


def _fields(message: Message) -> Sequence[tuple[Any, Any]]:
    if not isinstance(message, onnx.TensorProto):
        return message.ListFields()
    fields = message.DESCRIPTOR.fields_by_name  # listing them all would copy the weights
    return [(fields[name], getattr(message, name)) for name in ("name", "external_data")]


def decoded(text: str | bytes) -> str:
    return text if isinstance(text, str) else text.decode(errors="backslashreplace")
