"""Arithmetic on tensors makes nodes, and numbers and lists become constants."""

import numpy as np

from ge.es import GraphBuilder
from ge.ge_global import GeApi
from ge.graph import Tensor
from ge.session import Session

builder = GraphBuilder("celsius")
fahrenheit = builder.create_input(0, shape=[3])
celsius = (fahrenheit - 32) * 5 / 9
graph = builder.build_and_reset([celsius, 100 - celsius, celsius.add([0.0, 1.0, 2.0])])
print([node.type for node in graph.get_all_nodes()])

GeApi.ge_initialize({"ge.graphRunMode": "0"})
session = Session()
session.add_graph(0, graph)
results = [result.data for result in session.run_graph(0, [Tensor([32, 50, 212], shape=[3])])]
np.testing.assert_allclose(results, [[0, 10, 100], [100, 90, 0], [0, 11, 102]], atol=1e-4)
print(results)
GeApi.ge_finalize()
