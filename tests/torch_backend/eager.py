"""Eager PyTorch is the oracle."""

import torch


def compiled(function, **settings):
    return torch.compile(function, backend="ge", **{"fullgraph": True} | settings)


def assert_same(actual, expected, tolerance=2e-5):
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def check(function, *args, tolerance=2e-5, **settings):
    assert_same(compiled(function, **settings)(*args), function(*args), tolerance)
