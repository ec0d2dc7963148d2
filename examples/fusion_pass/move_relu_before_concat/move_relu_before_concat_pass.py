"""Relu(Concat(a, b, ...)) -> Concat(Relu(a), Relu(b), ...), for any number of inputs.

A pattern has a fixed number of inputs, so this pass finds the nodes itself.
"""

from ge.es import GraphBuilder
from ge.es.all import Concat, ConcatD, ConcatV2, Relu
from ge.passes import (
    FusionBasePass,
    PassStage,
    SubgraphBoundary,
    SubgraphInput,
    SubgraphOutput,
    SubgraphRewriter,
    can_fuse,
    register_fusion_pass,
)

NAME = "MoveReluBeforeConcatPass"
CONCATS = ("Concat", "ConcatV2", "ConcatD", "ConcatV2D")  # ONNX models give ConcatD


@register_fusion_pass(name=NAME, stage=PassStage.BEFORE_INFER_SHAPE)
class MoveReluBeforeConcatPass(FusionBasePass):
    def run(self, graph, context):
        print(NAME)
        for concat in [node for node in graph.get_all_nodes() if node.type in CONCATS]:
            users = [user for user, _ in concat.get_out_data_nodes_and_port_indexes(0)]
            # Any other user, a graph output included, needs the values before the Relu.
            if len(users) != 1 or users[0].type != "Relu" or not can_fuse([concat, *users]).ok:
                continue
            SubgraphRewriter.replace(
                boundary(concat, users[0]), replacement(concat), context=context
            )
            print(f"Replacement of {NAME} succeeded")
        return True


def boundary(concat, relu):
    found = SubgraphBoundary()
    for port in range(concat.get_inputs_size()):
        found.add_input(port, SubgraphInput([(concat, port)]))
    found.add_output(0, SubgraphOutput(relu, 0))
    return found


def replacement(concat):
    print(f"Define Replacement for {NAME}")
    builder = GraphBuilder("relu_then_concat")
    parts = builder.create_inputs(concat.get_inputs_size())
    if concat.type == "Concat":
        axis, *parts = parts
        joined = Concat(axis, [Relu(part) for part in parts], N=len(parts))
    elif concat.type == "ConcatV2":
        *parts, axis = parts
        joined = ConcatV2([Relu(part) for part in parts], axis, N=len(parts))
    else:
        axis = concat.get_attr("concat_dim")
        joined = ConcatD([Relu(part) for part in parts], concat_dim=axis, N=len(parts))
    return builder.build_and_reset([joined])
