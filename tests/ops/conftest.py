import pytest

from tests.ops.harness import reset_draws


@pytest.fixture(autouse=True)
def _draw_the_same_numbers_in_any_order():
    reset_draws()
