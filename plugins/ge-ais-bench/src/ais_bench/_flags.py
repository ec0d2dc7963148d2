"""The command's flags. Recipes shorten them to unique prefixes, which argparse allows."""

import argparse
import os
from collections.abc import Callable, Sequence

_BOOLEANS = dict.fromkeys(["1", "true", "t", "yes", "y"], True)
_BOOLEANS |= dict.fromkeys(["0", "false", "f", "no", "n"], False)
_LAST_DEVICE = 255


def parse_flags(argv: Sequence[str] | None) -> argparse.Namespace:
    """Exits with status 2 if they are wrong."""
    parser = _parser()
    flags = parser.parse_args(argv)
    for name in ("output_dirname", "profiler", "dump"):
        if getattr(flags, name) and not flags.output:
            parser.error(f"--{name} needs --output")
    if flags.input == "":  # a script's variable that is not set
        parser.error("--input is empty; leave it out to run on generated data")
    if flags.profiler and flags.dump:
        parser.error("give --profiler or --dump, not both")
    flags.shapes_from_files = flags.auto_set_dymshape_mode or flags.auto_set_dymdims_mode
    if flags.shapes_from_files and not flags.input:
        parser.error("the auto_set modes take shapes from the .npy files of --input")
    if flags.dymShape_range and flags.input:
        parser.error("--dymShape_range times generated data, so it takes no --input")
    return flags


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m ais_bench",
        description="Run an .om file on this CPU: over a data set, or to measure its speed.",
    )
    switch = {"type": _boolean, "default": False, "metavar": "BOOL"}
    count = {"type": _at_least(1), "metavar": "N"}
    path = os.path.expanduser

    def group(title: str) -> Callable[..., object]:
        return parser.add_argument_group(title).add_argument

    add = group("model and data")
    add("--model", "-m", required=True, metavar="FILE", help="the .om file")
    add("--input", "-i", metavar="PATHS", help="files, or a folder for each input, with commas")
    add("--pure_data_type", choices=["zero", "random"], default="zero", help="without --input")
    add("--device", "-d", type=_devices, default=[0], metavar="IDS", help="each is this CPU")

    add = group("results")
    add("--output", "-o", type=path, metavar="FOLDER", help="without it, nothing is saved")
    add("--output_dirname", metavar="NAME", help="the folder in --output (default: the time)")
    add("--outfmt", type=str.upper, choices=["BIN", "NPY", "TXT"], default="BIN")
    add("--output_batchsize_axis", type=int, default=0, metavar="AXIS", help="where to split them")

    add = group("timing")
    add("--loop", "-l", **count, default=1, help="runs of each batch")
    add("--warmup_count", type=_at_least(0), default=1, metavar="N", help="uncounted first runs")
    add("--batchsize", **count, help="only scales the throughput (default: the first axis)")
    add("--display_all_summary", **switch, help="also print the copy times")
    add("--debug", **switch, help="print the model's inputs and outputs")
    add("--profiler", **switch, help="write each kernel's time into profiler/ in --output")

    add = group("shapes")
    add("--dymBatch", type=_at_least(0), metavar="N", help="a gear of --dynamic_batch_size")
    add("--dymHW", type=_image_size, metavar="H,W", help="a gear of --dynamic_image_size")
    add("--dymDims", metavar="SHAPES", help="a gear of --dynamic_dims: 'name:1,80;other:1,4'")
    add("--dymShape", metavar="SHAPES", help="likewise, for a model without gears")
    add("--auto_set_dymdims_mode", **switch, help="take the gear from each .npy file")
    add("--auto_set_dymshape_mode", **switch, help="take the shape from each .npy file")
    add("--dymShape_range", metavar="SHAPES", help="time each shape of 'name:1,200~224,224-230'")

    add = group("accepted, but without effect on a CPU")
    add("--outputSize", metavar="BYTES")
    add("--run_mode", choices=["array", "files", "tensor", "full"])
    add("--dump", **switch)
    add("--acl_json_path", metavar="FILE")
    return parser


def _boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false")
    return _BOOLEANS[text.lower()]


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.strip().isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} up")
        return int(text)

    return number


def _devices(text: str) -> list[int]:
    devices = [*map(_at_least(0), text.split(","))]
    if max(devices) > _LAST_DEVICE or len(set(devices)) < len(devices):
        raise argparse.ArgumentTypeError(f"{text!r} must be different ids up to {_LAST_DEVICE}")
    return devices


def _image_size(text: str) -> list[int]:
    if text.count(",") != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a height and a width, such as 224,224")
    return [*map(_at_least(1), text.split(","))]
