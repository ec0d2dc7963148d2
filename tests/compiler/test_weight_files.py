"""A `FileConstant` finds its file by its id."""

import json

import numpy as np
import pytest

from ge.compiler import compile
from ge.error import GeError
from ge.es.all import FileConstant
from ge.graph import DataType
from tests.passes.harness import trace

OPTION = "ge.exec.value_bins"


def graph_with(**attrs):
    def function(x):
        builder = x.get_owner_builder()
        return x + FileConstant(shape=[3], dtype=DataType.DT_FLOAT, owner_builder=builder, **attrs)

    return trace(function, [3])


def test_the_id_is_looked_up_unless_there_is_a_path(tmp_path):
    np.float32([1, 2, 3]).tofile(tmp_path / "by_id.bin")
    np.float32([4, 5, 6]).tofile(tmp_path / "by_path.bin")
    options, ones = {OPTION: json.dumps({"w": str(tmp_path / "by_id.bin")})}, np.ones(3, np.float32)
    graph_with(file_id="w").save_to_air(tmp_path / "graph.air")
    both = graph_with(file_id="w", file_path=str(tmp_path / "by_path.bin"))

    assert compile(tmp_path / "graph.air", options).run([ones])[0].tolist() == [2, 3, 4]
    assert compile(both, options).run([ones])[0].tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ("", "file_id 'w', for which the option ge.exec.value_bins gives no file"),
        ('{"other": "w.bin"}', "gives no file"),
        ('{"w": "absent.bin"}', "'absent.bin' cannot be read"),
        ("w=w.bin", "it takes JSON"),
        ('{"w": 1}', "it takes JSON"),
    ],
)
def test_a_file_that_is_not_found(given, text):
    with pytest.raises(GeError, match=text):
        compile(graph_with(file_id="w"), {OPTION: given})
