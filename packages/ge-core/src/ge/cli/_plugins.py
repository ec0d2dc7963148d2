"""`ge plugins`."""

import argparse
import textwrap
from collections.abc import Callable
from typing import Any

from ge.cli._console import print_json, print_table
from ge.error import PluginError
from ge.hooks import Origin, PassRegistry, Plugin, Registry, load_entry_points, plugins

_Entry = dict[str, Any]


class ListPlugins:
    name = "plugins"
    help = "list the passes, converters, engines and formats, and any plugin that fails to load"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="report as JSON")

    def run(self, args: argparse.Namespace) -> int:
        report = _survey()
        if args.json:
            print_json(report)
            return 0
        for title, columns in (
            ("plugins", ("name", "group")),
            ("passes", ("name", "stage")),
            ("engines", ("name", "priority")),
            ("formats", ("name", "suffixes")),
            ("commands", ("name",)),
            ("templates", ("name",)),
        ):
            print(f"{title.capitalize()}:")
            rows = [[*(entry[key] for key in columns), _origin(entry)] for entry in report[title]]
            print_table(rows or [["none"]])
        print("ONNX converters:")
        _print_converters(report["converters"])
        if report["errors"]:
            print("Failed to load:")
        for entry in report["errors"]:
            print(f"  {entry['message']}")
        return 0


def _print_converters(entries: list[_Entry]) -> None:
    """Hundreds are named `domain::opset::Type`, so only the JSON spells each one out."""
    types: dict[str, set[str]] = {}
    for entry in entries:
        parts = entry["name"].split("::")
        types.setdefault(f"{parts[0]}  {_origin(entry)}", set()).add(parts[-1])
    for heading, names in types.items():
        print(f"  {heading}")
        print(textwrap.indent(textwrap.fill(" ".join(sorted(names)), 96), "    "))


def _survey() -> dict[str, list[_Entry]]:
    groups = "ge.es.plugins", "ge.tensorflow.plugins"
    members = [*plugins().members, *(p for group in groups for p in load_entry_points(group))]
    failures = [plugin for plugin in members if plugin.error is not None]

    def listed(
        hook: str, registry: Registry[Any], details: Callable[[Any], _Entry] = lambda item: {}
    ) -> list[_Entry]:
        registry.failures = failures
        plugins().collect(hook, registry)
        return [_entry(item.name, registry.origins[item.name]) | details(item) for item in registry]

    def stage(spec: Any) -> _Entry:
        return {"stage": spec.stage.value if spec.stage else "BuiltinFusion"}

    def suffixes(format: Any) -> _Entry:
        return {"suffixes": " ".join(format.suffixes), "framework": format.framework}

    def priority(engine: Any) -> _Entry:
        return {"priority": engine.priority}

    return {
        "plugins": [_entry(p.name, p.origin) | {"group": p.group} for p in members if not p.error],
        "passes": listed("ge_register_passes", PassRegistry(), stage),
        "converters": listed("ge_register_onnx_converters", Registry("ONNX converter")),
        "engines": listed("ge_register_engines", Registry("engine"), priority),
        "formats": listed("ge_register_formats", Registry("format"), suffixes),
        "options": listed("ge_register_options", Registry("option"), lambda o: {"flag": o.flag}),
        "commands": listed("ge_register_commands", Registry("command")),
        "templates": listed("ge_register_templates", Registry("template")),
        "errors": [*map(_failure, failures)],
    }


def _entry(name: str, origin: Origin) -> _Entry:
    return {"name": name, "distribution": origin.name, "version": origin.version}


def _origin(entry: _Entry) -> str:
    return str(Origin(entry["distribution"], entry["version"]))


def _failure(plugin: Plugin) -> _Entry:
    entry = _entry(plugin.name, plugin.origin) | {"group": plugin.group, "error": plugin.error}
    try:
        plugin.check()
    except PluginError as error:
        entry["message"] = str(error)
    return entry
