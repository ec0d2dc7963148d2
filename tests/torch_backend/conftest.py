"""Every test here needs PyTorch, and a warning from GE fails it unless the test expects one."""

import importlib.util
import warnings

import pytest

from ge import compiler
from ge.error import GeWarning

if not all(map(importlib.util.find_spec, ["torch", "ge_torch"])):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(autouse=True)
def _fresh_torch():
    import torch

    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("error", GeWarning)
        yield


@pytest.fixture
def built(monkeypatch):
    """The models that GE compiles during the test."""
    models, compile = [], compiler.compile

    def record(*args, **kwargs):
        models.append(compile(*args, **kwargs))
        return models[-1]

    monkeypatch.setattr(compiler, "compile", record)
    return models
