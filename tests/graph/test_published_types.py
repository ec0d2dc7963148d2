"""Enumerations, Shape, TensorDesc, Tensor and GeError."""

import copy
import importlib

import numpy as np
import pytest

import ge.graph
from ge.error import GeError
from ge.graph import (
    AttrValueType,
    DataType,
    DumpFormat,
    Format,
    Graph,
    Placement,
    Shape,
    Tensor,
    TensorDesc,
    tensor_desc,
)
from tests.graph.graphs import chain


@pytest.mark.parametrize(
    "module, names",
    [
        ("types", "DataType Format Placement TensorDesc AttrValueType"),
        ("graph", "Graph"),
        ("node", "Node"),
        ("tensor", "Tensor"),
        ("tensor_desc", "Shape TensorDesc"),
    ],
)
def test_published_import_paths(module, names):
    for name in names.split():
        assert getattr(importlib.import_module(f"ge.graph.{module}"), name) is getattr(
            ge.graph, name
        )


@pytest.mark.parametrize(
    "kind, prefix, count, numbers",
    [
        (
            DataType,
            "DT_",
            43,
            {"FLOAT": 0, "INT32": 3, "INT16": 6, "BF16": 27, "HIFLOAT4": 42, "MAX": 43},
        ),
        (
            Format,
            "FORMAT_",
            54,
            {"NCHW": 0, "ND": 2, "HWCN": 16, "C1HWNCoC0": 25, "RESERVED": 40, "MAX": 53},
        ),
        (Placement, "PLACEMENT_", 2, {"HOST": 0, "DEVICE": 1}),
        (DumpFormat, "k", 3, {"Onnx": 0, "Txt": 1, "Readable": 2}),
        (
            AttrValueType,
            "VT_",
            24,
            {"INT": 4, "LIST_LIST_FLOAT": 12, "LIST_BASE": 1000, "LIST_DATA_TYPE": 1011},
        ),
    ],
)
def test_enumerations_are_numbers_that_print_as_names(kind, prefix, count, numbers):
    assert len(kind) == count
    for name, number in numbers.items():
        member = kind[prefix + name]
        assert member == number
        assert str(member) == f"{member}" == f"{kind.__name__}.{prefix}{name}"


@pytest.mark.parametrize(
    "sizes, count, unknown",
    [([2, 3], 6, False), ([], 0, False), ([2, 0], 0, False), ([2, -1], -1, True), ([-2], -1, True)],
)
def test_a_shape_is_a_list_with_a_size(sizes, count, unknown):
    shape = Shape(sizes)
    assert (shape, str(shape)) == (sizes, str(sizes))
    assert (shape.get_shape_size(), shape.size, shape.is_unknown_shape()) == (count, count, unknown)


def test_the_constants_of_shapes():
    found = tensor_desc.UNKNOWN_DIM, tensor_desc.UNKNOWN_DIM_NUM, tensor_desc.UNKNOWN_DIM_SIZE
    assert found == (-1, -2, -1)
    assert Shape() == Shape(None) == []


def test_a_descriptor_starts_as_a_float_scalar_whose_origin_is_itself():
    desc = TensorDesc()
    assert (desc.shape, desc.format, desc.data_type) == ([], Format.FORMAT_ND, DataType.DT_FLOAT)
    desc = TensorDesc([1, 2], Format.FORMAT_NHWC)
    assert (desc.origin_shape, desc.origin_format) == ([1, 2], Format.FORMAT_NHWC)


@pytest.mark.parametrize(
    "name, value",
    [
        ("shape", [4]),
        ("origin_shape", Shape([5])),
        ("format", Format.FORMAT_NCHW),
        ("origin_format", Format.FORMAT_HWCN),
        ("data_type", DataType.DT_INT8),
    ],
)
def test_a_descriptors_setters_chain_and_check_types(name, value):
    desc = TensorDesc()
    assert getattr(desc, f"set_{name}")(value) is desc
    assert getattr(desc, name) == getattr(desc, f"get_{name}")() == value
    with pytest.raises(TypeError):
        getattr(desc, f"set_{name}")(1)


