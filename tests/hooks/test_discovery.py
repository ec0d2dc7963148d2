import pytest

from ge.error import PluginError
from ge.hooks import Registry, load_entry_points, plugins

COMMAND = """
    from types import SimpleNamespace
    from ge.hooks import hookimpl

    @hookimpl
    def ge_register_commands(registry):
        registry.add(SimpleNamespace(name={!r}))
"""


def commands(failures=None):
    registry = Registry("command")
    registry.failures = failures
    plugins().collect("ge_register_commands", registry)
    return registry


def test_order_is_by_distribution_whatever_the_install_order(install):
    for name in "zz-b", "zz-c", "zz-a":
        install(name, "ge.plugins", COMMAND.format(name))
    registry = commands()
    assert [command.name for command in registry][-3:] == ["zz-a", "zz-b", "zz-c"]
    assert str(registry.origins["zz-a"]) == "zz-a 1.2"


def test_a_disabled_distribution_is_not_imported(install, monkeypatch):
    install("my-tools", "some.group", "raise RuntimeError")
    monkeypatch.setenv("GE_DISABLE_PLUGINS", "other, My_Tools")
    assert list(load_entry_points("some.group")) == []


@pytest.mark.parametrize(
    "source",
    [
        "import no_such_module",
        "from ge.hooks import hookimpl\n@hookimpl\ndef ge_register_nonsense(): ...",
        "from ge.hooks import hookimpl\n@hookimpl\ndef ge_register_commands(wrong): ...",
    ],
)
def test_a_broken_plugin_is_named_with_the_way_out(install, source):
    install("broken", "ge.plugins", source)
    with pytest.raises(PluginError, match=r"(?s)broken 1\.2.*GE_DISABLE_PLUGINS=broken"):
        plugins().check()


def test_a_name_used_twice_names_both_or_is_collected(install):
    for name in "one", "two":
        install(name, "ge.plugins", COMMAND.format("same"))
    with pytest.raises(PluginError, match=r"one 1\.2.*two 1\.2"):
        commands()
    registry = commands(failures=[])
    assert [plugin.origin.name for plugin in registry.failures] == ["two"]
    assert registry.get("same")
