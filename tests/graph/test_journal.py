"""No edit escapes the journal."""

import copy

import pytest

from ge.compiler import compile
from ge.graph import SizeLimits
from ge.hooks import RewriteApplied
from ge.passes import FusionBasePass
from tests.runtime.models import layer_graph


def test_a_write_to_the_inputs_is_an_edit():
    graph = layer_graph()
    add = graph.get_node("Add")
    left, right = add.inputs
    graph.journal.start()
    add.inputs[0], add.inputs[-1] = right, left
    assert (add.inputs, list(left.uses), list(right.uses)) == (
        [right, left],
        [(add, 1)],
        [(add, 0)],
    )
    assert graph.journal.take().before[add].inputs == (left, right)
    add.inputs.reverse()
    assert (graph.journal.take().changed, list(left.uses)) == ([add], [(add, 0)])


def test_the_number_of_inputs_is_fixed_and_a_copy_is_free():
    add = layer_graph().get_node("Add")
    for change in add.inputs.pop, add.inputs.clear, lambda: add.inputs.__setitem__(slice(2), []):
        with pytest.raises(TypeError, match="fixed number of inputs"):
            change()
    copy.copy(add.inputs).clear()
    assert len(add.inputs) == 2


def test_an_attribute_of_the_graph_is_on_the_trace():
    class Label(FusionBasePass):
        def run(self, graph, context):
            graph.set_attr("owner", "new")
            graph.size_limits = SizeLimits({"batch": (1, 4)})

    graph, events = layer_graph(), []
    graph.set_attr("owner", "old")
    options = {"ge.verify": "true", "ge.report": "r.html", "ge.explain": "Label"}
    model = compile(graph, options, passes=[Label], observers=[events.append])
    (event,) = (each for each in events if isinstance(each, RewriteApplied))
    assert event.edits.graph_attrs == {model.graph: {"owner": "old"}}
    assert model.graph.size_limits.clamp("batch", 9) == 4
