"""Three graphs to regression.om. They share the variable `slope`, so what one learns, all know."""

import numpy as np
from acl_runner import check, device, run

import acl
from ge.es import GraphBuilder
from ge.es.all import Assign, ReduceMean
from ge.offline_compile import (
    GraphWithOptions,
    build_finalize,
    build_initialize,
    bundle_build_model,
    bundle_save_model,
)


def initialise(slope, value):
    return Assign(slope, value)


def train(slope, x, y):
    return Assign(slope, slope - 0.1 * ReduceMean((slope * x - y) * x, [0]))


def predict(slope, x):
    return slope * x


def graph_of(function, *shapes):
    builder = GraphBuilder(function.__name__)
    slope = builder.create_variable(0, "slope").set_shape([])
    inputs = [builder.create_input(index, shape=shape) for index, shape in enumerate(shapes)]
    return GraphWithOptions(builder.build_and_reset([function(slope, *inputs)]))


build_initialize()
graphs = [graph_of(initialise, []), graph_of(train, [4], [4]), graph_of(predict, [2])]
bundle_save_model("regression", bundle_build_model(graphs))
build_finalize()

with device():
    bundle_id = check(acl.mdl.bundle_load_from_file("regression.om"))
    indexes = range(check(acl.mdl.bundle_get_model_num(bundle_id)))
    initialiser, trainer, predictor = (
        check(acl.mdl.bundle_get_model_id(bundle_id, i)) for i in indexes
    )

    run(initialiser, [1.0])
    print("before training:", run(predictor, [[10, 20]]))
    for _ in range(20):
        run(trainer, [[1, 2, 3, 4], [3, 6, 9, 12]])
    predicted = run(predictor, [[10, 20]])
    np.testing.assert_allclose(predicted, [30, 60], rtol=1e-5)
    print("after training:", predicted)
    check(acl.mdl.bundle_unload(bundle_id))
