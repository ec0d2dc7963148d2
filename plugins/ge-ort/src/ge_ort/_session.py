"""`InferenceSession`."""

import copy
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ge.error import GeError, GeWarning, InputError
from ge.files import user_path
from ge.hooks import plugins
from ge_ort._binding import IOBinding
from ge_ort._declarations import ModelMetadata, NodeArg
from ge_ort._environment import CPU_PROVIDER, Providers, warn_of_providers
from ge_ort._options import RunOptions, SessionOptions
from ge_ort._program import Program
from ge_ort._values import OrtValue, unwrapped
from ge_ort.capi import onnxruntime_pybind11_state as errors


class InferenceSession:
    """An ONNX model, compiled for this CPU or taken from the compile cache.

    Any number of threads may run it. A provider other than the CPU's gets a warning. A bad model
    raises `NoSuchFile`, `InvalidProtobuf`, `InvalidGraph`, `NotImplemented` or `Fail`.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        # Libraries read these, although they are private in ONNX Runtime too.
        self._providers, self._provider_options = [CPU_PROVIDER], {CPU_PROVIDER: dict[str, str]()}
        self._model_path: str | None = None
        self._model_bytes: bytes | None = None
        self._sess_options = options = sess_options or SessionOptions()
        if isinstance(path_or_bytes, str | os.PathLike):
            self._model_path = os.fspath(path_or_bytes)
        elif isinstance(path_or_bytes, bytes):
            self._model_bytes = path_or_bytes
        else:
            raise TypeError(f"give a model's path or bytes, not a {type(path_or_bytes).__name__}")
        warn_of_providers(providers)
        if options.enable_profiling:
            problem = "ge_ort writes no profile; `ge bench MODEL --profile` times each kernel"
            warnings.warn(problem, GeWarning, stacklevel=2)
        source = self._model_bytes if self._model_path is None else user_path(self._model_path)
        assert source is not None
        self.__program = Program(
            source if isinstance(source, bytes) else source.absolute(), options
        )
        self.__declared = self.__program.declared
        self.__positions = {entry.name: n for n, entry in enumerate(self.__declared.outputs)}
        if options.optimized_model_filepath:
            self.__export(options.optimized_model_filepath)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The named outputs, or all of them. Feeds are arrays, lists or `OrtValue`s.

        Raises `ValueError` for a missing input, and `InvalidArgument` for one that does not fit.
        """
        return self._run(output_names, input_feed, run_options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, with `OrtValue`s as results."""
        return [*map(OrtValue, self._run(output_names, input_dict_ort_values, run_options))]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Run on another thread, which then calls `callback(results, user_data, error_text)`."""
        feeds = dict(input_feed)

        def work() -> None:
            try:
                results, problem = self._run(output_names, feeds, run_options), ""
            except Exception as error:
                results, problem = [], str(error)
            callback(results, user_data, problem)

        threading.Thread(target=work).start()

    def io_binding(self) -> IOBinding:
        """A new, empty binding."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """As `run`, from the bound inputs to the bound outputs."""
        iobinding._run(run_options)

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that have no default."""
        return _copies(self.__declared.inputs)

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, in order."""
        return _copies(self.__declared.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default. The first run that feeds one compiles again."""
        return _copies(self.__declared.defaults)

    def get_modelmeta(self) -> ModelMetadata:
        """The model's producer, description and metadata."""
        return copy.deepcopy(self.__declared.metadata)

    def get_session_options(self) -> SessionOptions:
        """Those that it was made with."""
        return self._sess_options

    def get_providers(self) -> list[str]:
        """Always the CPU's alone."""
        return self._providers

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The CPU's provider has none."""
        return self._provider_options

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        """Warn of any provider but the CPU's."""
        warn_of_providers(providers)

    def disable_fallback(self) -> None:
        """No effect: there is one provider."""

    def enable_fallback(self) -> None:
        """No effect: there is one provider."""

    def end_profiling(self) -> str:
        """An empty path: no profile is written."""
        return ""

    def _run(
        self, names: Sequence[str] | None, feeds: Mapping[str, Any], options: RunOptions | None
    ) -> list[Any]:
        """Apart from `run`, which subclasses override with other signatures."""
        if options is not None and options.terminate:
            raise errors.Fail("the run was not started, since RunOptions.terminate is set")
        if isinstance(names, str):
            raise TypeError(f"output_names is a list or None; write [{names!r}]")
        for name in names or ():
            if name not in self.__positions:
                known = list(self.__positions)
                raise errors.InvalidArgument(f"there is no output {name!r}; the model has {known}")
        try:
            # Libraries pass None for each input that only some exports of a model have.
            given = (n for n in feeds if feeds[n] is not None or n in self.__program.feedable)
            results = self.__program.run({name: unwrapped(feeds[name]) for name in given})
        except InputError as error:
            required = (e for e in self.__declared.inputs if not e.type.startswith("optional"))
            is_missing = any(entry.name not in feeds for entry in required)
            raise (ValueError if is_missing else errors.InvalidArgument)(str(error)) from None
        except GeError as error:
            if type(error).__module__ == errors.__name__:  # from compiling again
                raise
            raise errors.RuntimeException(str(error)) from error
        for name, zip_map in self.__program.maps.items():
            results[self.__positions[name]] = zip_map(results[self.__positions[name]])
        return [results[self.__positions[name]] for name in names] if names else results

    def __export(self, path: str) -> None:
        """Programs use the file to start faster, and can do without it."""
        try:
            if self.__program.maps:
                raise GeError("the optimised graph would lack the model's ZipMap")
            graph = self.__program.model.graph
            if not plugins().first("ge_export_graph", graph=graph, path=user_path(path)):
                raise GeError("its name must end in .onnx")
        except GeError as error:
            warnings.warn(f"{path} was not written: {error}", GeWarning, stacklevel=3)


def _copies(entries: Sequence[NodeArg]) -> list[NodeArg]:
    """Programs fill a shape's free axes in place."""
    return [NodeArg(entry.name, entry.type, list(entry.shape)) for entry in entries]
