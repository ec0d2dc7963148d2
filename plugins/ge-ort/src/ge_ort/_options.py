"""The options of a session and of a run."""

import enum
from dataclasses import dataclass, field
from typing import Any

from ge_ort.capi import onnxruntime_pybind11_state as errors


class GraphOptimizationLevel(enum.IntEnum):
    """`ORT_DISABLE_ALL` turns the fusion passes off. The other levels are all the same here."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """No effect: the engine decides which branches run side by side."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """No effect."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True, eq=False)
class SessionOptions:
    """Settings for an `InferenceSession`. Those without a comment tune ONNX Runtime alone."""

    intra_op_num_threads: int = 0
    """The threads of a run. 0 means `GE_NUM_THREADS`, else every CPU."""
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    """See `GraphOptimizationLevel`."""
    optimized_model_filepath: str = ""
    """Where to export the optimised graph, as ONNX."""
    enable_profiling: bool = False
    """Gives a warning that points to `ge bench`."""
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    profile_file_prefix: str = "onnxruntime_profile_"
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _sizes_by_name: dict[str, int] = field(default_factory=dict, repr=False)
    _sizes_by_denotation: dict[str, int] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """A key that starts with `ge.` is an option of the compiler. Others have no effect."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """Raises `RuntimeError` if it was not added."""
        return _entry(self._entries, key, "SessionOptions")

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Make the inputs' axes of this name take only `size`."""
        self._sizes_by_name[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Make the inputs' axes with this denotation, such as DATA_BATCH, take only `size`."""
        self._sizes_by_denotation[denotation.upper()] = size

    def register_custom_ops_library(self, path: str) -> None:
        """Raises `NotImplemented`: such a library is written against ONNX Runtime's C interface."""
        raise errors.NotImplemented(
            f"ge_ort cannot load {path}, which is built for ONNX Runtime. Give its operators a "
            "parser plugin; `ge new onnx-plugin NAME` starts one"
        )

    def add_initializer(self, name: Any, value: Any) -> None:
        """Raises `NotImplemented`: weights are compiled into the model."""
        raise errors.NotImplemented(
            f"ge_ort cannot replace the initializer {name!r}; put the value into the model"
        )

    add_external_initializers = add_initializer


@dataclass(slots=True, eq=False)
class RunOptions:
    """Settings for one run. Only `terminate` has an effect."""

    terminate: bool = False
    """Makes a run that has not yet started raise `Fail`."""
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Keep an entry, which has no effect."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """Raises `RuntimeError` if it was not added."""
        return _entry(self._entries, key, "RunOptions")


def _entry(entries: dict[str, str], key: str, owner: str) -> str:
    if key not in entries:
        raise RuntimeError(f"{owner} has no configuration entry {key!r}")
    return entries[key]
