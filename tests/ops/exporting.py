"""Which operators can be exported to ONNX, and a check of one export on ONNX Runtime."""

import collections
import tempfile
from pathlib import Path

import numpy as np
import onnx

from ge import ops
from ge.compiler import optimize
from ge.error import GeError
from ge.graph import STRUCTURAL_TYPES
from ge.onnx_plugin._export.built_in.refusals import REASONS
from ge.onnx_plugin._export.rules import installed_rules, rule_table
from ge.onnx_plugin.exporting import export
from tests.onnx.oracle import session

REFUSED_FORMS = {
    "BatchNorm BatchNormV3 InstanceNorm": "Their statistics as outputs",
    "Bitcast": "To a type of another width",
    "DynamicRNN": "With `seq_length` or `cell_clip`, and the outputs after `output_h`",
    "DynamicGRUV2": "Forms that have no expansion, such as a varying number of steps",
    "STFT": "With a complex input or result",
}
# ONNX leaves their integer forms open for a zero divisor or a negative exponent.
_OPEN_ON_INTEGERS = {"Div", "FloorDiv", "FloorMod", "Mod", "Pow", "RealDiv", "TruncateDiv"}
_CASES_OF_A_TYPE = 2
_checked = collections.Counter()


def without_a_way():
    """The operators that can run, and have no rule, no expansion and no stated reason."""
    rules = rule_table(installed_rules(), ())
    return [
        name
        for name, cls in ops.operators().items()
        if cls.__module__.startswith("ge.") and hasattr(cls, "reference")
        if name not in {*STRUCTURAL_TYPES, "FileConstant", "NoOp"}
        if cls not in rules and not cls.is_composite
    ]


def export_listing():
    """The section of the operator reference."""
    whole = collections.defaultdict(list)
    for cls, reason in REASONS.items():
        whole[reason].append(cls.__name__)

    def rows(pairs):
        return "".join(f"| `{'`, `'.join(names)}` | {text} |\n" for names, text in pairs)

    return f"""
### Without ONNX export

Every other operator that can run [can be exported](onnx.md#export), for the element types that
ONNX's operators take. A size that ONNX takes as an attribute must be fixed.

| Operators | Why |
|---|---|
{rows((names, reason) for reason, names in whole.items())}
| Operators | Forms that are refused |
|---|---|
{rows((names.split(), forms) for names, forms in REFUSED_FORMS.items())}"""


def check_export(node, feeds, expected):
    """The first cases of each operator type give `expected` on ONNX Runtime too."""
    cls, arrays = ops.lookup(node.type), [*feeds, *expected]
    has_kernels = all(array.size and array.dtype.kind in "fiub" for array in arrays)
    is_open = node.type in _OPEN_ON_INTEGERS and expected[0].dtype.kind != "f"
    if not (cls.built_in and cls.pure and has_kernels) or is_open or cls in REASONS:
        return
    _checked[node.type] += 1
    if _checked[node.type] > _CASES_OF_A_TYPE:
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            export(optimize(node.graph, passes=[]), path := Path(folder, "m.onnx"))
        except GeError:
            assert node.type in " ".join(REFUSED_FORMS).split()
            return
        model = onnx.load(path)
    onnx.checker.check_model(model)
    named = dict(zip((entry.name for entry in model.graph.input), feeds, strict=True))
    try:
        results = session(model).run(None, named)
    except Exception as error:
        assert "NOT_IMPLEMENTED" in str(error) and any(a.dtype != "f4" for a in arrays)
        return
    for result, right in zip(results, expected, strict=True):
        np.testing.assert_allclose(result, right, 2e-3, 2e-4, strict=True)
