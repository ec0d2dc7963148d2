"""Following a guide as its reader would: its files, its Python and its `$` commands, in order."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.hooks.distributions import write

_COMMANDS = {"atc": "ge.pyatc", "ge": "ge.cli"}


def follow(text):
    """Run the page in the working folder, and give what its commands print.

    A block whose first line is a comment with a file's name is saved, and not run.
    """
    printed = ""
    for kind, block in re.findall(r"^```(python|toml|console)\n(.*?)^```", text, re.S | re.M):
        if name := re.match(r"# (\S+\.\w+)\n", block):
            write(Path(name[1]), block)
        elif kind == "python":
            _run("-c", block).check_returncode()
        else:
            printed += "".join(map(_command, re.findall(r"^\$ (.*)", block, re.M)))
    return printed


def assert_shown(text, printed):
    """Each line of output on the page was printed, but for its decimals and any `...`."""

    def plain(line):
        return re.sub(r"[0-9]+\.[0-9]+%?|\s", "", line)

    for block in re.findall(r"^```console\n(.*?)^```", text, re.S | re.M):
        for line in re.findall(r"^[^$].*", block, re.M):
            assert all(plain(part) in plain(printed) for part in line.split("...")), printed


def _command(line):
    if line == "pip install .":
        _install()
        return ""
    words, variables = shlex.split(line), {}
    while "=" in words[0]:
        name, _, value = words.pop(0).partition("=")
        variables[name] = value
    return _run("-m", _COMMANDS[words[0]], *words[1:], **variables).stdout


def _run(*arguments, **variables):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True)


def _install():
    """Write the metadata that pip would. Each process finds it, in its working folder."""
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    write(Path("guide-1.dist-info/METADATA"), f"Name: {project['name']}\nVersion: 1\n")
    groups = [
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in project["entry-points"].items()
    ]
    write(Path("guide-1.dist-info/entry_points.txt"), "\n".join(groups))
