"""The operators that run here but cannot be exported. The operator reference quotes the reasons."""

from typing import NoReturn

from ge.onnx_plugin._export.rules import ExportRule
from ge.ops import Operator, library

_GROUPS: dict[str, tuple[type[Operator], ...]] = {
    "ONNX has no state that outlives a run": (library.Variable, library.Assign),
    "ONNX has no operators on complex numbers": (
        *(library.Complex, library.ComplexAbs, library.Imag, library.Real),
    ),
    "ONNX's random operators cannot repeat the numbers that a key determines": (
        library.MultinomialWithReplacement,
        library.StatelessRandomNormalV2,
        library.StatelessRandomUniformV2,
    ),
    "ONNX's suppression has no limit for each image, and does not pad its results": (
        library.BatchMultiClassNonMaxSuppression,
    ),
}
REASONS = {operator: reason for reason, group in _GROUPS.items() for operator in group}


def _refusal(operator: type[Operator]) -> ExportRule:
    def refuse(*arguments: object) -> NoReturn:
        raise NotImplementedError(REASONS[operator])

    return ExportRule((operator,), refuse)


RULES = [*map(_refusal, REASONS)]
