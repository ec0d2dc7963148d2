import ctypes
import math
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ge import graph as ir
from ge.compiler import compile
from ge.custom_op import (
    EagerOpExecutionContext,
    HostCpuOpExecutionContext,
    OpBackend,
    get_execute_ctx,
    register_kernel,
    register_op,
    register_op_impl,
)
from ge.error import GeError
from ge.es import GraphBuilder, custom
from ge.es.all import If, Neg, Relu
from ge.graph import DataType, Format
from ge.runtime import Tensor, TensorDesc, TensorPlacement, load
from ge.runtime._streams import streams

X = np.float32([[1, -2, 3], [-4, 5, -6]])


def compiled(function, *shapes):
    builder = GraphBuilder()
    outputs = function(*(builder.create_input(i, shape=list(s)) for i, s in enumerate(shapes)))
    model = compile(builder.build_and_reset(outputs if isinstance(outputs, list) else [outputs]))
    return load(model.to_bytes())


def unary(kernel, shape_of=lambda sizes: sizes, name="Mine", **keywords):
    """Declare an operator whose `kernel` is a function of its input."""

    @register_op(op_type=name, **keywords)
    def infer(x: TensorDesc) -> TensorDesc:
        return TensorDesc(shape_of(x.shape.origin_shape.dims), x.data_type)

    if kernel is not None:
        register_op_impl(op_type=name)(type("Kernel", (), {"execute": staticmethod(kernel)}))
    return getattr(custom, name)


def give(array, index=0, data_type=DataType.DT_FLOAT):
    context = get_execute_ctx()
    output = context.malloc_output_tensor(index, list(array.shape), Format.FORMAT_ND, data_type)
    output.numpy()[...] = array


def test_a_kernel_works_through_addresses_and_its_neighbours_stay_native():
    def double(x):
        y = get_execute_ctx().malloc_output_tensor(0, x.shape, x.format, x.data_type)
        source, target = ((ctypes.c_float * x.shape_size).from_address(t.addr) for t in (x, y))
        target[:] = [2 * element for element in source]
        assert (x.size, x.storage_shape.dims, x.placement) == (24, [2, 3], TensorPlacement.ON_HOST)

    op = unary(double)
    model = compiled(lambda x: Neg(op(Relu(x))), [-1, 3])

    np.testing.assert_array_equal(model.run([X])[0], -2 * np.maximum(X, 0))
    assert model.summary()["engines"] == {"cpu": 2, "host": 1}


def test_every_kind_of_attribute_survives_a_file_under_any_name():
    seen = []

    @register_op(op_type="Mine")
    def infer(
        node: TensorDesc,
        *,
        sizes: list[list[int]],
        table: Tensor,
        infer: float = 0.5,
        to: DataType = DataType.DT_INT32,
        types: list[DataType] = [],  # noqa: B006
        words: list[str] = ["é"],  # noqa: B006
        on: bool = True,
    ) -> TensorDesc:
        return TensorDesc(table.shape, to)

    @register_op_impl(op_type="Mine")
    class Kernel:
        @classmethod
        def execute(cls, x, *, sizes, table, infer, to, types, words, on):
            seen.append(repr([sizes, infer, to, types, words, on]))
            get_execute_ctx().get_output_tensor(0).numpy()[...] = np.asarray(table)

    table = ir.Tensor.from_numpy(np.int64([7, 8]))
    model = compiled(lambda x: custom.Mine(x, sizes=[[1], []], table=table, infer=2), [2, 3])

    (y,) = model.run([X])
    assert (y.dtype, y.tolist()) == (np.int32, [7, 8])
    assert seen == [repr([[[1], []], 2.0, DataType.DT_INT32, [], ["é"], True])]


@pytest.mark.parametrize("through_air", [False, True])
def test_two_dynamic_outputs_keep_their_lengths(through_air, tmp_path):
    @register_op(op_type="Mine")
    def infer(x: TensorDesc) -> tuple[list[TensorDesc], TensorDesc, list[TensorDesc]]:
        return [x], x, [x, x]

    @register_op_impl(op_type="Mine")
    class Kernel:
        def execute(self, x):
            for index in range(4):
                give(index * x.numpy(), index)

    def build(x):
        (first,), middle, last = custom.Mine(x, y0_num=1, y2_num=2)
        return [*last, middle, first]

    model = compiled(build, [2, 3])
    if through_air:
        model.graph.save_to_air(str(tmp_path / "two.air"))
        model = compile(tmp_path / "two.air")
    np.testing.assert_array_equal(model.run([X]), [2 * X, 3 * X, X, 0 * X])
    with pytest.raises(GeError, match="gives 1 outputs for 'y0', but the node has 2"):
        compiled(lambda x: custom.Mine(x, 2, 1)[0], [2, 3])


