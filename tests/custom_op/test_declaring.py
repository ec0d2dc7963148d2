from typing import List, Optional, Tuple  # noqa: UP035

import pytest

from ge import ops
from ge.custom_op import (
    EagerExecuteOp,
    OpBackend,
    get_execute_ctx,
    register_kernel,
    register_op,
    register_op_impl,
)
from ge.graph import DataType
from ge.runtime import StorageShape, Tensor, TensorDesc


def declared(signature, **keywords):
    namespace = {"T": TensorDesc, "Tensor": Tensor, "DataType": DataType}
    namespace |= {"List": List, "Optional": Optional, "Tuple": Tuple}  # noqa: UP006
    exec(f"def infer{signature}: ...", namespace)
    return register_op(op_type="Mine", **keywords)(namespace["infer"])


def implemented(signature):
    namespace = {"Tensor": Tensor}
    exec(f"class Kernel:\n def execute{signature}: ...", namespace | {"__name__": "m"}, namespace)
    return register_op_impl(op_type="Mine")(namespace["Kernel"])


@pytest.mark.parametrize(
    "signature",
    [
        "(a: T, b: Optional[T], c: List[T], *, k: int, p: List[List[int]] = [])"
        " -> Tuple[T, List[T]]",
        "(a: 'T', b: T | None, c: list[T], *, k: int, p: list[list[int]] = [])"
        " -> tuple[T, list[T]]",
    ],
)
def test_the_signature_is_the_prototype(signature):
    function = declared(signature)
    prototype = ops.lookup("Mine").prototype
    assert function.__ge_op_proto_descriptor__.op_type == "Mine"
    assert [(f.name, f.kind) for f in prototype.inputs] == [
        ("a", "required"),
        ("b", "optional"),
        ("c", "dynamic"),
    ]
    assert [(f.name, f.required) for f in prototype.attrs] == [("k", True), ("p", False)]
    assert [f.kind for f in prototype.outputs] == ["required", "dynamic"]


@pytest.mark.parametrize(
    "signature",
    [
        "(x) -> T", "(x: T)", "(x: int) -> T", "(x: T = None) -> T", "(*x: T) -> T",
        "(x: T, **k: int) -> T", "(x: 'Absent') -> T", "(x: T, *, k: dict) -> T",
        "(x: T, *, k: List[List[float]]) -> T", "(x: T, *, k: List[Tensor]) -> T",
        "(x: T, *, k: float = 1) -> T", "(x: T, *, k: int = True) -> T",
        "(x: T, *, k: DataType = 0) -> T", "(x: T, *, k: List[int] = [1.0]) -> T",
        "(x: T, *, k: Tensor = None) -> T", "(x: T) -> int", "(x: T) -> Optional[T]",
        "(x: T) -> Tuple[T, ...]", "(x: T) -> Tuple[()]",
    ],
)  # fmt: skip
def test_a_malformed_prototype_is_refused(signature):
    with pytest.raises(TypeError, match="prototype of Mine"):
        declared(signature)
    assert ops.find("Mine") is None


@pytest.mark.parametrize(
    ("entries", "error"),
    [
        (["z"], ValueError), (["a", "a"], ValueError), ([("a", 2)], ValueError),
        ([("a", 0), ("b", 0)], ValueError), (["a", ("b", 1)], TypeError), ("a", TypeError),
    ],
)  # fmt: skip
def test_mutates_args_is_checked(entries, error):
    with pytest.raises(error, match="mutates_args"):
        declared("(a: T, b: T) -> Tuple[T, T]", mutates_args=entries)


def test_only_the_same_prototype_may_be_registered_again():
    function = declared("(x: T) -> T")
    first = ops.find("Mine")
    assert register_op(op_type="Mine")(function) is function
    assert ops.find("Mine") is first
    with pytest.raises(ValueError, match="already has a prototype"):
        declared("(x: T, y: T) -> T")


@pytest.mark.parametrize("decorator", [register_op, register_op_impl])
def test_bad_arguments_of_the_decorators(decorator):
    for op_type in ("", None):
        with pytest.raises(TypeError):
            decorator(op_type=op_type)
    for target in (print, EagerExecuteOp, type("DeviceOnly", (), {"compile": lambda self: 0})):
        with pytest.raises(TypeError):
            decorator(op_type="Mine")(target)


def test_an_implementation_describes_itself_and_is_the_only_one():
    cls = implemented("(self, x)")
    found = cls.__ge_op_impl_descriptor__
    assert (found.descriptor_key, found.cls, found.interfaces) == (
        "m:Kernel:Mine",
        cls,
        ["execute"],
    )
    with pytest.raises(ValueError, match="m:Kernel:Mine"):
        implemented("(self, x)")


@pytest.mark.parametrize("kernel_first", [False, True])
@pytest.mark.parametrize(
    "signature",
    ["(self, x)", "(self, x, k)", "(self, x, *, j)", "(self, *x, k)", "(self, x, *, k: str)",
     "(self, x: list[Tensor], *, k)"],
)  # fmt: skip
def test_a_kernel_must_agree_with_its_prototype(signature, kernel_first):
    steps = [lambda: declared("(x: T, *, k: int) -> T"), lambda: implemented(signature)]
    steps[kernel_first]()
    with pytest.raises(TypeError, match=r"Write execute\(self, x, \*, k\)"):
        steps[not kernel_first]()


def test_kernels_for_backends_are_not_mixed_with_a_plain_one_or_repeated():
    host = register_kernel(backend=OpBackend.HOST)
    with pytest.raises(TypeError, match="every `execute`"):

        class PlainFirst:
            def execute(self): ...
            @host
            def execute(self): ...  # noqa: F811

    with pytest.raises(TypeError, match="every `execute`"):

        @register_op_impl(op_type="Mine")
        class PlainLast:
            @host
            def execute(self): ...
            def execute(self): ...  # noqa: F811

    with pytest.raises(ValueError, match="two kernels"):

        class Twice:
            @host
            def execute(self): ...
            @host
            def execute(self): ...  # noqa: F811

    with pytest.raises(TypeError, match="named `execute`"):
        host(lambda self: None)


def test_descriptors():
    desc = TensorDesc(None, DataType.DT_FLOAT)
    assert desc.shape.origin_shape.dims == []
    desc.shape = [2, -1]
    assert desc.shape == StorageShape([2, -1], [2, -1])
    with pytest.raises(TypeError):
        TensorDesc([1.5], DataType.DT_FLOAT)
    with pytest.raises(TypeError):
        desc.shape = "2"
    with pytest.raises(ValueError, match="DT_MAX"):
        desc.data_type = DataType.DT_MAX


@pytest.mark.parametrize("call", [Tensor, get_execute_ctx])
def test_tensors_and_contexts_exist_only_in_kernels(call):
    with pytest.raises(RuntimeError):
        call()