def test_shapes_and_descriptors_come_out_as_copies():
    tensor = Tensor([1, 2], shape=[2])
    desc = tensor.get_tensor_desc()
    desc.shape.append(9)
    assert desc.shape == [2]
    desc.set_shape([7])
    assert tensor.shape == tensor.get_shape() == [2]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Shape((1, 2)),
        lambda: Shape([1.0]),
        lambda: TensorDesc([1], 2),
        lambda: TensorDesc([1], data_type=0),
        lambda: Tensor([1], shape=(1,)),
        lambda: Tensor(["a"]),
        lambda: Tensor().set_format(2),
        lambda: Tensor().set_data_type(0),
        lambda: Graph(1),
    ],
)
def test_wrong_types(make):
    with pytest.raises(TypeError):
        make()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("make", [Graph, Tensor, TensorDesc, lambda: chain().nodes[0]])
def test_nothing_can_be_copied(duplicate, make):
    with pytest.raises(RuntimeError):
        duplicate(make())


@pytest.mark.parametrize(
    "data, shape, nested",
    [
        ([1, 2, 3, 4], [2, 2], [[1, 2], [3, 4]]),
        ([[1, 2], [3, 4]], None, [[1, 2], [3, 4]]),
        ([1, 2], None, [1, 2]),
        ([7], None, 7),
        (7, None, 7),
        (None, None, []),
    ],
)
def test_a_tensors_data_is_plain_and_nested_by_shape(data, shape, nested):
    tensor = Tensor(data, shape=shape)
    assert tensor.data == tensor.get_data() == nested
    assert type(tensor.data) in (list, float)


@pytest.mark.parametrize(
    "name",
    [
        "FLOAT",
        "FLOAT16",
        "DOUBLE",
        "BOOL",
        *(f"{u}INT{n}" for u in ("", "U") for n in (8, 16, 32, 64)),
    ],
)
def test_every_element_type(name):
    tensor = Tensor([1, 0], None, DataType[f"DT_{name}"], Format.FORMAT_ND, [2])
    python_type = bool if name == "BOOL" else int if "INT" in name else float
    assert [(type(item), item) for item in tensor.data] == [(python_type, 1), (python_type, 0)]
    assert tensor.data_type is tensor.get_data_type() is DataType[f"DT_{name}"]


def test_a_tensor_from_a_raw_file(tmp_path):
    (tmp_path / "t.bin").write_bytes(b"\x01\x00\x00\x01")
    assert Tensor(None, "t.bin", DataType.DT_INT16, shape=[2]).data == [1, 256]
    with pytest.raises(RuntimeError, match="not both"):
        Tensor([1], "t.bin")
    with pytest.raises(RuntimeError, match=r"missing\.bin"):
        Tensor(file_path="missing.bin")


def test_a_wrong_count_fails_at_the_first_read():
    tensor = Tensor([1, 2, 3], shape=[2, 2])
    with pytest.raises(RuntimeError, match="3 float32"):
        tensor.get_data()


def test_the_other_published_order_of_arguments():
    tensor = Tensor([1, 2], None, [1, 2], DataType.DT_INT32, Format.FORMAT_NCHW)
    assert (tensor.data, tensor.data_type) == ([[1, 2]], DataType.DT_INT32)
    assert tensor.format is tensor.get_format() is Format.FORMAT_NCHW


def test_setting_a_tensors_type_converts_nothing():
    tensor = Tensor([1.0], shape=[1])
    assert tensor.set_data_type(DataType.DT_INT32).set_format(Format.FORMAT_NHWC) is tensor
    assert (tensor.data, tensor.format) == ([0x3F800000], Format.FORMAT_NHWC)


def test_a_tensor_moves_in_place_and_only_to_the_other_side():
    tensor = Tensor([1.0])
    with pytest.raises(ValueError, match="already"):
        tensor.to_host()
    assert tensor.to_device() is tensor
    assert tensor.placement is tensor.get_placement() is Placement.PLACEMENT_DEVICE
    with pytest.raises(ValueError, match="already"):
        tensor.to_device()
    assert tensor.to_host().data == 1.0


def test_numpy_shares_a_tensors_memory():
    array = np.arange(6.0).reshape(2, 3)
    tensor = Tensor.from_numpy(array)
    assert np.shares_memory(tensor.numpy(), array) and np.shares_memory(np.asarray(tensor), array)


def test_an_engine_error_shows_diagnosis_and_context():
    error = GeError("failed", error_message="why", api_name="run_graph", context={"graph_id": 1})
    assert isinstance(error, RuntimeError)
    assert (str(error), error.api_name) == ("failed: why (graph_id=1)", "run_graph")
    bare = GeError("failed")
    assert (bare.error_message, bare.api_name, bare.context) == (None, None, {})
