"""Operators, each declared once; the builder; rule tables; inference; and the evaluator."""

from ge.ops._axes import axes_of, axis_of
from ge.ops._builder import BaseBuilder, Builder, ValueBuilder
from ge.ops._building import add_op
from ge.ops._evaluator import Evaluator, NodeEvaluator, Variables, evaluate
from ge.ops._expansion import expand_node, expansion
from ge.ops._fields import (
    ANY,
    BOOLS,
    COMPLEX,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    Attr,
    DynamicInput,
    DynamicOutput,
    DynamicSubgraph,
    Input,
    InputField,
    OpenInput,
    OptionalInput,
    Output,
    Subgraph,
    TypeSet,
)
from ge.ops._inference import infer_graph, infer_node, infer_where_possible
from ge.ops._operator import IMPLICIT, LITERAL, Elementwise, Operator, keeps_meaning
from ge.ops._prototype import Prototype
from ge.ops._registry import bind, find, lookup, operator, operators
from ge.ops._rules import Rules
from ge.ops._state import has_effects, latest_writes, storage_of
from ge.ops._term import Term
from ge.ops._turn_limit import TurnLimitError, limit_turns
from ge.ops._validation import misfits

__all__ = [
    "ANY",
    "BOOLS",
    "COMPLEX",
    "FLOATS",
    "IMPLICIT",
    "INTEGERS",
    "LITERAL",
    "NUMBERS",
    "REALS",
    "Attr",
    "BaseBuilder",
    "Builder",
    "DynamicInput",
    "DynamicOutput",
    "DynamicSubgraph",
    "Elementwise",
    "Evaluator",
    "Input",
    "InputField",
    "NodeEvaluator",
    "OpenInput",
    "Operator",
    "OptionalInput",
    "Output",
    "Prototype",
    "Rules",
    "Subgraph",
    "Term",
    "TurnLimitError",
    "TypeSet",
    "ValueBuilder",
    "Variables",
    "add_op",
    "axes_of",
    "axis_of",
    "bind",
    "evaluate",
    "expand_node",
    "expansion",
    "find",
    "has_effects",
    "infer_graph",
    "infer_node",
    "infer_where_possible",
    "keeps_meaning",
    "latest_writes",
    "limit_turns",
    "lookup",
    "misfits",
    "operator",
    "operators",
    "storage_of",
]
