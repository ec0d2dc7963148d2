"""Writing a file so that it is never seen half-written."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ge.error import GeError


@contextlib.contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a file that replaces `path` once the block ends well. Missing folders are made."""
    target = Path(os.path.realpath(path))  # write through a link, and leave it a link
    temporary = target.with_name(f".ge-{secrets.token_hex(6)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not target.is_file():
            raise GeError(f"cannot write {path}: it is not a regular file", code="E13004")
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise GeError(f"cannot write {path}: {error.strerror or error}", code="E13004") from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
