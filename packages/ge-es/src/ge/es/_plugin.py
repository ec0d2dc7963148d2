"""What ge-es offers through hooks."""

from ge.hooks import hookimpl, load_entry_points


@hookimpl
def ge_register_operators() -> None:
    for plugin in load_entry_points("ge.es.plugins"):
        plugin.check()
