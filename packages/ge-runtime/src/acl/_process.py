"""Initialisation, and facts about the process.

No other call waits for `init`, and `finalize` takes no handle away: programs that get their device
from `ge_initialize`, or release things late, work as they are.
"""

import json
import logging
import os

from acl._status import AclError, Code, gives_code, item_at, logger
from acl.rt._devices import forget_devices, use_by_default
from ge.error import GeError
from ge.files import read_text

_INTERFACE_VERSION = (1, 0, 0)
_LOG_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR)
_DEVICE_SECTIONS = ("dump", "profiler", "profiling")

_last_call = ""


@gives_code
def init(config_path: str | os.PathLike[str] | None = None) -> None:
    """Begin to use `acl`, with the settings of a JSON file if one is given. A second call fails.

    Returns `ret`.
    """
    global _last_call
    if _last_call == "init":
        raise AclError(Code.INITIALISED_TWICE, "acl is initialised already")
    if config_path:
        _configure(os.fspath(config_path))
    _last_call = "init"


@gives_code
def finalize() -> None:
    """End the use of `acl`. Handles stay valid; a second call fails. Returns `ret`."""
    global _last_call
    if _last_call == "finalize":
        raise AclError(Code.FINALISED_TWICE, "acl is finalised already")
    _last_call = "finalize"
    forget_devices()


def get_version() -> tuple[int, int, int, int]:
    """The interface's major, minor and patch version, and `ret`."""
    return (*_INTERFACE_VERSION, 0)


def get_soc_name() -> str:
    """`GE_SOC_NAME` sets it, for scripts that insist on a chip's name."""
    return os.environ.get("GE_SOC_NAME") or "CPU"


@gives_code
def app_log(level: int, text: str) -> None:
    """Log to `acl.app`, which is silent until `logging` is configured. Returns `ret`."""
    logger.getChild("app").log(item_at(_LOG_LEVELS, level, "log level"), "%s", text)


logger.getChild("app").addHandler(logging.NullHandler())


def _configure(path: str) -> None:
    try:
        config = json.loads(read_text(path, "the configuration file").strip() or "{}")
        device = config.get("defaultDevice", {}).get("default_device")
    except GeError as error:
        raise AclError(Code.BAD_FILE, str(error)) from error
    except (ValueError, AttributeError) as error:
        raise AclError(Code.UNPARSABLE_FILE, f"{path!r} is no JSON object: {error}") from error
    if device is not None:
        use_by_default(int(device))
    if unused := [section for section in _DEVICE_SECTIONS if config.get(section)]:
        logger.warning("acl: %s in %r has no effect on a CPU", " and ".join(unused), path)
