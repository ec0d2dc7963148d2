"""Run the quickstart and the kernel tests on Windows CPython, under Wine.

    python -m tests.project.wine [PYTEST ARGUMENTS]

The interpreter is conda-forge's, and the libraries are the win_amd64 wheels that a Windows user
gets. Both are kept in build/wine; the project itself is built and installed anew each time.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatch_build import DEFAULT as MEMBERS

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / "build/wine"
PYTHON = HOME / "python"
VERSION = "3.12"
TEST_TOOLS = ["pytest", "hypothesis", "colorama"]  # pip reads markers for this system, not Windows
ENVIRONMENT = {
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    # Wine's own C runtime lacks functions that NumPy calls. Mono and Gecko are not wanted.
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",
    "WINEPATH": "Z:" + str(PYTHON / "Library/bin"),
}


def run(*command, folder=ROOT):
    # Python under Wine cannot start if a standard stream is closed or is a plain file.
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        while chunk := process.stdout.read1():
            sys.stdout.buffer.write(chunk)
            sys.stdout.flush()
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} ended with status {process.returncode}")


def install_python():
    source = "--platform=win-64", "--override-channels", "--channel=conda-forge"
    run("micromamba", "create", "--yes", "--quiet", "-p", PYTHON, *source, f"python={VERSION}")
    (PYTHON / "DLLs/_wmi.pyd").unlink()  # `platform` asks it for what Wine does not implement


def install_project():
    pip = sys.executable, "-m", "pip", "--quiet", "--quiet", "--disable-pip-version-check"
    windows = "--platform=win_amd64", f"--python-version={VERSION}", "--only-binary=:all:"
    packages = PYTHON / "Lib/site-packages"
    shutil.rmtree(packages, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        members = (ROOT / member for member in MEMBERS)
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, *members)
        wheels = Path(folder).glob("*.whl")
        run(*pip, "install", "--no-compile", "--target", packages, *windows, *wheels, *TEST_TOOLS)


def main(arguments):
    if missing := [tool for tool in ("wine", "micromamba") if not shutil.which(tool)]:
        sys.exit(f"{' and '.join(missing)} must be on the PATH; see docs/contributing.md")
    if not PYTHON.exists():
        install_python()
    install_project()
    python = "wine", PYTHON / "python.exe"
    with tempfile.TemporaryDirectory() as folder:
        run(*python, shutil.copy(ROOT / "examples/quickstart.py", folder), folder=folder)
    run(*python, "-m", "pytest", "-p", "no:cacheprovider", *(arguments or ["tests/cpu"]))


if __name__ == "__main__":
    main(sys.argv[1:])
