"""Graphs written as expressions. The operator functions are in `ge.es.all`."""

from ge.es._packages import get_plugin, list_plugins
from ge.es._scopes import attr_scope, control_dependency_scope
from ge.es.graph_builder import GraphBuilder, InputType
from ge.es.tensor_holder import TensorHolder

__all__ = [
    "GraphBuilder",
    "InputType",
    "TensorHolder",
    "attr_scope",
    "control_dependency_scope",
    "get_plugin",
    "list_plugins",
]
