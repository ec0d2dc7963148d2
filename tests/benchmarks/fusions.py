"""What each transformer fusion of ge-passes-myteam does to a model's latency.

Each model is compiled for any size: without them, with each alone, and with all. The builds take
turns, one run at a time. The figure is the median, over the turns, of the time with a fusion over
the time without, so less is better. A second build without fusions shows the noise.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import ge.compiler
import ge.runtime
from tests.benchmarks.contenders import print_table, seconds
from tests.models.fusions import TRANSFORMER_FUSIONS, team, tokens, with_built_in
from tests.models.sources import llama, minilm

MODELS = {
    "llama-eager": lambda: llama("dynamo", "eager"),
    "llama-sdpa": lambda: llama("dynamo", "sdpa"),
    "minilm": minilm,
}
LENGTHS = (8, 128)


def builds(path, threads, each):
    """By column. A fusion that finds nothing in this model has none."""
    choices = {"none": [], "none again": []}
    choices |= {fusion.__name__: [fusion] for fusion in TRANSFORMER_FUSIONS if each}
    if each:  # it looks for fused norms
        choices["AddNormPass"].append(team.RmsNormPass)
    choices["all"] = TRANSFORMER_FUSIONS
    models = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, passes in choices.items():
            model = ge.compiler.compile(path, passes=with_built_in(*passes))
            if not name.endswith("Pass") or name in model.facts["fusions"]:
                model.save(om := Path(folder, "model.om"))
                models[name] = ge.runtime.load(om, threads=threads)
    return models


def ratios(models, length, duration):
    inputs = tokens([each.name for each in models["none"].inputs], 1, length)
    times, until = {name: [] for name in models}, time.perf_counter() + duration
    while time.perf_counter() < until or len(times["none"]) < 15:
        for name, model in models.items():
            model.run(inputs)  # so that its weights are as warm as in a serving loop
            times[name].append(seconds(lambda model=model: model.run(inputs)))
    base = times.pop("none")
    found = {
        name: f"{statistics.median(a / b for a, b in zip(own, base, strict=True)):.2f}"
        for name, own in times.items()
    }
    return {"none": f"{statistics.median(base) * 1e3:.2f} ms", **found}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=5, help="for each row")
    parser.add_argument("--only-all", action="store_true", help="leave out each fusion alone")
    args = parser.parse_args()
    singles = [] if args.only_all else [fusion.__name__ for fusion in TRANSFORMER_FUSIONS]
    columns, rows = ["none", "none again", *singles, "all"], []
    for name in args.models or MODELS:
        models = builds(MODELS[name](), args.threads, not args.only_all)
        for length in LENGTHS:
            found = ratios(models, length, args.seconds)
            rows.append([name, length, *(found.get(column, "") for column in columns)])
    print_table(["Model", "Tokens", *columns], rows)


if __name__ == "__main__":
    main()
