"""`ge compare`, `pattern` and `replay`. Every `ge` command declares them, so they import late."""

import argparse

from ge.cli import add_input_arguments, add_model_argument
from ge.files import user_path
from ge.hooks import PassStage


class Compare:
    name = "compare"
    help = "find the first tensor at which two ways of running a model part"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add_model_argument(parser)
        parser.add_argument(
            "--mode",
            choices=["cpu", "bfloat16", "float16"],
            default="cpu",
            help="cpu: that engine against host (the default); bfloat16: against float32; "
            "float16: simulated, against float32, with the nodes that overflow",
        )
        parser.add_argument(
            "--tolerance",
            type=_share,
            metavar="SHARE",
            help="of a tensor's largest magnitude (default: 1e-4 for cpu, else 2e-2)",
        )
        parser.add_argument(
            "--keep_dtype",
            "--keep-dtype",
            type=user_path,
            metavar="FILE",
            help="with --mode=float16: write the nodes that overflow, as atc's flag takes them",
        )
        parser.add_argument("--all", action="store_true", help="list every tensor")
        parser.add_argument("--json", action="store_true", help="report as JSON")
        add_input_arguments(parser)

    def run(self, args: argparse.Namespace) -> int:
        from ge.testing._compare import compare

        return compare(args)


class PatternCode:
    name = "pattern"
    help = "print the graph at a node as a pattern, ready to paste into a pass"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("model", type=user_path, help="a model that is not compiled yet")
        parser.add_argument("node", help="the last node of the pattern, or the tensor it gives")
        parser.add_argument(
            "--depth",
            type=_count,
            default=8,
            metavar="N",
            help="how many operators to go back (default: 8)",
        )
        parser.add_argument(
            "--input",
            action="append",
            default=[],
            metavar="NODE",
            help="a node or tensor at which to stop; repeat it for each",
        )
        parser.add_argument(
            "--stage",
            type=str.upper,
            choices=[stage.name for stage in PassStage],
            default=PassStage.AFTER_BUILTIN_FUSION_PASS.name,
            help="that of the pass (default: %(default)s)",
        )

    def run(self, args: argparse.Namespace) -> int:
        from ge.testing._pattern_command import code_in_model

        print(code_in_model(args.model, PassStage[args.stage], args.node, args.input, args.depth))
        return 0


class Replay:
    name = "replay"
    help = "run a pass again on the reproducer that `atc --verify` saved"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("folder", type=user_path, help="the reproducer")

    def run(self, args: argparse.Namespace) -> int:
        from ge.testing._reproducers import replay

        return replay(args.folder)


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _share(text: str) -> float:
    if not (share := float(text)) >= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 up")
    return share
