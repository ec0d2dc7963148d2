"""The options that only `torch.compile(..., backend="ge", options=...)` reads."""

from ge.options import TRUE_OR_FALSE, Option

HASH_WEIGHTS = Option(
    "ge.torch.hashWeights",
    TRUE_OR_FALSE,
    "hash the weights in each call, to notice writes that PyTorch does not record",
    default="true",
)
PACK_WEIGHTS = Option(
    "ge.torch.packWeights",
    TRUE_OR_FALSE,
    "compile the weights in as constants; false feeds them as inputs, which is slower",
    default="true",
)
ALL = (HASH_WEIGHTS, PACK_WEIGHTS)
