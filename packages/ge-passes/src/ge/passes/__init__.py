"""Fusion passes: match a piece of a graph and put another in its place."""

from ge.hooks import PassStage
from ge.passes._conditions import Attribute, Condition
from ge.passes._config import PatternMatcherConfig, PatternMatcherConfigBuilder
from ge.passes._context import PassContext
from ge.passes._language import attribute, one_of, optional, require, sizes
from ge.passes._match import MatchResult
from ge.passes._rewriter import SubgraphBoundary, SubgraphInput, SubgraphOutput, SubgraphRewriter
from ge.passes.base import DecomposePass, FusionBasePass, PatternFusionPass, StatusLike
from ge.passes.bootstrap import load_pass_plugins
from ge.passes.fuse_inspector import FuseCheckResult, can_fuse, report_fuse
from ge.passes.pattern import (
    NodeIo,
    Pattern,
    PatternInputs,
    PatternOrGraph,
    create_pattern,
    pattern,  # hides the module of that name, as published
)
from ge.passes.registry import (
    PassDescriptor,
    clear_registered_passes,
    get_registered_pass_by_descriptor_key,
    get_registered_pass_dicts,
    get_registered_passes,
    register_decompose_pass,
    register_fusion_pass,
)
from ge.passes.replacement import create_replacement, infer_shape

__all__ = [
    "Attribute",
    "Condition",
    "DecomposePass",
    "FuseCheckResult",
    "FusionBasePass",
    "MatchResult",
    "NodeIo",
    "PassContext",
    "PassDescriptor",
    "PassStage",
    "Pattern",
    "PatternFusionPass",
    "PatternInputs",
    "PatternMatcherConfig",
    "PatternMatcherConfigBuilder",
    "PatternOrGraph",
    "StatusLike",
    "SubgraphBoundary",
    "SubgraphInput",
    "SubgraphOutput",
    "SubgraphRewriter",
    "attribute",
    "can_fuse",
    "clear_registered_passes",
    "create_pattern",
    "create_replacement",
    "get_registered_pass_by_descriptor_key",
    "get_registered_pass_dicts",
    "get_registered_passes",
    "infer_shape",
    "load_pass_plugins",
    "one_of",
    "optional",
    "pattern",
    "register_decompose_pass",
    "register_fusion_pass",
    "report_fuse",
    "require",
    "sizes",
]
