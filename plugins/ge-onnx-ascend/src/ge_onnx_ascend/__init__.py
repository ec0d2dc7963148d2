"""Parser plugins for the nodes that Ascend recipes put into ONNX files.

These nodes have no published schema. A form whose meaning is open is refused, never guessed.
"""

from ge_onnx_ascend import _deformable, _quantisation, _roi_extractor, _suppression  # noqa: F401

__all__: list[str] = []
