import pytest

from ge import ops
from ge.custom_op._operator import kernels
from ge.ops._registry import _operators


@pytest.fixture(autouse=True)
def _forget_what_the_test_registers():
    before = [(table, dict(table)) for table in (ops.operators() and _operators, kernels)]
    yield
    for table, entries in before:
        table.clear()
        table.update(entries)
