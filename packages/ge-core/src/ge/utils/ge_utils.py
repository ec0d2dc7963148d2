"""`GeUtils`, at its published path."""

from ge.error import GeError
from ge.graph import STRUCTURAL_TYPES, UNKNOWN_DIM, Graph, Node, Shape, expect

__all__ = ["GeUtils"]


class GeUtils:
    """GE's published helpers for inferring shapes and asking what can run."""

    @staticmethod
    def infer_shape(graph: Graph, input_shapes: list[list[int]]) -> None:
        """Give the inputs these shapes, in index order, and infer every descriptor from them.

        Nothing is folded or fused. Raises `GeError` if the shapes do not fit the graph, and the
        inputs then keep the shapes that they had.
        """
        from ge import ops

        inputs = expect(graph, Graph, "graph").inputs
        shapes = [
            Shape(expect(shape, list, "each of input_shapes"))
            for shape in expect(input_shapes, list, "input_shapes")
        ]
        if len(shapes) != len(inputs):
            raise GeError(
                f"graph {graph.name!r} has {len(inputs)} inputs, but got {len(shapes)} shapes",
                api_name="infer_shape",
            )
        for shape in shapes:
            if min(shape, default=0) < UNKNOWN_DIM and shape != [-2]:
                raise GeError(f"{shape} is no shape", api_name="infer_shape", code="E10011")
        before = [value.type for value in inputs]
        for value, shape in zip(inputs, shapes, strict=True):
            desc = value.node.get_output_desc(0)
            value.node.update_output_desc(0, desc.set_shape(shape).set_origin_shape(shape))
        try:
            ops.infer_graph(graph)
        except GeError:
            for value, value_type in zip(inputs, before, strict=True):
                value.type = value_type
            ops.infer_where_possible(graph.nodes)
            raise

    @staticmethod
    def check_node_support_on_aicore(node: Node) -> tuple[bool, str]:
        """Whether this engine can run `node` with its present input types, and if not, why."""
        from ge import ops

        try:
            ops.infer_node(expect(node, Node, "node"))
            if node.type not in STRUCTURAL_TYPES:
                ops.NodeEvaluator(node)
        except GeError as error:
            return False, str(error)
        return True, ""
