"""Going through many seeds."""

import functools
from typing import NamedTuple

from ge_engine_cpu._target import X86_LEVELS, host_target
from tests.differential.cases import Case
from tests.differential.judging import Fault, judge
from tests.differential.rules import generate
from tests.differential.shrinking import shrunk
from tests.differential.worker import Died, Worker


class Outcome(NamedTuple):
    """`case` is made small if there is a fault, and is None if ONNX Runtime crashed on the seed."""

    seed: int
    target: str
    case: Case | None
    fault: Fault | None

    def __str__(self):
        kind, detail = self.fault
        heading = f"seed {self.seed} on {self.target}, opset {self.case.opset}, {kind}: {detail}"
        return f"{heading}\n{self.case}"


def runnable_targets():
    """This CPU's best target, and the narrower ones."""
    best, names = host_target().name, [level.name for level in X86_LEVELS]
    return names[names.index(best) :] if best in names else [best]


def outcomes(seeds, targets, generate=generate, judge=judge):
    """An `Outcome` for each seed. The targets take turns, and every fifth model is reloaded."""
    with Worker() as oracle, Worker() as engine:

        def fault_of(case, seed, target):
            try:
                return engine.call(judge, case, target, seed % 5 == 0)
            except Died as death:
                return Fault("crashes", str(death))

        for seed in seeds:
            target = targets[seed % len(targets)]
            try:
                case = oracle.call(generate, seed)
            except Died:
                yield Outcome(seed, target, None, None)
            else:
                find = functools.partial(fault_of, seed=seed, target=target)
                yield Outcome(seed, target, *_examined(case, find))


def _examined(case, fault_of):
    if (fault := fault_of(case)) is None:
        return case, None
    small = shrunk(case, lambda part: (found := fault_of(part)) and found.kind == fault.kind)
    return small, fault_of(small) or fault
