# Generated from the operators' declarations by `python -m ge.es._stub`. Do not edit.
# ruff: noqa
# fmt: off

from collections.abc import Sequence
from typing import Any, NamedTuple

from ge.es.graph_builder import GraphBuilder
from ge.es.tensor_holder import TensorHolder
from ge.es.tensor_like import Operand
from ge.graph import DataType, Graph, Tensor

def __getattr__(name: str) -> Any: ...  # the operators that plugins declare

def Const(value: Tensor | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The tensor in `value`.'

def Constant(value: Tensor | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The tensor in `value`.'

def Data(x: Operand, index: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Graph input number `index`. Its port `x` stays unconnected.'

def Identity(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` itself.'

def NetOutput(input: Sequence[Operand], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "Its inputs, in order, are the graph's outputs."

def Transpose(x: Operand, perm: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Output axis i is axis `perm[i]` of `x`.'

def TransposeD(x: Operand, perm: Sequence[int], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Transpose`, with `perm` as an attribute.'

Matmul = MatMul
