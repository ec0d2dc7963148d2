"""The folder of the compile cache.

It needs no lock. Each file appears whole, by a rename, and its name is the digest of all that
determines it. So processes that race can at worst compile the same model twice.
"""

import contextlib
import json
import os
import re
import warnings
from pathlib import Path
from typing import NamedTuple

from ge.error import GeError, GeWarning
from ge.files import user_path, write_atomically
from ge.hooks import Model, plugins
from ge.options import standard

_DEFAULT_MEGABYTES = 4096
_OUR_FILES = re.compile(r"[0-9a-f]{32}\.(om|json)|\.ge-[0-9a-f]+\.tmp")


class Entry(NamedTuple):
    """A file in the cache."""

    used: float
    size: int
    path: Path


class Dependencies(NamedTuple):
    """What a compilation read, which is known only once it has run."""

    files: list[str]
    variables: list[str]


class Store:
    """The cache under `root`, by default under `GE_CACHE_DIR` or the user's cache folder."""

    def __init__(self, root: str = "") -> None:
        root = root or os.environ.get("GE_CACHE_DIR", "").strip()
        if not root:
            import platformdirs

            root = platformdirs.user_cache_dir("ge", appauthor=False)
        # A folder of our own can be private, whatever else the user keeps under the root.
        self.folder = user_path(root).absolute() / "compiled"
        megabytes = os.environ.get("GE_CACHE_MB", "").strip() or str(_DEFAULT_MEGABYTES)
        if not megabytes.isdecimal():
            problem = f"GE_CACHE_MB is {megabytes!r}; use a number of MiB, or 0 for no cache"
            raise GeError(problem, code="E13024")
        self.limit = int(megabytes) << 20

    def is_usable(self) -> bool:
        """Make the folder if need be. Entries hold native code, so nobody else may write there."""
        if not self.limit:
            return False
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            status = self.folder.stat()
        except OSError as error:
            return self._unusable(error.strerror or str(error))
        if hasattr(os, "geteuid") and status.st_uid not in (0, os.geteuid()):
            return self._unusable("it belongs to another user")
        if hasattr(os, "geteuid") and status.st_mode & 0o022:
            return self._unusable("other users can write to it; give it mode 700")
        return True

    def dependencies_of(self, request: str) -> Dependencies | None:
        """Those of the last compilation of this request. None if they are absent or damaged."""
        path = self.folder / f"{request}.json"
        try:
            found = Dependencies(*json.loads(path.read_bytes()))
            is_sound = all(isinstance(name, str) for names in found for name in names)
        except (OSError, ValueError, TypeError):
            return None
        _touch(path)
        return found if is_sound else None

    def load(self, key: str) -> Model | None:
        """None if there is no such model, or if it is damaged."""
        if not (path := self.folder / f"{key}.om").is_file():
            return None
        _touch(path)
        try:
            arguments = {"source": path, "threads": None, "trust_native_code": True}
            return plugins().first("ge_load_model", **arguments)
        except GeError:
            return None

    def save(self, request: str, dependencies: Dependencies, key: str, model: Model) -> None:
        """Keep a model, and drop those that were used longest ago until the rest fit."""
        if model.summary()["weight_bytes"] > self.limit:
            return
        path = self.folder / f"{key}.om"
        if standard.EXTERNAL_WEIGHT.value(model.options) == "0":
            model.save(path)
        else:  # an entry is one file
            with write_atomically(path) as file:
                file.write(model.to_bytes())
        with write_atomically(self.folder / f"{request}.json") as file:
            file.write(json.dumps(dependencies).encode())
        room = self.limit
        for entry in self.entries():
            if (room := room - entry.size) < 0:
                with contextlib.suppress(OSError):
                    entry.path.unlink()

    def entries(self) -> list[Entry]:
        """Every file of ours, the most recently used first."""
        found = []
        for path in self.folder.iterdir() if self.folder.is_dir() else ():
            if _OUR_FILES.fullmatch(path.name):
                with contextlib.suppress(FileNotFoundError):  # another process has dropped it
                    status = path.stat()
                    found.append(Entry(status.st_mtime, status.st_size, path))
        return sorted(found, reverse=True)

    def _unusable(self, reason: str) -> bool:
        problem = f"the compile cache {self.folder} is not used: {reason}"
        advice = "GE_CACHE_DIR chooses another folder, and GE_CACHE_MB=0 turns the cache off"
        warnings.warn(f"{problem}. {advice}", GeWarning, stacklevel=1)
        return False


def _touch(path: Path) -> None:
    with contextlib.suppress(OSError):  # a read-only cache still serves what it has
        os.utime(path)
