"""Paths as people type them, text as they save it, and files never seen half-written."""

import contextlib
import json
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ge.error import GeError

__all__ = ["check_decoded", "read_text", "user_path", "write_atomically"]

_OPEN_FILES = Path("/proc/self/fd")
_PLAIN_CHARACTERS = str.maketrans("\r\u00a0\u3000", "\n  ", "\ufeff\u200b\x1a")


def user_path(path: str | os.PathLike[str]) -> Path:
    """`path` with a leading `~` or `~user` expanded, which shells do not do after `=` or in quotes.

    A `~user` that names nobody stays as it is.
    """
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises for an unknown user)


@contextlib.contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a binary file that replaces `path` only if the `with` block ends without an error.

    Missing folders are made. Raises `GeError` if the file cannot be written.
    """
    target = Path(os.path.realpath(user_path(path)))  # write through a link, and leave it a link
    temporary = target.with_name(f".ge-{secrets.token_hex(6)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not target.is_file():
            raise GeError(f"cannot write {path}: it is not a regular file", code="E13004")
        unnamed = _unnamed_file(target.parent)
        with unnamed or temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:  # `src_dir_fd` selects the system call that follows the link in /proc
                os.link(_OPEN_FILES / str(file.fileno()), temporary, src_dir_fd=file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise GeError(f"cannot write {path}: {error.strerror or error}", code="E13004") from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def _unnamed_file(folder: Path) -> BinaryIO | None:
    """One that vanishes if the process is killed, where the system and the disk have such files."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with contextlib.suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def read_text(path: str | os.PathLike[str], what: str) -> str:
    """A settings file, whichever editor saved it. `what` names it in errors: "the AIPP file".

    It may be UTF-8, UTF-16 or UTF-32. Line ends become `\\n`, and look-alike blanks plain ones.
    Bytes of another encoding become U+FFFD, which is harmless in a comment; see `check_decoded`.
    Raises `GeError` if the file cannot be read.
    """
    try:
        data = user_path(path).read_bytes()
    except FileNotFoundError:
        raise GeError(f"{what} {os.fspath(path)!r} does not exist", code="E10410") from None
    except OSError as error:
        problem = f"cannot read {what} {os.fspath(path)!r}: {error.strerror}"
        raise GeError(problem, code="E13003") from error
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise GeError(f"{what} {os.fspath(path)!r} is not text; save it as UTF-8", code="E13005")
    return text.replace("\r\n", "\n").translate(_PLAIN_CHARACTERS)


def check_decoded(text: str, path: str | os.PathLike[str]) -> str:
    """Return `text`, which is what `read_text` gave less any comments, if all of it was decoded.

    Otherwise raise `GeError`, naming the line.
    """
    before, unreadable, _ = text.partition("\N{REPLACEMENT CHARACTER}")
    if unreadable:
        line = before.count("\n") + 1
        problem = f"{os.fspath(path)}, line {line} is in another encoding; save the file as UTF-8"
        raise GeError(problem, code="E13005")
    return text
