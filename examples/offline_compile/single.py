"""One graph to layer.om, with three batch sizes to choose from."""

import numpy as np
from acl_runner import check, device, run

import acl
from ge.es import GraphBuilder
from ge.es.all import MatMul, Relu
from ge.offline_compile import build_finalize, build_initialize, build_model, save_model

WEIGHTS = [[1.0, -1.0], [2.0, 0.5], [-3.0, 1.0]]

builder = GraphBuilder("layer")
x = builder.create_input(0, name="x", shape=[-1, 3])
graph = builder.build_and_reset([Relu(MatMul(x, WEIGHTS))])

build_initialize()
model = build_model(graph, {"ge.inputShape": "x:-1,3", "ge.dynamicBatchSize": "1,2,4"})
save_model("layer", model)
build_finalize()
print(f"layer.om has {model.length} bytes")

with device():
    model_id = check(acl.mdl.load_from_file("layer.om"))
    for batch in (1, 4):
        rows = np.random.default_rng(batch).standard_normal((batch, 3))
        result = run(model_id, [rows], batch)
        np.testing.assert_allclose(result, np.maximum(rows @ WEIGHTS, 0), atol=1e-5)
        print(f"batch {batch}: {result.tolist()}")
    check(acl.mdl.unload(model_id))
