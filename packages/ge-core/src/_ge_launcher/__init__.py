"""Starts the commands from outside `ge`, where it can still speak if another `ge` hides ours."""

import importlib.util
import sys
from pathlib import Path


def atc() -> None:
    _run("ge.pyatc")


def ge() -> None:
    _run("ge.cli")


def _run(module: str) -> None:
    # Ours is a namespace package, and so loses to a plain package anywhere on the path.
    spec = importlib.util.find_spec("ge")
    if spec is not None and spec.origin is not None:
        other = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        sys.exit(
            f"Another package named 'ge', at {other}, hides this Graph Engine. It is usually the "
            f"vendor's, put on PYTHONPATH by set_env.sh. Take {other.parent} out of PYTHONPATH, or "
            "use a shell that has not run that script. If pip installed it: pip uninstall ge"
        )
    try:
        importlib.import_module(module).main()
    except KeyboardInterrupt:
        sys.exit(130)
