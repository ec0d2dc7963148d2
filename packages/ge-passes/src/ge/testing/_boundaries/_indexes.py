"""Values for the integer inputs of a rewrite that serve as indexes or as counts.

Most integers are invalid there, and a trial proves nothing once the old side refuses one element.
So each trial fills one input with a single number.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ge import ops
from ge.graph import Array, Graph, Node, Value, dims
from ge.ops.families import Gathers
from ge.testing._seeding import Trial, integer_uses

_TAKES_INDEXES = re.compile("Gather|Scatter|Index|Embedding")
_COUNTS = (0, 1, 2, 3, -1)  # small, since they may become sizes
_MOST_CONSTANTS = 6


def index_trials(
    before: Graph, arrays: Sequence[Any], constants: Sequence[float]
) -> Iterator[Trial]:
    """For an index: both ends of its axis, just past them, and the rewrite's constants."""
    whole = [int(number) for number in constants if number == int(number)][:_MOST_CONSTANTS]
    for position, (value, array) in enumerate(zip(before.inputs, arrays, strict=True)):
        if not _is_open_integer(value, array) or not (users := integer_uses(value)):
            continue
        numbers = list(_COUNTS)
        if all(port == 1 and _TAKES_INDEXES.search(user.type) for user, port in users):
            ends = [length for user, _ in users for length in _indexed_lengths(user)]
            numbers = [-1, 0, *(n for end in ends for n in (end - 1, end, -end))]
            numbers += [number + step for number in whole for step in (0, 1, -1)]
        bounds = np.iinfo(array.dtype)
        for number in dict.fromkeys(n for n in numbers if bounds.min <= n <= bounds.max):
            inputs = list(arrays)
            inputs[position] = np.full_like(array, number)
            label = f"{value.node.name!r} filled with {number}"
            yield Trial(label, inputs, is_real=False, is_boundary=True)


def table_sweep(before: Graph, after: Graph, arrays: Sequence[Any]) -> Iterator[Trial]:
    """Trials that between them read every row of each table that the rewrite made or changed.

    A product reads all its weights in any run, but a lookup reads only a few rows.
    """
    kept = {id(table) for node in before.ops if (table := _table_of(node)) is not None}
    rows = {}
    for position, (value, array) in enumerate(zip(after.inputs, arrays, strict=True)):
        if _is_open_integer(value, array):
            tables = ((user, _table_of(user)) for user, _ in integer_uses(value))
            changed = [
                user for user, table in tables if table is not None and id(table) not in kept
            ]
            if lengths := [length for user in changed for length in _indexed_lengths(user)]:
                rows[position] = min(max(lengths), int(np.iinfo(array.dtype).max))
    turns = max((math.ceil(n / arrays[i].size) for i, n in rows.items()), default=0)
    for turn in range(turns):
        inputs = list(arrays)
        for position, count in rows.items():
            like = arrays[position]
            indexes = np.arange(turn * like.size, (turn + 1) * like.size) % count
            inputs[position] = indexes.astype(like.dtype).reshape(like.shape)
        yield Trial("indexes that run through a table", inputs, is_real=False)


def _is_open_integer(value: Value, array: Any) -> bool:
    """Whether it is an integer tensor whose elements do not follow from the model's sizes."""
    is_integer = isinstance(array, np.ndarray) and array.dtype.kind in "iu"
    return is_integer and array.size > 0 and value.content is None


def _table_of(node: Node) -> Array | None:
    table = node.inputs[0] if isinstance(ops.bind(node), Gathers) else None
    return table.constant if table is not None and table.is_constant else None


def _indexed_lengths(node: Node) -> list[int]:
    """The fixed lengths of the axes that the node's indexes may select from."""
    operator = ops.bind(node)
    try:
        shape = node.inputs[0].shape if node.inputs[0] else ()
        if isinstance(operator, Gathers):
            shape = (shape[operator.gathered_axis],)
    except dims.Unknown:
        return []
    return [length for length in shape if isinstance(length, int) and length]
