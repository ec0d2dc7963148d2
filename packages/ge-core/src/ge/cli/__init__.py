"""The `ge` command. Its subcommands come from plugins, which may share the helpers here."""

from ge.cli._console import print_json, print_table
from ge.cli._main import main
from ge.cli._models import (
    add_input_arguments,
    add_model_argument,
    chosen_inputs,
    open_graph,
    open_model,
)

__all__ = [
    "add_input_arguments",
    "add_model_argument",
    "chosen_inputs",
    "main",
    "open_graph",
    "open_model",
    "print_json",
    "print_table",
]
