"""Protobuf's wire format by hand, with the published field numbers: a writer that is not ours."""

import struct

FLOAT, INT32, INT64 = 1, 7, 8


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, list):  # never packed, which a reader must also accept
        return b"".join(field(number, item) for item in value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def attrs(number, values):
    """Bytes stand for a ready-made AttrDef. Lists get no `val_type`."""
    numbers = {str: 2, int: 3, float: 4, bool: 5}

    def attribute(value):
        if isinstance(value, list):
            return field(1, field(numbers[type(value[0])], value))
        return value if isinstance(value, bytes) else field(numbers[type(value)], value)

    return field(number, [field(1, key) + field(2, attribute(v)) for key, v in values.items()])


def desc(shape=(), dtype=FLOAT, layout="ND", name="", **values):
    fields = field(1, name) + field(2, dtype) + field(3, field(1, list(shape))) + field(4, layout)
    return fields + attrs(5, values)


def tensor(shape, data, dtype=FLOAT):
    return field(12, field(1, desc(shape, dtype)) + field(2, data))


def op(name, type, inputs=(), *, ins=None, outs=None, subgraphs=(), **values):
    ins = [desc() for entry in inputs if not entry.endswith(":-1")] if ins is None else ins
    return b"".join(
        [
            field(1, name) + field(2, type) + field(5, list(inputs)) + attrs(10, values),
            field(33, ins) + field(34, [desc()] if outs is None else outs),
            field(35, list(subgraphs)) + field(99, "a field of a later release"),
        ]
    )


def data(name, shape=(), dtype=FLOAT, layout="ND", **values):
    return op(name, "Data", ins=[desc(shape, dtype)], outs=[desc(shape, dtype, layout)], **values)


def net_output(*inputs, ins=None):
    return op("Node_Output", "NetOutput", inputs, ins=ins, outs=[])


def graph(name, *ops, inputs=(), outputs=()):
    return field(1, name) + field(4, list(inputs)) + field(5, list(outputs)) + field(6, list(ops))


def model(*graphs):
    return field(7, list(graphs))


def fields(message):
    """The other way: every value in a message, by field number."""
    found, position = {}, 0

    def number():
        nonlocal position
        start = position
        while message[position] & 128:
            position += 1
        position += 1
        return sum((byte & 127) << 7 * n for n, byte in enumerate(message[start:position]))

    while position < len(message):
        tag = number()
        value = 4 if tag & 7 == 5 else number()
        if tag & 7:
            value, position = message[position : position + value], position + value
        found.setdefault(tag >> 3, []).append(value)
    return found
