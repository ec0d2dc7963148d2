"""Seeded inputs are ones that the model accepts."""

import ml_dtypes
import numpy as np
import pytest

from ge.error import InputError
from ge.graph import Graph, SequenceType, TensorType
from ge.samples import sample_inputs, write_arrays
from tests.atc.running import compiled, node, save_model, save_negation
from tests.graph.graphs import FLOAT


def test_integers_suit_their_use():
    tokens = (np.int64, ["batch", 64])
    inputs = dict.fromkeys(("ids", "types", "offset", "attention_mask", "count"), tokens)
    nodes = [
        node("Gather", "words ids", "a"),
        node("Cast", "types", "narrow", to=6),
        node("Gather", "words narrow", "b", axis=1),
        node("Add", "offset last_but_one", "shifted"),
        node("Gather", "words shifted", "c"),
        node("Div", "attention_mask count", "d"),
    ]
    save_model(nodes, inputs, "abcd", {"words": np.zeros((50, 2), np.float32), "last_but_one": 48})
    model = compiled("--engine=host")
    found = sample_inputs(model.graph, sizes={"batch": 40})
    assert {name: (array.min(), array.max()) for name, array in found.items()} == {
        "ids": (0, 49),
        "types": (0, 1),
        "offset": (0, 1),
        "attention_mask": (0, 1),
        "count": (1, 3),
    }
    assert found["attention_mask"][:, 0].all()
    assert model.run(found)[0].shape == (40, 64, 2)


@pytest.mark.parametrize(
    "flags, sizes, shape",
    [
        ("", {}, (1, 16)),
        ("--input_shape=x:4~8,1~5", {}, (4, 5)),
        ("--input_shape=x:-1,-1 --dynamic_dims='2,3;4,5'", {}, (2, 3)),
        ("--input_shape=x:-1,-1 --dynamic_dims='2,3;4,5'", {"length": 5}, (4, 5)),
    ],
)
def test_sizes_keep_to_ranges_and_gears(flags, sizes, shape):
    save_negation(["batch", "length"])
    assert sample_inputs(compiled(f"--engine=host {flags}").graph, sizes=sizes)["x"].shape == shape


def test_sizes_meet_what_the_graph_requires():
    nodes = [
        node("Concat", "past new", "all", axis=1),
        node("MatMul", "all weights", "y"),
        node("Conv", "audio window", "z"),
    ]
    inputs = {
        "past": [1, "p"],
        "new": [1, "n"],
        "weights": ["total", 2],
        "audio": [1, 1, "samples"],
    }
    save_model(nodes, inputs, "yz", {"window": np.ones((1, 1, 400), np.float32)})
    model = compiled("--engine=host")
    y, z = model.run(sample_inputs(model.graph))
    assert y.shape == (1, 2) and z.size > 0


def test_every_kind_of_input():
    graph = Graph()
    kinds = [
        TensorType(np.dtype(dtype), ()) for dtype in (bool, object, np.complex64, np.uint8, "f2")
    ]
    for kind in (*kinds, SequenceType(TensorType(FLOAT, (2,)))):
        graph.add_input(kind)
    *tensors, sequence = sample_inputs(graph).values()
    assert [TensorType(array.dtype, array.shape) for array in tensors] == kinds
    assert [array.shape for array in sequence] == [(2,), (2,)]
    graph.add_input(TensorType(FLOAT, None), "any")
    with pytest.raises(InputError, match="'any', whose rank is unknown"):
        sample_inputs(graph)


def test_sequences_and_narrow_types_are_saved_as_numpy_can_read_them():
    values = {"pair": [np.ones(1, ml_dtypes.bfloat16), np.array(["a"], object)], "absent": None}
    write_arrays("values.npz", values)
    with np.load("values.npz") as saved:
        assert {name: array.tolist() for name, array in saved.items()} == {
            "pair.0": [1],
            "pair.1": ["a"],
        }
