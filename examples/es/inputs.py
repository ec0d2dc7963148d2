"""Inputs are fed by their index. A size of -1 may differ from run to run."""

import numpy as np

from ge.es import GraphBuilder
from ge.es.all import GatherV2, Mul
from ge.ge_global import GeApi
from ge.graph import DataType, Tensor
from ge.session import Session

builder = GraphBuilder("weighted_lookup")
ids = builder.create_input(0, name="ids", data_type=DataType.DT_INT64, shape=[-1])
weight = builder.create_input(1, name="weight", data_type=DataType.DT_FLOAT, shape=[])
table = builder.create_const_float([0, 1, 10, 11, 20, 21], shape=[3, 2])
builder.set_graph_output(Mul(GatherV2(table, ids, builder.create_scalar_int64(0)), weight), 0)

GeApi.ge_initialize({"ge.graphRunMode": "0"})
session = Session()
session.add_graph(0, builder.build_and_reset())
for rows in ([2], [1, 0, 1]):
    inputs = [Tensor(rows, data_type=DataType.DT_INT64, shape=[len(rows)]), Tensor([0.5], shape=[])]
    (result,) = session.run_graph(0, inputs)
    np.testing.assert_array_equal(result, [[5 * row, 5 * row + 0.5] for row in rows])
    print(f"rows {rows}: {result.data}")
GeApi.ge_finalize()
