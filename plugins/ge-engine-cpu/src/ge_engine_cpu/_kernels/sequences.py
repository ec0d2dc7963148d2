"""Running sums and products. A task is one row, element by element."""

from dataclasses import dataclass

from ge.graph import Dim
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.views import View, merge_axes


@dataclass(eq=False, kw_only=True)
class RunningSum(Step):
    """The cumulative sum along the last axis; or with `multiplies`, the cumulative product.

    A task is one row, taken element by element.
    """

    x: View
    exclusive: bool
    multiplies: bool = False

    takes_epilogue = False

    @property
    def sources(self) -> list[View]:
        return [self.x]

    @property
    def cycles(self) -> Dim:
        return self.out.size * 3

    def emit(self, k: Kernel) -> None:
        last = self.out.rank - 1
        for task in k.tasks(merge_axes(range(last), [self.out, self.x])):
            total = Variable(k.constant(int(self.multiplies), in_registers(self.x.dtype)))
            for place in k.range(0, k.size(self.x.shape[last])):
                site, before = Site(k, {**task, last: place}), total.value
                item = site.load(self.x)
                total.value = before * item if self.multiplies else before + item
                site.store(self.out, before if self.exclusive else total.value)