@pytest.mark.parametrize("older_form", [False, True])
@pytest.mark.parametrize("with_bias", [False, True])
def test_optional_and_dynamic_ports(older_form, with_bias):
    @register_op(op_type="Mine")
    def infer(
        x: TensorDesc, bias: TensorDesc | None, rest: list[TensorDesc], *, k: int = 3
    ) -> tuple[TensorDesc, list[TensorDesc]]:
        return x, rest

    class Newer:
        def execute(self, x, bias, rest, *, k):
            give(x.numpy() + (0 if bias is None else bias.numpy()))
            for index, tensor in enumerate(rest, 1):
                give(k * tensor.numpy(), index)

    class Older:
        def execute(self, ctx):
            x, bias = ctx.get_required_input_tensor(0), ctx.get_optional_input_tensor(1)
            rest = [ctx.get_dynamic_input_tensor(2, i) for i in range(ctx.get_dynamic_input_num(2))]
            assert ctx.get_input_tensor(ctx.get_input_num() - 1).addr == rest[-1].addr
            assert (ctx.get_attrs().get_attr_num(), ctx.get_stream()) == (1, 0)
            ctypes.memset(ctx.malloc_workspace(100), 1, 100)
            Newer().execute(x, bias, rest, k=ctx.get_attrs().get_int(0))

    register_op_impl(op_type="Mine")(Older if older_form else Newer)

    def build(a, b):
        first, rest = custom.Mine(a, b if with_bias else None, [b, a], 2)
        return [first, *rest]

    results = compiled(build, [2, 3], [3]).run([X, X[0]])
    for result, expected in zip(results, [X + with_bias * X[0], 3 * X[0], 3 * X], strict=True):
        np.testing.assert_array_equal(result, expected)


def test_memory_outlives_a_kernel_that_leaves_work_on_its_stream():
    gate, written = threading.Event(), []

    def kernel(x):
        y = get_execute_ctx().get_output_tensor(0)
        written.append((y.addr, weakref.ref(y.numpy())))
        streams[0].submit(gate.wait)

    op = unary(kernel)
    compiled(lambda x: Neg(op(x)), [2, 3]).run([X])
    ((_, array),) = written
    is_alive = array() is not None
    gate.set()
    streams[0].submit(lambda: None).result()

    assert is_alive
    assert array() is None


def test_the_host_kernel_is_preferred():
    contexts, op, other = [], unary(None), unary(None, name="Other")

    @register_op_impl(op_type="Mine")
    class Both:
        @register_kernel(backend=OpBackend.HOST)
        @staticmethod
        def execute(x):
            contexts.append(type(get_execute_ctx()))
            give(x.numpy() + 1)

        @register_kernel(backend=OpBackend.DEVICE)
        def execute(self, x):  # noqa: F811
            contexts.append(type(get_execute_ctx()))
            give(x.numpy() * 10)

    @register_op_impl(op_type="Other")
    class DeviceOnly:
        @register_kernel(backend=OpBackend.DEVICE)
        def execute(self, x):
            Both().execute(x)

    np.testing.assert_array_equal(
        compiled(lambda x: other(op(x)), X.shape).run([X])[0], 10 * X + 10
    )
    assert contexts == [HostCpuOpExecutionContext, EagerOpExecutionContext]


