"""Protobuf message classes made from a table, so that no generated code ties us to one release."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

__all__ = ["Fields", "message_classes"]

Fields = Sequence[tuple[int, str, str]]
"""Number, name and type. `T[]` is a repeated field, and `T{}` a map from string to `T`."""

_Field = descriptor_pb2.FieldDescriptorProto


def message_classes(
    package: str,
    messages: Mapping[str, Fields],
    enums: Mapping[str, Sequence[str]],
    *,
    unions: Collection[str] = (),
    syntax: str = "proto3",
) -> dict[str, Any]:
    """A class for each of `messages`, by name. An enum's members are numbered from 0.

    All the fields of a message that is named in `unions` form a oneof.
    """
    file = descriptor_pb2.FileDescriptorProto(name="schema.proto", package=package, syntax=syntax)
    for name, members in enums.items():
        enum = file.enum_type.add(name=name)
        for number, member in enumerate(members):
            enum.value.add(name=member, number=number)
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for field in fields:
            _add_field(message, *field)
        if name in unions:
            message.oneof_decl.add(name="value")
            for member_field in message.field:
                member_field.oneof_index = 0
    declared = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return {
        name: message_factory.GetMessageClass(descriptor)
        for name, descriptor in declared.message_types_by_name.items()
    }


def _add_field(message: descriptor_pb2.DescriptorProto, number: int, name: str, type: str) -> None:
    if type.endswith("{}"):
        entry = message.nested_type.add(name=f"{name.title().replace('_', '')}Entry")
        entry.options.map_entry = True
        _add_field(entry, 1, "key", "string")
        _add_field(entry, 2, "value", type.removesuffix("{}"))
        type = f"{entry.name}[]"
    label = _Field.LABEL_REPEATED if type.endswith("[]") else _Field.LABEL_OPTIONAL
    field, element = message.field.add(name=name, number=number, label=label), type.rstrip("[]")
    if (scalar := f"TYPE_{element.upper()}") in _Field.Type.keys():  # noqa: SIM118 (not a dict)
        field.type = _Field.Type.Value(scalar)
    else:
        field.type_name = element
