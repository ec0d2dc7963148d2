"""An operator's attributes are keywords. Nodes and graphs also hold any of your own, for passes."""

import numpy as np

from ge.es import GraphBuilder, attr_scope
from ge.es.all import Cast, ReduceSum
from ge.ge_global import GeApi
from ge.graph import DataType, Tensor
from ge.session import Session

builder = GraphBuilder("row_sums")
x = builder.create_input(0, shape=[2, 3])
with attr_scope({"_stage": "head"}):
    sums = ReduceSum(x, [1], keep_dims=True)
whole = Cast(sums, dst_type=DataType.DT_INT32)
builder.set_node_attr_bool(whole, "_is_lossy", True)
builder.set_graph_attr_int64("revision", 3)
graph = builder.build_and_reset([whole])

print("revision:", graph.get_attr("revision"))
print("stage:", graph.find_node_by_name(sums.name).get_attr("_stage"))
print("lossy:", graph.find_node_by_name(whole.name).get_attr("_is_lossy"))

GeApi.ge_initialize({"ge.graphRunMode": "0"})
session = Session()
session.add_graph(0, graph)
(result,) = session.run_graph(0, [Tensor([1.5, 2, 3, 4, 5, 6.5], shape=[2, 3])])
np.testing.assert_array_equal(result.numpy(), np.int32([[6], [15]]), strict=True)
print("sums:", result.data)
GeApi.ge_finalize()
