"""Export rules: functions that write one GE node as ONNX nodes.

    @export_rule(library.Cumsum)
    def running_sum(w: Writer, op: library.Cumsum) -> str:
        return w.CumSum(op.x, w.shaped(op.axis, []), exclusive=op.exclusive, reverse=op.reverse)

A distribution offers its rules in the hook `ge_register_onnx_export_rules`. An operator that has
no rule, or whose rules all decline, is written as its expansion.
"""

from ge.onnx_plugin._export.model import export
from ge.onnx_plugin._export.rules import ExportRule, Written, export_rule
from ge.onnx_plugin._export.writer import Writer

__all__ = ["ExportRule", "Writer", "Written", "export", "export_rule"]
