"""`python -m ge_ort SCRIPT [ARGUMENT...]`: run a program that imports `onnxruntime`."""

import argparse
import importlib.util
import runpy
import sys
from pathlib import Path

from ge.files import user_path
from ge_ort import install


def _main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m ge_ort",
        usage="%(prog)s (SCRIPT | -m MODULE) [ARGUMENT ...]",
        description="Run a program with `import onnxruntime` giving ge_ort.",
    )
    parser.add_argument("-m", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the program and its arguments")
    args = parser.parse_args()
    if not args.command:
        parser.error("name a script, or a module after -m")
    sys.argv, program = args.command, args.command[0]
    if args.m:
        install()
        if importlib.util.find_spec(program.partition(".")[0]) is None:
            parser.error(f"there is no module {program!r}")
        runpy.run_module(program, run_name="__main__", alter_sys=True)
        return
    if not (script := user_path(program)).exists():
        parser.error(f"there is no script {program!r}")
    if not sys.flags.safe_path:  # `python -m` put the working folder where the script's belongs
        sys.path[0] = str(Path(script).resolve().parent)
    install()
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    _main()
