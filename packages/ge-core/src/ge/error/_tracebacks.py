"""A plugin's exception in one line, for messages that show no traceback."""

import sysconfig
import traceback
from pathlib import Path

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def describe_exception(error: BaseException, *own_packages: str) -> str:
    """Its type, its text, and the last line outside Python, `ge` and `own_packages` that ran."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    places = [
        f"{Path(frame.f_code.co_filename).name}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not _is_machinery(frame.f_globals.get("__name__", ""), frame.f_code.co_filename)
        and frame.f_globals.get("__name__", "").partition(".")[0] not in own_packages
    ]
    return f"{text} ({places[-1]})" if places else text


def _is_machinery(module: str, file: str) -> bool:
    if module.partition(".")[0] in ("ge", "numpy", "importlib", "importlib_metadata"):
        return True
    return file.startswith(("<frozen", _STANDARD_LIBRARY)) and "-packages" not in file
