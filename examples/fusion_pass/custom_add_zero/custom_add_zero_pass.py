"""AddCustom(AddCustom(x, 0), y) -> AddCustom(x, y): a pass on a user's own operator."""

from ge.es.all import Identity, TensorMove
from ge.es.custom import AddCustom
from ge.passes import PassStage, PatternFusionPass, pattern, register_fusion_pass


@register_fusion_pass(name="CustomAddZeroPass", stage=PassStage.BEFORE_INFER_SHAPE)
class CustomAddZeroPass(PatternFusionPass):
    # Exporters leave copies behind a constant. A pattern's constant matches one of any type.
    @pattern
    def copied(self, inputs):
        x, y = inputs[:2]
        zero = x.get_owner_builder().create_scalar_float(0)
        return AddCustom(AddCustom(x, Identity(zero)), y)

    @pattern
    def copied_and_moved(self, inputs):
        x, y = inputs[:2]
        zero = x.get_owner_builder().create_scalar_float(0)
        return AddCustom(AddCustom(x, TensorMove(Identity(zero))), y)

    def meet_requirements(self, match_result):
        (constant,) = (n for n in match_result.get_matched_nodes() if n.type == "Const")
        # A scalar cannot enlarge x by broadcasting; any other constant's data is a list.
        return constant.get_attr("value").data == 0

    def replacement(self, inputs):
        return AddCustom(inputs[0], inputs[1])
