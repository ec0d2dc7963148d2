"""`torch.compile(backend="ge")` against eager PyTorch and the default backend, Inductor.

    python -m tests.benchmarks.pytorch [--threads N] [--rounds 7] [--models ViT-base ...]

Each contestant has a process of its own, with an empty compiler cache, and they take turns. The
exit status is 1 unless GE is right, faster than eager on each model, no slower than Inductor in the
geometric mean, and the quicker of the two to its first result. Inductor needs a C++ compiler.
"""

import argparse
import contextlib
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import torch

from tests.torch_backend.architectures import MODELS, relative_error

BACKENDS = {
    "eager": None,
    "inductor": {"backend": "inductor"},
    "ge": {"backend": "ge"},
    "ge, not hashing": {"backend": "ge", "options": {"ge.torch.hashWeights": "false"}},
}
TURN_SECONDS = 0.5
PAUSE_SECONDS = 0.25  # for the last contestant's threads to stop spinning

_contestant = {}


def prepare(name, backend, threads, cache):
    """In a worker: the seconds to the first result, and its error."""
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["GE_CACHE_DIR"] = cache
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    make, inputs = MODELS[name]
    model, arguments = make(), inputs()
    expected = model(**arguments)[0]
    start = time.perf_counter()
    call = model if backend == "eager" else torch.compile(model, **BACKENDS[backend])
    actual = call(**arguments)[0]
    seconds = time.perf_counter() - start
    _contestant.update(call=call, arguments=arguments)
    return seconds, relative_error(actual, expected)


def take_turn():
    """In a worker: the seconds of each call but the first, which wakes the threads."""
    times = []
    while len(times) < 3 or sum(times) < TURN_SECONDS:
        start = time.perf_counter()
        _contestant["call"](**_contestant["arguments"])
        times.append(time.perf_counter() - start)
    return times[1:]


def measure(name, threads, rounds):
    """By backend: the median call, the first call, and the error."""
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as cache, contextlib.ExitStack() as stack:
        workers = {b: stack.enter_context(ProcessPoolExecutor(1, spawn)) for b in BACKENDS}
        first = {b: w.submit(prepare, name, b, threads, cache).result() for b, w in workers.items()}
        times = {backend: [] for backend in BACKENDS}
        for _ in range(rounds):
            for backend, worker in workers.items():
                time.sleep(PAUSE_SECONDS)
                times[backend] += worker.submit(take_turn).result()
    return {backend: (statistics.median(times[backend]), *first[backend]) for backend in BACKENDS}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    args = parser.parse_args()

    print(f"PyTorch {torch.__version__}, {args.threads} threads, batch 1, 128 tokens\n")
    print("| Model | Eager | Inductor | GE | GE, not hashing | vs eager | vs Inductor ", end="")
    print("| First call: Inductor | GE |\n" + "|---" * 9 + "|")
    ratios, faults = [], []
    for name in args.models:
        results = measure(name, args.threads, args.rounds).values()
        (eager, _, _), (inductor, their_first, _), (ge, our_first, error), _ = results
        ratios.append(inductor / ge)
        medians = " | ".join(f"{1000 * seconds:.1f} ms" for seconds, _, _ in results)
        print(
            f"| {name} | {medians} | {eager / ge:.2f}x | {inductor / ge:.2f}x "
            f"| {their_first:.1f} s | {our_first:.1f} s |",
            flush=True,
        )
        checks = {
            f"has an error of {error:.1e}": error < 1e-4,
            "is slower than eager": ge < eager,
            "has a longer first call than Inductor": our_first < their_first,
        }
        faults += [f"{name} {fault}" for fault, holds in checks.items() if not holds]
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean against Inductor: {mean:.2f}x", *faults, sep="\n")
    return int(bool(faults) or mean < 1)


if __name__ == "__main__":
    sys.exit(main())
