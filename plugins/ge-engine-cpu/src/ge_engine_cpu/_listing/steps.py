"""Steps as text.

Product of 'fc1', 'relu1'
    a: input0 float32[batch, 64]
    b: weight 'fc1.weight' float32[2, 64, 16]
    epilogue: Relu(add(result, weight 'fc1.bias' float32[batch, 32] strides [0, 1]))
    out: output0 float32[batch, 32]
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

from ge.graph import dims, dtype_name
from ge.ops import Operator
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors import formulas
from ge_engine_cpu._tensors.buffers import Boundary, Buffer, Temporary, Weight
from ge_engine_cpu._tensors.formulas import Formula
from ge_engine_cpu._tensors.views import View


class StepPrinter:
    """Prints the steps of one segment, which share the names of its buffers."""

    def __init__(self, boundary_names: list[str]) -> None:
        self._boundary_names = boundary_names
        self._temporaries: dict[Buffer, str] = {}

    def lines(self, step: Step) -> Iterator[str]:
        """The step's own fields, then what it computes last and where that goes."""
        last = ("epilogue", "out", "borders")
        own = (
            f.name for f in dataclasses.fields(step) if f.repr and f.name not in (*last, "nodes")
        )
        for name in (*own, *last):
            field = getattr(step, name)
            for item in field if isinstance(field, list) else [field]:
                if isinstance(item, Step):
                    yield f"{name}: {item.name}"
                    yield from (f"    {line}" for line in self.lines(item))
                elif item is not None and item is not formulas.RESULT:
                    *shared, text = self._formula(item) if isinstance(item, Formula) else [item]
                    yield from shared
                    yield f"{name}: {self._view(text) if isinstance(text, View) else text}"

    def _formula(self, formula: Formula) -> list[str]:
        """Lines that name the terms used more than once, and then the formula."""
        uses = [operand for term in formula.terms for operand in term.operands]
        texts: dict[Formula, str] = {}
        lines: list[str] = []
        for term in formula.terms:
            texts[term] = self._term(term, [texts[operand] for operand in term.operands])
            if term.operands and uses.count(term) > 1:
                lines.append(f"v{len(lines)} = {texts[term]}")
                texts[term] = f"v{len(lines) - 1}"
        return [*lines, texts[formula]]

    def _term(self, term: Formula, operands: list[str]) -> str:
        match term:
            case formulas.Apply():
                return f"{_function_name(term.function)}({', '.join(operands)})"
            case formulas.Load():
                return self._view(term.view)
            case formulas.Lookup():
                return f"look_up({self._view(term.view)}, {operands[0]})"
            case formulas.Position():
                return f"position({dims.show(term.view.strides)})"
            case formulas.Checked():
                return f"checked({operands[0]}, {term.size})"
            case formulas.Number():
                return str(term.value)
            case formulas.Size():
                return str(term.dim)
        return "result"

    def _view(self, view: View) -> str:
        """Strides and offset are left out where it is row-major from the buffer's start."""
        text = f"{self._buffer(view.buffer)} {dtype_name(view.dtype)}{dims.show(view.shape)}"
        if view.strides != View.over(view.buffer, view.shape).strides:
            text += f" strides {dims.show(view.strides)}"
        return text if view.offset == 0 else f"{text} from {view.offset}"

    def _buffer(self, buffer: Buffer) -> str:
        if isinstance(buffer, Temporary):
            return self._temporaries.setdefault(buffer, f"t{len(self._temporaries)}")
        if isinstance(buffer, Boundary):
            return self._boundary_names[min(buffer.number, len(self._boundary_names) - 1)]
        return f"weight {buffer.name!r}" if isinstance(buffer, Weight) else "constant"


def _function_name(function: Callable[..., Any]) -> str:
    """The operator or the type that it is bound to, else its name or that of the rule it is in."""
    if isinstance(function, formulas.Conversion):
        return dtype_name(function.dtype)
    if isinstance(function, functools.partial):
        bound = [given for given in function.args if isinstance(given, Operator)]
        return bound[0].node.type if bound else _function_name(function.func)
    names = getattr(function, "__qualname__", "function").split(".")
    return next((name for name in reversed(names) if not name.startswith("<")), "f").strip("_")
