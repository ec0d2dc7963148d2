"""Hooks behave as pluggy's do, whatever a plugin imports and whatever else is installed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ge.error import PluginError
from ge.hooks import Registry, plugins
from ge.runtime import load
from tests.hooks.distributions import write
from tests.runtime.models import assert_computes_layer, layer

HOST = {"ge.engine": "host"}


def test_wrappers_see_results_in_the_order_of_their_names(install):
    source = """
        from ge.hooks import hookimpl

        @hookimpl(wrapper=True)
        def ge_export_graph(path):
            return [*((yield) or ()), {!r}]
    """
    for name in "bb", "aa", "cc":
        install(name, "ge.plugins", source.format(name))
    assert plugins().first("ge_export_graph", graph=None, path=Path("x")) == ["cc", "bb", "aa"]


def test_wrappers_of_both_styles_work_on_every_kind_of_hook(install):
    module = install(
        "lab",
        "ge.plugins",
        """
        from ge.hooks import hookimpl
        seen = []

        @hookimpl(hookwrapper=True)
        def ge_build_model():
            seen.append((yield).get_result())

        @hookimpl(wrapper=True)
        def ge_observe_compilation():
            return [*(yield), lambda event: seen.append(type(event).__name__)]

        @hookimpl(wrapper=True)
        def ge_register_commands(registry):
            yield
            seen.append(registry.get("run").name)
        """,
    )
    model = layer(HOST)
    plugins().collect("ge_register_commands", Registry("command"))
    assert sys.modules[module].seen[-4:] == [model, "StageEnded", "ModelBuilt", "run"]


def test_load_asks_plugins_which_may_call_it_in_turn(install):
    source = """
        from ge.hooks import hookimpl

        @hookimpl
        def ge_load_model(source):
            import ge.runtime
            return ge.runtime.load(source[::-1])
    """
    install("lab", "ge.plugins", source)
    assert_computes_layer(load(layer(HOST).to_bytes()[::-1]))


EAGER = """
    from ge.es.all import Relu
    from ge.hooks import hookimpl
    calls = set()

    @hookimpl
    def ge_register_operators():
        calls.add("operators")

    @hookimpl
    def ge_register_passes():
        calls.add("passes")
"""


@pytest.mark.parametrize("first", ["import {}", "import ge.ops; ge.ops.find('Add')", "pass"])
def test_a_plugin_that_imports_an_operator_keeps_its_hooks(install, first):
    module = install("eager", "ge.plugins", EAGER)
    program = (
        f"{first.format(module)}; from tests.runtime.models import *\n"
        f"ge.hooks.plugins().check(); ge.compiler.optimize(layer_graph()); import {module}\n"
        f"assert {module}.calls == {{'operators', 'passes'}}, {module}.calls"
    )
    search_path = os.pathsep.join([sys.path[0], str(Path(__file__).parents[2])])
    environment = os.environ | {"PYTHONPATH": search_path}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)


def test_malformed_entry_points_matter_only_in_a_plugin(tmp_path, monkeypatch):
    def install(name, entry_points):
        info = tmp_path / name / f"{name}-1.dist-info"
        write(info / "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        write(info / "entry_points.txt", entry_points)
        monkeypatch.syspath_prepend(info.parent)

    install("bystander", "[console_scripts]\ntool\n")
    image = layer(HOST).to_bytes()
    install("mine", "[ge.plugins]\nmine\n")
    assert_computes_layer(load(image))
    with pytest.raises(PluginError, match=r"mine 1.*entry_points\.txt is malformed"):
        layer(HOST)
