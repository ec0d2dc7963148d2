import copy

import numpy as np
import pytest

from ge.error import GeError
from ge.es import GraphBuilder
from ge.es.all import Assign
from ge.ge_global import GeApi
from ge.graph import DataType, Graph, Placement, Tensor
from ge.passes import FusionBasePass, PassStage, clear_registered_passes, register_fusion_pass
from ge.session import Session


@pytest.fixture
def session():
    GeApi.ge_initialize({"ge.exec.deviceId": "0", "level": "global", "only": "global"})
    yield Session()
    GeApi.ge_finalize()


@pytest.fixture
def compilations():
    """The options that a registered pass saw, once for each compilation."""
    seen = []

    @register_fusion_pass(name="Spy", stage=PassStage.BEFORE_INFER_SHAPE)
    class Spy(FusionBasePass):
        def run(self, graph, context):
            seen.append([context.get_option_value(key) for key in ("level", "only")])

    yield seen
    clear_registered_passes()


def difference(shape=(2,), **described):
    builder = GraphBuilder()
    second, first = (
        builder.create_input(i, shape=shape and list(shape), **described) for i in (1, 0)
    )
    return builder.build_and_reset([first - second, first])


def pair(a=(5, 7), b=(1, 2), **described):
    return [Tensor(list(values), shape=[len(values)], **described) for values in (a, b)]


def test_initialising_and_finalising_give_zero_and_may_repeat():
    for api in (GeApi, GeApi()):
        assert api.ge_initialize({"ge.execDeviceId": "0"}) == api.ge_initialize({"a": "b"}) == 0
        assert api.ge_finalize() == api.ge_finalize() == 0


@pytest.mark.parametrize("config", [{}, None, [("a", "b")], {"a": 1}])
def test_the_configuration_is_a_dict_of_strings_and_not_empty(config):
    with pytest.raises(TypeError):
        GeApi.ge_initialize(config)


def test_a_session_needs_initialisation(session):
    session.add_graph(0, difference())
    GeApi.ge_finalize()
    with pytest.raises(GeError, match="ge_initialize"):
        Session()
    with pytest.raises(GeError, match="ge_initialize"):
        session.run_graph(0, pair())


def test_inputs_go_by_index_and_outputs_come_in_order_on_the_host(session):
    session.add_graph(3, difference())
    results = session.run_graph(3, pair())
    assert [result.data for result in results] == [[4, 5], [5, 7]]
    assert results[0].placement is Placement.PLACEMENT_HOST
    assert (results[0].shape, results[0].data_type) == ([2], DataType.DT_FLOAT)


def test_the_graph_has_two_published_keywords(session):
    session.add_graph(graph_id=0, graph=difference())
    session.add_graph(graph_id=1, add_graph=difference())
    assert session.run_graph(0, pair())[0].data == session.run_graph(1, pair())[0].data == [4, 5]


def test_an_id_in_use_keeps_its_first_graph_until_it_is_removed(session):
    session.add_graph(0, difference())
    with pytest.raises(GeError, match="in use"):
        session.add_graph(0, Graph())
    assert session.run_graph(0, pair())[0].data == [4, 5]
    session.remove_graph(0)
    session.add_graph(0, Graph())
    assert session.run_graph(0, []) == []


@pytest.mark.parametrize("api_name, args", [("remove_graph", (9,)), ("run_graph", (9, []))])
def test_an_error_names_the_call_and_the_graph(session, api_name, args):
    with pytest.raises(GeError, match="graph_id=9") as caught:
        getattr(session, api_name)(*args)
    assert (caught.value.api_name, caught.value.context) == (api_name, {"graph_id": 9})
    assert caught.value.error_message in str(caught.value)


@pytest.mark.parametrize(
    "inputs",
    [
        pair()[:1],
        pair() * 2,
        pair(a=(1, 2, 3)),
        pair(data_type=DataType.DT_INT32),
        [Tensor([1, 2, 3], shape=[2])] * 2,
    ],
)
def test_inputs_that_do_not_fit_are_an_engine_error(session, inputs):
    session.add_graph(0, difference())
    with pytest.raises(GeError, match="input"):
        session.run_graph(0, inputs)


@pytest.mark.parametrize(
    "call",
    [
        lambda s: Session([]),
        lambda s: s.add_graph("0", Graph()),
        lambda s: s.add_graph(0, "graph"),
        lambda s: s.add_graph(0, Graph(), {"a": 1}),
        lambda s: s.remove_graph(None),
        lambda s: s.run_graph(0.0, []),
        lambda s: s.run_graph(0, [np.zeros(2)]),
        lambda s: s.run_graph(0, Tensor()),
    ],
)
def test_arguments_of_the_wrong_type(session, call):
    with pytest.raises(TypeError):
        call(session)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_session_cannot_be_copied(session, duplicate):
    with pytest.raises(RuntimeError):
        duplicate(session)


def test_a_private_copy_is_compiled_once_at_the_first_run(session, compilations):
    graph = difference(shape=[-1])
    before = str(graph)
    session.add_graph(0, graph)
    assert compilations == []
    assert session.run_graph(0, pair())[0].data == [4, 5]
    assert session.run_graph(0, pair([3], [1]))[0].data == [2]
    assert len(compilations) == 1
    assert str(graph) == before


def test_graph_options_beat_the_sessions_which_beat_the_global_ones(session, compilations):
    session = Session({"level": "session"})
    session.add_graph(0, difference())
    session.add_graph(1, difference(), {"level": "graph"})
    for graph_id in (0, 1):
        session.run_graph(graph_id, pair())
    assert compilations == [["session", "global"], ["graph", "global"]]


def test_undescribed_inputs_take_the_shape_and_type_that_they_are_fed(session):
    session.add_graph(0, difference(shape=None))
    assert session.run_graph(0, pair())[0].data == [4, 5]
    result = session.run_graph(0, pair([9, 8, 7], [1], data_type=DataType.DT_INT64))[0]
    assert (result.data, result.data_type) == ([8, 7, 6], DataType.DT_INT64)


def test_shape_and_type_options_apply(session):
    options = {
        "ge.inputShape": "input_0:-1;input_1:-1",
        "ge.dynamicDims": "2,2;3,3",
        "ge.dynamicNodeType": "1",
        "ge.outputDatatype": "INT32",
    }
    session.add_graph(0, difference(shape=[-1]), options)
    assert session.run_graph(0, pair())[0].data_type is DataType.DT_INT32
    with pytest.raises(GeError, match="gears"):
        session.run_graph(0, pair([1], [1]))


def accumulator():
    builder = GraphBuilder()
    total = builder.create_variable(0, "total").set_shape([2])
    return builder.build_and_reset([Assign(total, total + builder.create_input(0, shape=[2]))])


def test_variables_last_and_are_shared_within_one_session_only(session):
    other = Session()
    for owner, graph_id in ((session, 0), (session, 1), (other, 0)):
        owner.add_graph(graph_id, accumulator())
    step = pair()[1:]
    assert [session.run_graph(n, step)[0].data for n in (0, 0, 1)] == [[1, 2], [2, 4], [3, 6]]
    assert other.run_graph(0, step)[0].data == [1, 2]
