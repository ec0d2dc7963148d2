"""A dynamic input takes a list. A dynamic output takes a count, and gives a list."""

import numpy as np

from ge.es import GraphBuilder
from ge.es.all import AddN, ConcatV2, Split
from ge.ge_global import GeApi
from ge.graph import Tensor
from ge.session import Session

builder = GraphBuilder("thirds")
thirds = Split(0, builder.create_input(0, shape=[6]), 3, num_split=3)
outputs = [ConcatV2(thirds[::-1], 0, N=3), AddN(thirds, N=3)]

GeApi.ge_initialize({"ge.graphRunMode": "0"})
session = Session()
session.add_graph(0, builder.build_and_reset(outputs))
backwards, total = session.run_graph(0, [Tensor([1, 2, 3, 4, 5, 6], shape=[6])])
np.testing.assert_array_equal(backwards, [5, 6, 3, 4, 1, 2])
np.testing.assert_array_equal(total, [9, 12])
print(backwards.data, total.data)
GeApi.ge_finalize()
