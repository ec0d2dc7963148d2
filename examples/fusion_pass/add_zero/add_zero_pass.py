"""x + 0 -> x, in expression style."""

from ge.passes import PassStage, PatternFusionPass, pattern, register_fusion_pass


@register_fusion_pass(name="AddZeroPass", stage=PassStage.BEFORE_INFER_SHAPE)
class AddZeroPass(PatternFusionPass):
    # A pattern's constant matches a constant of any value, so these find every x + c and c + x.
    @pattern
    def zero_last(self, inputs):
        return inputs[0] + 0

    @pattern
    def zero_first(self, inputs):
        return 0 + inputs[0]

    def meet_requirements(self, match_result):
        constant, _ = match_result.get_matched_nodes()
        zero = constant.get_attr("value")
        x = match_result.get_captured_tensor(0)
        shape = x.node.get_output_desc(x.index).shape
        return stretches_to(zero.shape, shape) and is_zero(zero.data)

    def replacement(self, inputs):
        return inputs[0]


def is_zero(data):
    """Exactly zero: a tiny constant is often an epsilon that keeps a division finite."""
    return all(map(is_zero, data)) if isinstance(data, list) else data == 0


def stretches_to(small, shape):
    """Whether broadcasting leaves `shape` as it is. Otherwise x + 0 is larger than x."""
    if small and (len(small) > len(shape) or shape == [-2]):
        return False
    return all(size in (1, other) for size, other in zip(small[::-1], shape[::-1], strict=False))
