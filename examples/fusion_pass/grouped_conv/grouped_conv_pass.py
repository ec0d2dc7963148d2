"""A grouped Conv2D -> Split, a Conv2D for each group, Concat."""

from ge.es import GraphBuilder
from ge.es.all import Concat, Conv2D, Split
from ge.graph import Format
from ge.passes import DecomposePass, PassStage, infer_shape, register_decompose_pass

NCHW = Format.FORMAT_NCHW


@register_decompose_pass(
    name="DecomposeGroupedConvPass", stage=PassStage.AFTER_INFER_SHAPE, op_types=["Conv2D"]
)
class DecomposeGroupedConvPass(DecomposePass):
    def meet_requirements(self, node):
        if node.get_attr("groups") == 1 or node.get_attr("data_format") != "NCHW":
            return False
        # The ports' formats outrank the attribute, and they say which axes to split.
        if any(node.get_input_desc(port).format not in (NCHW, Format.FORMAT_ND) for port in (0, 1)):
            return False
        return node.get_attr("offset_x") == 0 and node.get_inputs_size() <= 3

    def replacement(self, node):
        groups = node.get_attr("groups")
        attrs = {name: node.get_attr(name) for name in ("strides", "pads", "dilations")}
        builder = GraphBuilder("grouped_conv")
        x, *parameters = builder.create_inputs(node.get_inputs_size())  # the filter, and any bias
        pieces = [Split(1, x, groups, num_split=groups)]
        pieces += [Split(0, parameter, groups, num_split=groups) for parameter in parameters]

        results = []
        for image, filter, *bias in zip(*pieces, strict=True):
            image.set_format(NCHW)
            filter.set_format(NCHW)
            result = Conv2D(image, filter, *bias, data_format="NCHW", **attrs).set_format(NCHW)
            for name in "padding", "auto_pad":  # an imported node's, which override `pads`
                if node.has_attr(name):
                    builder.set_node_attr_string(result, name, node.get_attr(name))
            results.append(result)

        graph = builder.build_and_reset([Concat(1, results, N=groups).set_format(NCHW)])
        infer_shape(graph, node)  # after inference, new nodes' descriptors are the pass's duty
        return graph
