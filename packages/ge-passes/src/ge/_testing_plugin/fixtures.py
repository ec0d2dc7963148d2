"""The pytest plugin. pytest loads it for every project, so it imports the compiler only on use."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ge.testing import Applied, Fuzzed


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ge", "Graph Engine passes")
    group.addoption("--ge-fuzz-cases", type=int, metavar="N", help="for the fixture fuzz_pass")
    group.addoption("--ge-fuzz-seed", type=int, metavar="N", help="likewise (default: 0)")


@pytest.fixture
def apply_passes() -> Callable[..., Applied]:
    """`ge.testing.apply_passes`."""
    from ge import testing

    return testing.apply_passes


@pytest.fixture
def fuzz_pass(request: pytest.FixtureRequest) -> Callable[..., Fuzzed]:
    """`ge.testing.fuzz_pass`, under the options --ge-fuzz-cases and --ge-fuzz-seed."""
    from ge import testing

    given = {name: request.config.getoption(f"ge_fuzz_{name}") for name in ("cases", "seed")}

    @functools.wraps(testing.fuzz_pass)
    def fuzz(*args: Any, **settings: Any) -> Fuzzed:
        __tracebackhide__ = True
        settings |= {name: number for name, number in given.items() if number is not None}
        return testing.fuzz_pass(*args, **settings)

    return fuzz
