"""The examples that are a series of commands, run as their README gives them."""

import glob
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAMS = {"python": [sys.executable], "atc": [sys.executable, "-m", "ge.pyatc"]}


def follow_readme(example):
    """The lines that the last command prints."""
    shutil.copytree(EXAMPLES / example, ".", dirs_exist_ok=True)
    commands = re.search(r"```sh\n(.*?)```", Path("README.md").read_text("utf-8"), re.DOTALL)[1]
    for line in commands.splitlines():
        program, *words = shlex.split(line, comments=True)
        words = [name for word in words for name in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        output = subprocess.check_output([*PROGRAMS[program], *words], text=True)
    return output.splitlines()


def test_jpeg_files_become_classes():
    colours = ["blue", "cyan", "lime", "magenta", "red", "yellow"]
    assert follow_readme("media") == [f"{Path('photos', name)}.jpg: {name}" for name in colours]