@pytest.mark.parametrize(
    ("shape_of", "is_foreseen"),
    [
        (lambda s: s, True),
        (lambda s: [2 * s[0] + 1, s[1] // 2], True),
        (lambda s: [math.prod(s)], True),
        (lambda s: [20 - s[0], 12 // s[1]], True),
        (lambda s: [-1 if s[0] < 0 else s[0] + 1], False),
        (lambda s: [min(s[0], 4)], False),
        (lambda s: [max(s[0], 4)], False),
        (lambda s: [max(s)], False),
        (lambda s: [math.ceil(s[0] / 2)], False),
        (lambda s: [s[1] if s[0] == 1 else s[0]], False),
        (lambda s: [-2] if s[0] < 0 else s, False),
    ],
)
def test_inference_written_for_known_sizes_is_right_for_varying_ones(shape_of, is_foreseen):
    op = unary(lambda x: get_execute_ctx().get_output_tensor(0).numpy().fill(1), shape_of)
    model = compiled(lambda x: Neg(op(x)), [-1, -1])

    for shape in ([1, 6], [7, 3]):
        expected = np.full(shape_of(shape), -1, np.float32)
        np.testing.assert_array_equal(
            model.run([np.zeros(shape, np.float32)])[0], expected, strict=True
        )
    found = ir.dims.symbols(model.outputs[0].type.shape or [ir.dims.fresh()])
    assert (found <= ir.dims.symbols(model.inputs[0].type.shape)) == is_foreseen


def test_it_works_in_a_branch_and_from_many_threads():
    op = unary(lambda x: give(x.numpy() * 3))

    def branch(function):
        builder = GraphBuilder()
        return builder.build_and_reset([function(builder.create_input(0))])

    model = compiled(lambda on, x: If(on, [x], 1, branch(op), branch(Neg)), [], [-1])

    def run(n):
        return model.run([n % 2, np.full(n, n, np.float32)])[0].tolist()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(99))) == [[n * (3 if n % 2 else -1)] * n for n in range(99)]


def test_the_data_may_decide_a_size():
    op = unary(lambda x: give(x.numpy()[x.numpy() > 0]), lambda sizes: [-1])
    model = compiled(lambda x: Neg(op(x)), X.shape)
    assert [model.run([x])[0].tolist() for x in (X, -abs(X))] == [[-1, -3, -5], []]


@pytest.mark.parametrize("is_declared", [False, True])
def test_a_change_in_place_reaches_neither_the_caller_nor_other_readers(is_declared):
    def increment(x):
        if not is_declared:
            get_execute_ctx().make_output_ref_input(0, 0)
        x.numpy()[...] += 1

    op, x = unary(increment, mutates_args=["x"] * is_declared), X.copy()
    results = compiled(lambda x: [op(x), Neg(x)], X.shape).run([x])
    np.testing.assert_array_equal([*results, x], [X + 1, -X, X])


def test_a_change_in_place_updates_a_variable():
    op = unary(lambda x: np.add(x.numpy(), 1, out=x.numpy()), mutates_args=[("x", 0)])
    builder = GraphBuilder()
    model = compile(builder.build_and_reset([op(builder.create_variable(0, "n").set_shape([1]))]))
    assert [model.run([])[0].item() for _ in range(3)] == [1, 2, 3]


def test_a_kernel_runs_each_time_and_never_while_compiling():
    calls = []

    @register_op(op_type="Log")
    def infer(x: TensorDesc) -> None: ...

    @register_op_impl(op_type="Log")
    class Kernel:
        def execute(self, x):
            calls.append(x.numpy().item())

    op = unary(lambda x: give(x.numpy() + len(calls)))

    def build(x):
        y = op(x.get_owner_builder().create_scalar_float(5))
        custom.Log(y)
        return x

    model = compiled(build, X.shape)
    model.run([X]), model.run([X])
    assert calls == [5, 6]


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda x: {}["key"], r"KeyError: 'key' \(test_running.py, line \d+\)"),
        (lambda x: None, "made no output 0"),
        (lambda x: give(X[0]), r"float32\[3\], but inference said float32\[.*, 3\]"),
        (lambda x: give(X[:1]), r"float32\[1, 3\], but inference said"),
        (lambda x: give(X, data_type=DataType.DT_INT8), r"int8\[2, 3\], but inference said"),
        (lambda x: give(X, index=1), "RuntimeError: there is no output 1"),
        (lambda x: x.numpy().fill(0), "read-only"),
    ],
)
def test_a_kernels_fault_names_the_node(kernel, message):
    op = unary(kernel)
    with pytest.raises(GeError, match=f"'suspect'.*{message}"):
        compiled(lambda x: op(x, node_name="suspect"), [-1, 3]).run([X])


def test_a_fault_in_inference_names_the_node():
    op = unary(lambda x: None, lambda sizes: [sizes[5]])
    with pytest.raises(GeError, match=r"'suspect'.*its inference raised IndexError"):
        compiled(lambda x: op(x, node_name="suspect"), [2, 3])


def test_a_prototype_alone_does_not_run():
    with pytest.raises(GeError, match="register_op_impl"):
        compiled(unary(None), [2, 3])


def test_what_a_kernel_keeps_expires():
    kept = []
    op = unary(lambda x: (kept.extend([x, get_execute_ctx()]), give(X)))
    compiled(op, X.shape).run([X])
    for use in (lambda: kept[0].addr, lambda: kept[1].get_input_num()):
        with pytest.raises(RuntimeError, match="expired"):
            use()


@pytest.mark.parametrize("has_kernel", [False, True])
@pytest.mark.parametrize(("name", "own"), [("Relu", np.maximum(X, 0)), ("Identity", X)])
def test_a_built_in_operator_can_be_overridden(has_kernel, name, own):
    op = unary((lambda x: give(x.numpy() + 100)) if has_kernel else None, name=name)
    (y,) = compiled(lambda x: Neg(op(x)), X.shape).run([X])
    np.testing.assert_array_equal(-y, X + 100 if has_kernel else own)
