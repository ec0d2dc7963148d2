"""Providers, devices, and the switches of the whole process."""

import warnings
from collections.abc import Sequence
from typing import Any

from ge.error import GeWarning

__version__ = "1.32.0"
"""The release of ONNX Runtime whose interface this follows. Libraries compare it."""

CPU_PROVIDER = "CPUExecutionProvider"

Providers = Sequence[str | tuple[str, dict[Any, Any]]]


def get_available_providers() -> list[str]:
    """Only the CPU's."""
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    """Only the CPU's."""
    return [CPU_PROVIDER]


def get_device() -> str:
    """Always "CPU"."""
    return "CPU"


def get_version_string() -> str:
    """`__version__`."""
    return __version__


def get_build_info() -> str:
    """A line that says that this is not ONNX Runtime."""
    return f"ge_ort: the interface of ONNX Runtime {__version__} on the Graph Engine"


def set_default_logger_severity(severity: int) -> None:
    """No effect: warnings go through Python's `warnings`."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """No effect."""


def enable_telemetry_events() -> None:
    """No effect: there is no telemetry."""


def disable_telemetry_events() -> None:
    """No effect: there is no telemetry."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """No effect: no GPU library is used."""


def set_seed(seed: int) -> None:
    """Warn that it has no effect. A random operator with a `seed` attribute is repeatable."""
    problem = "set_seed has no effect; give the model's random operators a `seed` attribute"
    warnings.warn(problem, GeWarning, stacklevel=2)


def warn_of_providers(providers: Providers | None) -> None:
    entries = [providers] if isinstance(providers, str) else providers or ()
    names = (entry if isinstance(entry, str) else entry[0] for entry in entries)
    # Programs pass on ONNX Runtime's usual list, in which Azure's provider computes nothing.
    if others := [name for name in names if name not in (CPU_PROVIDER, "AzureExecutionProvider")]:
        problem = f"ge_ort has no {' or '.join(others)}, so the model runs on the CPU"
        warnings.warn(problem, GeWarning, stacklevel=3)
