"""An optional input is left out, or given as None."""

import numpy as np

from ge.es import GraphBuilder
from ge.es.all import MatMul
from ge.ge_global import GeApi
from ge.graph import Tensor
from ge.session import Session

builder = GraphBuilder("with_and_without_bias")
x = builder.create_input(0, shape=[1, 2])
weights = [[1.0, 2.0], [3.0, 4.0]]
outputs = [MatMul(x, weights), MatMul(x, weights, None), MatMul(x, weights, bias=[100.0, 200.0])]

GeApi.ge_initialize({"ge.graphRunMode": "0"})
session = Session()
session.add_graph(0, builder.build_and_reset(outputs))
results = [result.data for result in session.run_graph(0, [Tensor([1.0, 1.0], shape=[1, 2])])]
np.testing.assert_array_equal(results, [[[4, 6]], [[4, 6]], [[104, 206]]])
print(results)
GeApi.ge_finalize()
