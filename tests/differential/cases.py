"""A graph with its values, as an ONNX model and as text."""

from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.differential.values import FEEDS, is_fixed

MICROSOFT = "com.microsoft"


@dataclass(frozen=True)
class Case:
    """What no node makes is an input, or an initializer if it is constant."""

    nodes: list
    outputs: list
    values: dict
    opset: int

    def sources(self):
        return [self.values[name] for name in free_names(self.nodes, self.outputs)]

    def model(self):
        sources = self.sources()
        outputs = [
            declared(self.values[name], with_sizes=False)
            if name in self.values
            else onnx.ValueInfoProto(name=name)
            for name in self.outputs
        ]
        inputs = [declared(value) for value in sources if not value.constant]
        weights = [initializer(value) for value in sources if value.constant]
        graph = helper.make_graph(self.nodes, "g", inputs, outputs, weights)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def inputs(self, feed):
        return {value.name: value.data[feed] for value in self.sources() if not value.constant}

    def cut(self, nodes, outputs):
        """The part of `nodes` that `outputs` need."""
        wanted, kept = set(outputs), []
        for node in reversed(nodes):
            if wanted.intersection(node.output):
                wanted.update(reads(node))
                kept.insert(0, node)
        return replace(self, nodes=kept, outputs=outputs)

    def save(self, folder, stem):
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(self.model(), folder / f"{stem}.onnx")
        for feed in range(FEEDS):
            np.savez(folder / f"{stem}-{feed}.npz", **self.inputs(feed))

    def __str__(self):
        return "\n".join(self._lines(self.nodes, "    "))

    def _lines(self, nodes, indent):
        for node in nodes:
            attributes = [
                f"{a.name}={helper.get_attribute_value(a)}"
                for a in node.attribute
                if not a.HasField("g")
            ]
            operands = ", ".join([*map(self._show, node.input), *attributes])
            yield f"{indent}{', '.join(map(self._show, node.output))} = {node.op_type}({operands})"
            for name, graph in subgraphs(node).items():
                formals = ", ".join(self._show(info.name) for info in graph.input)
                yield f"{indent}  {name}({formals}) -> {', '.join(o.name for o in graph.output)}"
                yield from self._lines(graph.node, indent + "    ")

    def _show(self, name):
        if not name:
            return "_"
        value = self.values[name]
        if value.constant and value.data[0].size <= 10 and (not value.is_float or value.rank < 2):
            return str(value.data[0].tolist())
        sizes = ",".join(str(s[0]) if is_fixed(s) else "|".join(map(str, s)) for s in value.shape)
        return f"{'const' if value.constant else name}:{value.dtype}[{sizes}]"


def declared(value, with_sizes=True):
    """Sizes that are equal in every feed share a name."""
    shape = [s[0] if is_fixed(s) else "n" + "_".join(map(str, s)) for s in value.shape]
    element_type = helper.np_dtype_to_tensor_dtype(value.dtype)
    sizes = shape if with_sizes else [None] * value.rank
    return helper.make_tensor_value_info(value.name, element_type, sizes)


def initializer(value):
    return numpy_helper.from_array(value.data[0], value.name)


def subgraphs(node):
    return {a.name: a.g for a in node.attribute if a.HasField("g")}


def reads(node):
    """Its inputs, and what its subgraphs take from outside."""
    names = [name for name in node.input if name]
    for graph in subgraphs(node).values():
        own = {item.name for item in (*graph.input, *graph.initializer)}
        free = free_names(graph.node, [output.name for output in graph.output])
        names += [name for name in free if name not in own]
    return names


def free_names(nodes, outputs):
    """What is read, but not made by any of `nodes`."""
    made = {name for node in nodes for name in node.output}
    read = [*(name for node in nodes for name in reads(node)), *outputs]
    return [name for name in dict.fromkeys(read) if name not in made]
