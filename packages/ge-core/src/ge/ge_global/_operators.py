"""Looking for operators when a program initialises."""

from ge import ops
from ge.hooks import plugins


def find_operators() -> None:
    """Ask the plugins again: a program may have set ASCEND_CUSTOM_OPP_PATH since they were."""
    ops.operators()
    plugins().collect("ge_register_operators")
