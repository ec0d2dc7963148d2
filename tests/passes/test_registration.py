"""The registry, and discovery by path and by entry point."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ge.compiler import optimize
from ge.error import GeError, PluginError
from ge.es.all import Relu, Sigmoid
from ge.hooks import PassRegistry, plugins
from ge.passes import (
    DecomposePass,
    FusionBasePass,
    PatternFusionPass,
    clear_registered_passes,
    get_registered_pass_by_descriptor_key,
    get_registered_pass_dicts,
    get_registered_passes,
    load_pass_plugins,
    register_decompose_pass,
    register_fusion_pass,
)
from tests.hooks.distributions import write
from tests.passes.harness import AFTER, BEFORE, trace

VARIABLE, GROUP = "ASCEND_GE_PY_PASS_PATH", "ge.passes.plugins"
SOURCE = """
from ge.es.all import Abs, Relu
from ge.passes import *

@register_fusion_pass(name={!r}, stage=PassStage.BEFORE_INFER_SHAPE)
class ReluToAbs(PatternFusionPass):
    @pattern
    def relu(self, inputs):
        return Relu(inputs[0])

    def replacement(self, inputs):
        return Abs(inputs[0])
"""


def names():
    return [found.pass_name for found in get_registered_passes()]


def compiled_relu():
    return optimize(trace(lambda x: Relu(x))).ops[0].type


def offered(failures=None):
    registry = PassRegistry()
    registry.failures = failures
    plugins().collect("ge_register_passes", registry)
    return {spec.name: str(spec.origin) for spec in registry}


def test_descriptors():
    @register_fusion_pass(name="a", stage=BEFORE)
    class A(FusionBasePass): ...

    @register_fusion_pass("b", AFTER)
    class B(PatternFusionPass): ...

    @register_decompose_pass("c", AFTER, (type for type in ["Relu"]))
    class C(DecomposePass): ...

    register_fusion_pass(name="d", stage=BEFORE, kind="mine")(type("D", (FusionBasePass,), {}))

    found = get_registered_passes()
    assert [d.kind for d in found] == ["fusion_base", "pattern_fusion", "decompose", "mine"]
    assert [d.cls for d in found[:3]] == [A, B, C] and C.op_types == ["Relu"]
    assert get_registered_pass_by_descriptor_key(f"{__name__}:B:b") is B.__ge_pass_descriptor__
    assert get_registered_pass_by_descriptor_key("absent") is None
    assert get_registered_pass_dicts()[2] == {
        "descriptor_key": f"{__name__}:C:c",
        "pass_name": "c",
        "module_name": __name__,
        "class_name": "C",
        "stage": "AfterInferShape",
        "kind": "decompose",
        "op_types": ["Relu"],
    }
    clear_registered_passes()
    assert names() == [] and "ConvBatchnormFusionPass" in offered()


@pytest.mark.parametrize(
    ("error", "register"),
    [
        (TypeError, lambda: register_fusion_pass("a", "BeforeInferShape")),
        (TypeError, lambda: register_fusion_pass(1, BEFORE)),
        (TypeError, lambda: register_fusion_pass("a", BEFORE)(dict)),
        (TypeError, lambda: register_decompose_pass("a", BEFORE, ["Relu"])(FusionBasePass)),
        (ValueError, lambda: register_fusion_pass("", BEFORE)),
        *[
            (ValueError, lambda t=t: register_decompose_pass("a", AFTER, t))
            for t in ([], [""], [1], "Relu", None)
        ],
    ],
)
def test_bad_registrations(error, register):
    with pytest.raises(error):
        register()
    assert names() == []


def test_a_name_is_used_once():
    register_fusion_pass("same", BEFORE)(type("One", (FusionBasePass,), {}))
    with pytest.raises(ValueError, match=r"One.*Two"):
        register_fusion_pass("same", BEFORE)(type("Two", (FusionBasePass,), {}))


def test_a_pass_that_the_program_registers_runs_and_may_be_defined_again():
    for _ in range(2):
        exec(SOURCE.format("Direct"), {"__name__": "notebook"})
    assert names() == ["Direct"] and compiled_relu() == "Abs"


def test_the_variable_is_read_afresh(tmp_path, monkeypatch):
    file = write(tmp_path / "one.py", SOURCE.format("One"))
    write(tmp_path / "more/b.py", SOURCE.format("B"))
    write(tmp_path / "more/a/__init__.py", SOURCE.format("A"))
    write(tmp_path / "more/empty.py")
    monkeypatch.setenv(VARIABLE, os.pathsep.join(["", str(file), "more", str(file), ""]))
    load_pass_plugins()
    assert names() == ["One", "A", "B"] and offered()["One"] == str(file.resolve())
    assert get_registered_passes()[0].module_name.startswith("_ge_py_pass_one_")

    clear_registered_passes()
    assert compiled_relu() == "Abs"
    monkeypatch.setenv(VARIABLE, "")
    assert compiled_relu() == "Relu"


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_that_the_program_also_imports_is_no_duplicate(tmp_path, monkeypatch, order):
    name = f"also_imported_{order + 1}"
    monkeypatch.setenv(VARIABLE, str(write(tmp_path / f"{name}.py", SOURCE.format("Twice"))))
    monkeypatch.syspath_prepend(tmp_path)
    for step in [load_pass_plugins, lambda: importlib.import_module(name)][::order]:
        step()
    assert compiled_relu() == "Abs" and names() == ["Twice"]


@pytest.mark.parametrize(
    ("name", "source", "error"),
    [
        ("absent.py", None, FileNotFoundError),
        ("pass.so", "", ValueError),
        ("bad.py", "1 / 0", PluginError),
    ],
)
def test_bad_entries_are_named(tmp_path, monkeypatch, name, source, error):
    if source is not None:
        write(tmp_path / name, source)
    monkeypatch.setenv(VARIABLE, name)
    with pytest.raises(error, match=name):
        load_pass_plugins()
    with pytest.raises(GeError, match=f"{VARIABLE}.*{name}|{name}.*{VARIABLE}"):
        compiled_relu()


@pytest.mark.parametrize("target", ["", ":ReluToAbs", ":module", ":name"])
def test_an_installed_pass_runs_until_it_is_disabled(install, monkeypatch, target):
    suppliers = "import sys\nmodule = lambda: sys.modules[__name__]\nname = lambda: __name__"
    install("acme-passes", GROUP, SOURCE.format("Acme") + suppliers, target=target)
    assert compiled_relu() == "Abs" and offered()["Acme"] == "acme-passes 1.2"
    monkeypatch.setenv("GE_DISABLE_PLUGINS", "acme-passes")
    assert compiled_relu() == "Relu"


def test_files_come_before_distributions(install, tmp_path, monkeypatch):
    install("b-passes", GROUP, SOURCE.format("B"))
    install("a-passes", GROUP, SOURCE.format("A"))
    monkeypatch.setenv(VARIABLE, str(write(tmp_path / "z.py", SOURCE.format("Z"))))
    assert list(offered())[-3:] == ["Z", "A", "B"]


def test_a_distribution_imported_before_discovery_keeps_its_name(install):
    importlib.import_module(install("early-passes", GROUP, SOURCE.format("Early")))
    assert offered()["Early"] == "early-passes 1.2"
    clear_registered_passes()
    assert compiled_relu() == "Abs"


def test_two_distributions_with_one_pass_name(install, monkeypatch):
    for name in "one-team", "other-team":
        install(name, GROUP, SOURCE.format("Same"))
    with pytest.raises(PluginError, match=r"other-team 1\.2.*'Same'.*one-team 1\.2"):
        compiled_relu()
    monkeypatch.setenv("GE_DISABLE_PLUGINS", "one-team")
    assert offered()["Same"] == "other-team 1.2"


def test_the_name_of_a_built_in_fusion_is_taken(install):
    install("clash", GROUP, SOURCE.format("GeluFusionPass"))
    with pytest.raises(PluginError, match=r"ge-passes.*clash 1\.2"):
        compiled_relu()


def test_a_listing_collects_every_failure(install, tmp_path, monkeypatch):
    install("broken", GROUP, SOURCE.format("Half") + "import no_such_module")
    install("clash", GROUP, SOURCE.format("GeluFusionPass"))
    install("sound", GROUP, SOURCE.format("Sound"))
    with pytest.raises(PluginError, match=r"no_such_module.*GE_DISABLE_PLUGINS=broken"):
        compiled_relu()

    monkeypatch.setenv(
        VARIABLE, os.pathsep.join(["absent", str(write(tmp_path / "f.py", "1 / 0"))])
    )
    passes = offered(failures := [])
    assert "Sound" in passes and "Half" not in passes
    assert [Path(plugin.origin.name).name for plugin in failures] == [
        VARIABLE,
        "f.py",
        "broken",
        "clash",
    ]


def test_the_myteam_package_also_loads_by_path(monkeypatch):
    monkeypatch.setenv(VARIABLE, str(Path(__file__).parents[2] / "plugins/ge-passes-myteam/src"))
    assert [node.type for node in optimize(trace(lambda x: x * Sigmoid(x))).ops] == ["Swish"]


def test_finding_plugins_imports_no_pass():
    code = "import sys, ge.hooks; ge.hooks.plugins().check(); print('ge.passes' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
