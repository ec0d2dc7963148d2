"""The transformer fusions of ge-passes-myteam, which need not be installed."""

import sys
from pathlib import Path

import numpy as np

from ge.passes import clear_registered_passes
from ge.passes._fusions import FUSIONS

sys.path.insert(0, str(Path(__file__).parents[2] / "plugins/ge-passes-myteam/src"))
import ge_passes_myteam as team

clear_registered_passes()  # or every later compilation would apply them

TRANSFORMER_FUSIONS = [
    team.RmsNormPass,
    team.RotaryPass,
    team.SwiGluPass,
    team.MergeQkvPass,
    team.AttentionPass,
    team.AddNormPass,
]


def with_built_in(*passes):
    return [*FUSIONS, *passes]


def tokens(names, batch, length):
    """For the inputs `names`. The last sequence of several is padded on the left."""
    mask = np.ones((batch, length), np.int64)
    mask[1:][-1:, : length // 3] = 0
    arrays = {
        "input_ids": np.random.default_rng(0).integers(999, size=(batch, length)),
        "attention_mask": mask,
        "token_type_ids": np.zeros_like(mask),
    }
    return {name: arrays[name] for name in names}
