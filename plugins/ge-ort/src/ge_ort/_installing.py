"""Making `import onnxruntime` give this package."""

import sys
import warnings
from importlib.machinery import PathFinder
from pathlib import Path

from ge.error import GeWarning

_STAND_IN = str(Path(__file__).parent / "_stand_in")


def install() -> None:
    """Make `import onnxruntime` give `ge_ort`, here and in children of `multiprocessing`.

    Call it before importing the libraries that use ONNX Runtime. A second call does nothing.
    If ONNX Runtime is installed, its tools that are plain Python, such as
    `onnxruntime.quantization`, can still be imported.
    """
    import ge_ort.capi._pybind_state
    import ge_ort.capi.onnxruntime_inference_collection

    if hasattr(earlier := sys.modules.get("onnxruntime"), "InferenceSession"):
        if earlier is ge_ort:
            return
        problem = "onnxruntime was imported before ge_ort.install(); what imported it still has it"
        warnings.warn(problem, GeWarning, stacklevel=2)
    for name, module in list(sys.modules.items()):
        if name == "ge_ort" or name.startswith("ge_ort.capi"):
            sys.modules["onnxruntime" + name.removeprefix("ge_ort")] = module
    real = PathFinder.find_spec("onnxruntime", [path for path in sys.path if path != _STAND_IN])
    if real is not None:
        ge_ort.__path__ = [*ge_ort.__path__, *(real.submodule_search_locations or ())]
    # Children inherit `sys.path`. The folder also answers `importlib.metadata.version`.
    if _STAND_IN not in sys.path:
        sys.path.insert(0, _STAND_IN)
