"""Programs and files of every release keep working. Additions are allowed."""

import importlib.util
import pkgutil
from pathlib import Path

import numpy as np
import pytest

from ge.compiler import compile
from ge.error import InputError
from ge.offline_compile import load_bundle
from ge.runtime import load
from tests.air.test_onnx_cases import tensors
from tests.releases import surface
from tests.releases.write_files import WEIGHT

DATA = Path(__file__).parents[1] / "data"
each_release = pytest.mark.parametrize(
    "release", sorted(DATA.glob("release-*")), ids=lambda p: p.name
)


def accepts(new, old):
    """Whether every call that fitted the parameters `old` means the same with `new`."""
    if not isinstance(old, list):
        return old is None or new == old
    if not isinstance(new, list):
        return False
    by_name = {parameter.lstrip("/:").partition("=")[0]: parameter for parameter in new}
    for place, parameter in enumerate(old):
        name, _, default = parameter.lstrip("/:").partition("=")
        if parameter.startswith("*"):
            match = next((p for p in new if p.count("*", 0, 2) == parameter.count("*", 0, 2)), None)
        elif parameter.startswith(":"):
            match = by_name.get(name)
        else:
            match = new[place] if place < len(new) and new[place][0] not in ":*" else None
            if match and not parameter.startswith("/") and match.partition("=")[0] != name:
                return False
        if match is None or (default and match.partition("=")[2] != default):
            return False
        by_name.pop(match.lstrip("/:").partition("=")[0], None)
    return all("=" in added or added.startswith("*") for added in by_name.values())


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        ("a b=1 :c=2", True),
        ("a=0 b=1 c=2 d=3 **more", True),
        ("x b=1 :c=2", False),
        ("a b=5 :c=2", False),
        ("a b :c=2", False),
        ("a :b=1 :c=2", False),
        ("a d=3 b=1 :c=2", False),
        ("a b=1", False),
        ("a b=1 :c=2 :d", False),
    ],
)
def test_the_rule_for_signatures(new, fits):
    assert accepts(new.split(), ["a", "b=1", ":c=2"]) == fits


@each_release
def test_names_and_signatures(release):
    has_torch, broken = all(map(importlib.util.find_spec, ("torch", "ge_torch"))), []
    for name, old in surface.read(release)["names"].items():
        if name.startswith("ge_torch") and not has_torch:
            continue
        try:
            new = surface.describe(pkgutil.resolve_name(name))
        except (ImportError, AttributeError):
            broken.append(f"{name} is gone")
        else:
            broken += [f"{name} was {old}, and is {new}"] * (not accepts(new, old))
    assert not broken, "\n".join(broken)


@each_release
def test_hooks_flags_and_operators(release):
    old = surface.read(release)
    for kind, new in ("hooks", surface.hooks()), ("flags", surface.flags()):
        lost = {name: set(items) - set(new[name]) for name, items in old[kind].items()}
        assert not any(lost.values()), lost
    assert set(old["operators"]) - set(surface.operators()) == set()


@pytest.mark.parametrize(
    "path", sorted(DATA.glob("release-*/cases/*")), ids=lambda p: f"{p.parts[-3]}-{p.name}"
)
def test_a_saved_model_gives_the_expected_results(path):
    model = load(path) if path.suffix == ".om" else compile(path, {"ge.engine": "host"})
    data = DATA / "onnx-cases" / path.stem / "test_data_set_0"
    results = model.run(tensors(data, "input"))
    for result, expected in zip(results, tensors(data, "output"), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4, strict=True)


@each_release
def test_bundles_external_weights_gears_and_ranges(release, rng):
    limited = [*load_bundle(release / "bundle.om"), *map(load, release.glob("external-*.om"))]
    x = rng.standard_normal((3, 16), np.float32)
    assert len(limited) == 4
    for model in *limited, compile(release / "external.air"):
        np.testing.assert_allclose(model.run([x])[0], x @ WEIGHT, atol=1e-4)
    for model in limited:
        with pytest.raises(InputError, match=r"gears|1~3"):
            model.run([np.zeros((4, 16), np.float32)])
