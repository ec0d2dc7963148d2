"""A plugin's kernel as a step of the lowered program.

Its body runs twice. The first run is a trace: its code is only verified, and it shows which views
the kernel loads and stores. Fusion may then put a formula in place of a load, and an epilogue
behind the first result. The second run writes the real code, through those replacements.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ge.graph import Dim, DType, dims
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.objects import verify
from ge_engine_cpu._codegen.values import I64, Index, Operand, Val
from ge_engine_cpu._kernels import kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._lowering.context import Lowering
from ge_engine_cpu._tensors.buffers import Buffer
from ge_engine_cpu._tensors.formulas import Formula, Load
from ge_engine_cpu._tensors.views import View
from ge_engine_cpu.language._kernel import Kernel
from ge_engine_cpu.language._tensor import Lanes, Place, current_accesses


@dataclass(frozen=True)
class Source:
    """A kernel as its author wrote it."""

    function: Callable[[Kernel], None]
    lowering: Lowering
    node: str  # to blame for an index that is out of range


class Body:
    """One run of a kernel's function, which turns its indexing into loads and stores."""

    def __init__(
        self,
        source: Source,
        k: kernel.Kernel,
        loads: Mapping[View, Formula],
        stores: Mapping[View, Callable[[Site, Val], None]],
    ) -> None:
        self.node = source.node
        self.loaded: dict[View, None] = {}
        self.stored: dict[View, int | None] = {}  # each with the axis that its vectors run along
        self._source, self._k, self._loads, self._stores = source, k, loads, stores
        self._scratch: dict[Buffer, View] = {}  # each with a leading axis of threads

    def write(self) -> bool:
        """Write the code, and say whether it has a parallel loop."""
        facade = Kernel(self._k, self, self._source.lowering)
        token = current_accesses.set(self)
        try:
            self._source.function(facade)
        finally:
            current_accesses.reset(token)
        if facade._open_blocks:
            raise ValueError("it leaves a loop by `break` or `return`; use `k.loop` and `until`")
        return facade._is_parallel

    def scratch(self, dtype: DType, shape: Sequence[Dim]) -> View:
        shares = self._k.scratch_shares(dtype, dims.product(shape))
        self._scratch[shares.buffer] = shares
        return View.over(shares.buffer, shape)

    def load(self, view: View, index: Sequence[Place]) -> Val:
        if view.buffer in self._scratch:
            return self._site([*index, self._k.worker]).load(self._by_thread(view))
        self.loaded[view] = None
        return self._site(index).evaluate(self._loads.get(view) or Load(view))

    def store(self, view: View, index: Sequence[Place], value: Operand) -> None:
        dtype = in_registers(view.dtype)
        value = value.to(dtype) if isinstance(value, Val) else self._k.constant(value, dtype)
        site = self._site([*index, self._k.worker] if view.buffer in self._scratch else index)
        if value.lanes > 1 and site.axis is None:
            raise TypeError("a vector is stored at one index; combine its lanes, or use `Lanes`")
        if view.buffer in self._scratch:
            site.store(self._by_thread(view), value)
            return
        if self.stored.get(view) is None:
            self.stored[view] = site.axis
        if view in self._stores:
            self._stores[view](site, value)
        else:
            site.store(view, value)

    def _by_thread(self, view: View) -> View:
        shares = self._scratch[view.buffer]
        shape, strides = (*view.shape, shares.shape[0]), (*view.strides, shares.strides[0])
        return replace(view, shape=shape, strides=strides)

    def _site(self, index: Sequence[Place]) -> Site:
        vectors = [(axis, place) for axis, place in enumerate(index) if isinstance(place, Lanes)]
        indexes = {axis: self._scalar(place) for axis, place in enumerate(index)}
        if len(vectors) > 1:
            raise IndexError("only one index of a tensor may be `Lanes`")
        return Site(self._k, indexes, *((vectors[0][0], vectors[0][1]._mask) if vectors else ()))

    def _scalar(self, place: Place) -> Index:
        if isinstance(place, Lanes):
            return place.start
        if not isinstance(place, Val):
            return self._k.size(place)
        if place.lanes > 1 or place.dtype.kind not in "iu":
            raise IndexError(f"an index must be a scalar integer or `Lanes`, not {place.type}")
        return place.to(I64)


@dataclass(eq=False, kw_only=True)
class PluginKernel(Step):
    """`loaded` and `stored` are the views that the author named; the lists stand in for them."""

    source: Source = field(repr=False)
    loaded: tuple[View, ...] = field(repr=False)
    loads: list[Formula]
    stored: tuple[View, ...] = field(repr=False)
    other_outs: list[View]  # for `stored[1:]`
    read_once: frozenset[View] = field(repr=False)
    vector_axis: int | None = field(repr=False)
    is_parallel: bool = field(repr=False)
    cost: Dim = field(repr=False)
    fusable_result: bool = field(repr=False)

    @classmethod
    def traced(cls, source: Source, cycles: Dim, read_once: Collection[View]) -> PluginKernel:
        k = kernel.Kernel(source.lowering.target)
        body = Body(source, k, {}, {})
        is_parallel = body.write()
        verify(k)
        if not body.stored:
            raise ValueError("it stores nothing")
        out, *others = body.stored
        return cls(
            out=out,
            source=source,
            loaded=tuple(body.loaded),
            loads=[*map(Load, body.loaded)],
            stored=tuple(body.stored),
            other_outs=others,
            read_once=frozenset(read_once),
            vector_axis=body.stored[out],
            is_parallel=is_parallel,
            cost=cycles,
            fusable_result=all(view.buffer is not out.buffer for view in (*body.loaded, *others)),
        )

    @property
    def name(self) -> str:
        return self.source.function.__name__

    @property
    def sources(self) -> list[View]:
        return [view for formula in self.loads for view in formula.views]

    @property
    def writes(self) -> list[View]:
        return [self.out, *self.other_outs]

    @property
    def takes_epilogue(self) -> bool:
        return self.fusable_result

    @property
    def writes_each_element_once(self) -> bool:
        return False

    @property
    def lane_axis(self) -> int | None:
        return self.vector_axis

    @property
    def cycles(self) -> Dim:
        return self.cost

    def with_loads(self, view: View, change: Callable[[Formula], Formula | None]) -> Step | None:
        loads = []
        for named, formula in zip(self.loaded, self.loads, strict=True):
            wanted = named in self.read_once and view in formula.views
            loads.append(change(formula) or formula if wanted else formula)
        return None if loads == self.loads else replace(self, loads=loads)

    def emit(self, k: kernel.Kernel) -> None:
        def storing(view: View) -> Callable[[Site, Val], None]:
            return lambda site, value: site.store(view, value)

        stores = dict(zip(self.stored, [self.finish, *map(storing, self.other_outs)], strict=True))
        body = Body(self.source, k, dict(zip(self.loaded, self.loads, strict=True)), stores)
        for _ in [None] if self.is_parallel else k.tasks([]):
            body.write()
