"""Cutting and padding rows into the batches that a model takes."""

import contextlib
from collections.abc import Mapping, Sequence

import numpy as np

from ge.error import GeError, InputError
from ge.graph import Array, TensorType, dims
from ge.hooks import Model

_USUAL_BATCH = 16  # rows


class BadRow(Exception):
    """`row` counts within the rows at hand, and is None if all are at fault."""

    def __init__(self, row: int | None, columns: Sequence[str], problem: str) -> None:
        super().__init__(f"column {' or '.join(map(repr, columns))}: {problem}")
        self.row = row


class Batcher:
    """Raises `GeError` if axis 0 of the model's inputs and outputs cannot count rows."""

    def __init__(self, model: Model, wanted: int | None) -> None:
        self._model, self._limits = model, model.graph.size_limits
        self._output_names = [info.name for info in model.outputs]
        self.inputs = model.inputs
        if not self.inputs:
            raise GeError("the model has no input for a column to feed")
        self._shapes: dict[str, Sequence[dims.Dim]] = {}
        for kind, infos in (("input", self.inputs), ("output", model.outputs)):
            for info in infos:
                if not isinstance(info.type, TensorType) or info.type.shape == ():
                    raise GeError(f"{kind} {info.name!r} is {info.type}, with no axis for rows")
                if kind == "input" and info.type.shape:
                    self._shapes[info.name] = info.type.shape
        self._axes = {shape[0] for shape in self._shapes.values()}
        if len(self._axes) > 1 and any(isinstance(axis, int) for axis in self._axes):
            listed = ", ".join(f"{info.name!r} {info.type}" for info in self.inputs)
            raise GeError(f"axis 0 of every input must count the rows, but they are {listed}")
        ranges = [self._limits.range_of(dims.symbol_name(axis) or "") for axis in self._axes]
        self._least = max((low for low, _ in ranges), default=1)
        largest = max(self._allowed({}), default=None)
        most = largest or min((high for _, high in ranges), default=dims.MAX_SIZE)
        self.most_rows = min(wanted or largest or max(_USUAL_BATCH, self._least), most)

    def run(self, columns: Mapping[str, Sequence[Array]], count: int) -> dict[str, Sequence[Array]]:
        """Each output's rows, in order: one array if the inputs' rows all have one shape."""
        groups: dict[tuple[tuple[int, ...], ...], list[int]] = {}
        for row in range(count):
            shapes = tuple(
                rows[row].shape if isinstance(rows, list) else () for rows in columns.values()
            )
            groups.setdefault(shapes, []).append(row)
        order: list[int] = []
        batches = []
        for members in groups.values():
            allowed = self._allowed({name: rows[members[0]] for name, rows in columns.items()})
            step = min(self.most_rows, max(allowed, default=self.most_rows))
            for start in range(0, len(members), step):
                order += (chosen := members[start : start + step])
                batches.append(self._run_batch(columns, chosen, allowed))
        outputs: dict[str, Sequence[Array]] = {}
        for name, parts in zip(self._output_names, zip(*batches, strict=True), strict=True):
            if len(groups) == 1 and len({part.shape[1:] for part in parts}) == 1:
                outputs[name] = np.concatenate(parts)  # type: ignore[assignment]
            else:
                rows = [row for part in parts for row in part]
                outputs[name] = [rows[position] for position in np.argsort(order)]
        return outputs

    def _allowed(self, row: Mapping[str, Array]) -> list[int]:
        """The batch sizes that the model takes for rows like `row`; empty if it has no list."""
        axis, gears = next(iter(self._axes), None), self._limits.gears
        if axis is None or isinstance(axis, int):
            return [] if axis is None else [axis]
        if gears is None or (name := dims.symbol_name(axis)) not in gears.symbols:
            return []
        known = {
            dims.symbol_name(dim): size
            for column, value in row.items()
            for dim, size in zip(self._shapes[column][1:], np.shape(value), strict=False)
        }
        fitting = (g for g in gears.sizes if all(known.get(s, n) == n for s, n in g.items()))
        return [gear[name] for gear in fitting]

    def _run_batch(
        self, columns: Mapping[str, Sequence[Array]], chosen: list[int], allowed: Sequence[int]
    ) -> list[Array]:
        try:
            results = self._model.run(feeds := self._feeds(columns, chosen, allowed))
        except InputError:
            for row in chosen:
                self._check_alone(self._feeds(columns, [row], allowed), row)
            raise
        size = len(next(iter(feeds.values())))
        for name, result in zip(self._output_names, results, strict=True):
            if result.shape[:1] != (size,):
                raise GeError(
                    f"output {name!r} has shape {list(result.shape)} for {size} rows, so it cannot "
                    "be a column. Compile the model without it, with --out_nodes"
                )
        return [result[: len(chosen)] for result in results]

    def _feeds(
        self, columns: Mapping[str, Sequence[Array]], chosen: list[int], allowed: Sequence[int]
    ) -> dict[str, Array]:
        """Padded with copies of the last row, as zeros may be no valid input."""
        size = min((n for n in allowed if n >= len(chosen)), default=max(len(chosen), self._least))
        padded = chosen + chosen[-1:] * (size - len(chosen))
        return {
            name: rows[padded]
            if isinstance(rows, np.ndarray)
            else np.stack([rows[n] for n in padded])
            for name, rows in columns.items()
        }

    def _check_alone(self, feeds: Mapping[str, Array], row: int) -> None:
        """If the row fails, blame the columns that the error names, or that zeros would mend."""
        try:
            self._model.run(feeds)
        except InputError as error:
            blamed = [name for name in feeds if f"input {name!r}" in str(error)]
            for name in () if blamed else feeds:
                with contextlib.suppress(GeError):
                    self._model.run({**feeds, name: np.zeros_like(feeds[name])})
                    blamed.append(name)
            raise BadRow(row, blamed or list(feeds), str(error)) from None
