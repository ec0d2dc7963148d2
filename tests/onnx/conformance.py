"""Run ONNX's node test cases through the backend, and write the operator table of the docs.

python -m tests.onnx.conformance [--write docs/onnx-operators.md] [--engine host] [-k REGEX]
"""

import argparse
import re
import sys
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

from ge.error import GeError
from ge.graph import is_float
from ge.onnx_plugin import backend

PASSING_SHARE, NATIVE_SHARE = 0.97, 0.85
_RANDOM = re.compile(r"test_bernoulli")


@dataclass
class Outcome:
    case: str
    operator: str
    types: frozenset = frozenset()
    cause: str | None = None
    wrong: bool = False  # a value came, and it was not the expected one

    @property
    def native(self):
        return self.cause is None and "OnnxReference" not in self.types


def node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the generators overflow and divide by zero on purpose
        return load_model_tests(kind="node")


def operators_by_case(cases):
    """The operator that each case is about. An expanded one counts for the one that it expands."""
    own = {case.name: case.model.graph.node[-1].op_type for case in cases}
    return {name: own.get(name.partition("_expanded")[0], type) for name, type in own.items()}


def plain(data):
    if isinstance(data, onnx.TensorProto):
        return numpy_helper.to_array(data)
    if isinstance(data, list):
        return [plain(item) for item in data]
    return None if data is None else np.asarray(data)


def assert_same(actual, expected, rtol, atol):
    if expected is None or isinstance(expected, list):
        assert type(actual) is type(expected), f"a {type(actual).__name__} came"
        assert len(actual or ()) == len(expected or ()), "the sequence has another length"
        for pair in zip(actual or (), expected or (), strict=True):
            assert_same(*pair, rtol, atol)
        return
    expected = expected.astype(object) if expected.dtype.kind == "U" else expected
    assert actual.dtype == expected.dtype, f"{actual.dtype} came for {expected.dtype}"
    assert actual.shape == expected.shape, f"{actual.shape} came for {expected.shape}"
    if not is_float(expected.dtype):
        np.testing.assert_array_equal(actual, expected)
        return
    if expected.dtype.name == "bfloat16":  # as ONNX's own runner allows
        rtol = max(rtol, 2**-6)
    np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, atol)


def check(case, run):
    for inputs, outputs in case.data_sets:
        for pair in zip(run(plain(list(inputs))), plain(list(outputs)), strict=True):
            assert_same(*pair, case.rtol, case.atol)


def within_float16_rounding(case, run):
    inputs, outputs = (plain(list(data)) for data in case.data_sets[0])
    return all(
        ours.dtype == theirs.dtype == np.float16
        and ours.shape == theirs.shape
        and np.all(np.abs(ours - theirs) <= 2 * np.abs(np.spacing(theirs)))
        for ours, theirs in zip(run(inputs), outputs, strict=True)
    )


def agrees_with_the_reference(case, run):
    inputs = plain(list(case.data_sets[0][0]))
    feeds = dict(zip((entry.name for entry in case.model.graph.input), inputs, strict=True))
    try:
        for pair in zip(run(inputs), ReferenceEvaluator(case.model).run(None, feeds), strict=True):
            assert_same(*pair, case.rtol, case.atol)
    except Exception:
        return False
    return True


def attempt(case, operator, options):
    outcome = Outcome(case.name, operator)
    try:
        prepared = backend.prepare(case.model, options=options)
        outcome.types = frozenset(node.type for node in prepared.model.graph.get_all_nodes())
        check(case, prepared.run)
    except GeError as error:
        outcome.cause = " ".join(str(error).split())
    except AssertionError as error:
        if _RANDOM.match(case.name):
            outcome.cause = "The case expects one particular draw of random numbers."
        elif within_float16_rounding(case, prepared.run):
            outcome.cause = (
                "Off by two float16 steps: the case rounds after each step, and we once."
            )
        elif agrees_with_the_reference(case, prepared.run):
            outcome.cause = "The case's graph cannot give what it expects; `onnx.reference` agrees."
        else:
            outcome.cause, outcome.wrong = " ".join(str(error).split()), True
    return outcome


def page(outcomes):
    total, failed = len(outcomes), [outcome for outcome in outcomes if outcome.cause]
    passed, native = total - len(failed), sum(outcome.native for outcome in outcomes)
    by_operator = defaultdict(list)
    for outcome in outcomes:
        by_operator[outcome.operator].append(outcome)
    lines = [
        "# ONNX operators",
        "",
        f"Of the {total:,} node test cases of onnx {onnx.__version__}, **{passed:,} "
        f"({passed / total:.1%})** pass through `ge.onnx_plugin.backend`, and **{native:,} "
        f"({native / total:.1%})** with no use of `onnx.reference`. `nox -s conformance` runs them "
        "and writes this page. [ONNX models](onnx.md) says how operators are converted.",
        "",
        "## Cases that fail",
        "",
        "| Case | Cause |",
        "|---|---|",
        *(f"| `{o.case}` | {o.cause[:240].replace('|', '/')} |" for o in failed),
        "",
        "## Operators",
        "",
        "A case that expands an operator into its function body counts for that operator.",
        "",
        "| Operator | Cases | Pass | Without `onnx.reference` |",
        "|---|--:|--:|--:|",
    ]
    for operator, group in sorted(by_operator.items(), key=lambda item: item[0].lower()):
        counts = (len(group), sum(not o.cause for o in group), sum(o.native for o in group))
        lines.append(f"| {operator} | {' | '.join(map(str, counts))} |")
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write", type=Path, help="the page to write")
    parser.add_argument("--engine", choices=("host", "cpu"))
    parser.add_argument("-k", default="", metavar="REGEX", help="only cases whose name matches")
    args = parser.parse_args()
    options = {"ge.engine": args.engine} if args.engine else {}
    cases = node_cases()
    operators, outcomes = operators_by_case(cases), []
    for case in cases:
        if re.search(args.k, case.name):
            outcomes.append(outcome := attempt(case, operators[case.name], options))
            if outcome.cause:
                print("WRONG" if outcome.wrong else "fails", case.name, outcome.cause[:300])
    total = len(outcomes)
    passed, native = sum(not o.cause for o in outcomes), sum(o.native for o in outcomes)
    print(f"{passed} of {total} cases pass, {native} of them without onnx.reference")
    if args.write:
        args.write.write_text(page(outcomes), encoding="utf-8")
    enough = passed >= PASSING_SHARE * total and native >= NATIVE_SHARE * total
    return 0 if enough and not any(outcome.wrong for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
