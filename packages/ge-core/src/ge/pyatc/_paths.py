"""The files that a run writes."""

import contextlib
import errno
import json
import os
import platform
from pathlib import Path
from typing import Any

from ge.error import GeError
from ge.files import user_path, write_atomically
from ge.pyatc._request import Request

_CPU_NAMES = {"amd64": "x86_64", "arm64": "aarch64"}


def output_path(request: Request, flag: str, suffix: str = "") -> Path:
    """The file that `flag` names, checked now so that no long compilation ends in a slip."""
    text = request.flags[flag]
    if text.endswith(("/", os.sep)) or Path(text).name in ("", "..") or text == "~":
        example = Path(text, f"model{suffix or '.json'}".removesuffix(".om"))
        raise GeError(f"--{flag}={text} has no file name; write it like {example}", code="E10022")
    path = user_path(text + suffix)
    try:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.stat()  # from Python 3.14 on, `is_dir` hides every error
        if path.is_dir():
            raise GeError(f"--{flag}: {path} is a folder", code="E13000")
        for source in filter(None, map(request.flags.get, ("model", "om"))):
            if path.exists() and user_path(source).exists() and path.samefile(user_path(source)):
                raise GeError(f"--{flag} would overwrite the input {source}", code="E13000")
    except OSError as error:
        code = "E10021" if error.errno == errno.ENAMETOOLONG else "E13000"
        raise GeError(f"--{flag}: cannot use {path}: {error.strerror}", code=code) from error
    return path


def host_named(path: Path, request: Request) -> Path:
    """`model_linux_x86_64.om`: the name under which scripts look for a fully dynamic model."""
    system = request.flags.get("host_env_os", platform.system().lower())
    machine = platform.machine().lower()
    cpu = request.flags.get("host_env_cpu", _CPU_NAMES.get(machine, machine))
    return path.with_name(f"{path.stem}_{system}_{cpu}{path.suffix}")


def write_json(path: Path, data: Any) -> None:
    with write_atomically(path) as file:
        file.write(json.dumps(data, indent=4, ensure_ascii=False).encode(errors="replace") + b"\n")
