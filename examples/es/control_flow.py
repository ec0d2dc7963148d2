"""Branches and loop bodies are graphs of their own. A control edge orders two nodes."""

import numpy as np

from ge.es import GraphBuilder, control_dependency_scope
from ge.es.all import Assign, Greater, Identity, If, Less, While
from ge.ge_global import GeApi
from ge.graph import Tensor
from ge.session import Session


def subgraph(name, function):
    """Its input takes the type and shape of whatever the operator hands it."""
    builder = GraphBuilder(name)
    return builder.build_and_reset([function(builder.create_input(0))])


builder = GraphBuilder("control_flow")
x = builder.create_input(0, shape=[])
keep, negate = subgraph("keep", Identity), subgraph("negate", lambda x: 0 - x)
(size,) = If(Greater(x, 0.0), [x], 1, keep, negate)
is_small, double = (
    subgraph("is_small", lambda x: Less(x, 100.0)),
    subgraph("double", lambda x: x * 2),
)
(grown,) = While([size], 1, is_small, double)

runs = builder.create_variable(0, "runs").set_shape([])
with control_dependency_scope([Assign(runs, runs + 1)]):
    runs_so_far = Identity(runs)

GeApi.ge_initialize({"ge.graphRunMode": "0"})
session = Session()
session.add_graph(0, builder.build_and_reset([size, grown, runs_so_far]))
for start, expected in [(3, [3, 192, 1]), (-7, [7, 112, 2])]:
    results = [result.data for result in session.run_graph(0, [Tensor([start], shape=[])])]
    np.testing.assert_array_equal(results, expected)
    print(f"from {start}: size, doubled past 100, runs = {results}")
GeApi.ge_finalize()
