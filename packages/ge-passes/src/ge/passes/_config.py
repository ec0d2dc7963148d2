"""What a pattern compares besides operator types and edges."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class PatternMatcherConfig:
    """What a pattern compares besides types and edges. `PatternMatcherConfigBuilder` makes one."""

    const_values: bool = False
    ir_attrs: bool = False
    commutative: bool = False
    const_tolerance: float | None = None
    twins: bool = False

    def is_enable_const_value_match(self) -> bool:
        """Whether constants must have the element type, shape and bytes of the pattern's."""
        return self.const_values

    def is_enable_ir_attr_match(self) -> bool:
        """Whether attributes must have the pattern's values."""
        return self.ir_attrs


BY_MEANING = PatternMatcherConfig(ir_attrs=True, commutative=True, const_tolerance=1e-5, twins=True)
"""All that a pattern writes must hold, in whichever way the graph spells it."""


class PatternMatcherConfigBuilder:
    """Builds a `PatternMatcherConfig`. Each `enable_` method returns the builder, for chaining."""

    def __init__(self) -> None:
        self._config = PatternMatcherConfig()

    def enable_const_value_match(self) -> Self:
        """A constant must have the element type, shape and bytes of the pattern's."""
        self._config = replace(self._config, const_values=True)
        return self

    def enable_ir_attr_match(self) -> Self:
        """The attributes of the prototype must have the pattern's values."""
        self._config = replace(self._config, ir_attrs=True)
        return self

    def enable_commutative_match(self) -> Self:
        """Also try the operands of `Add`, `Mul` and the like the other way round. Our addition."""
        self._config = replace(self._config, commutative=True)
        return self

    def enable_close_const_match(self, tolerance: float = 1e-5) -> Self:
        """A constant must hold the pattern's numbers, in any element type. Our addition.

        `tolerance` is relative. A lone number matches a one-element constant of any rank.
        """
        if not tolerance >= 0:
            raise ValueError(f"tolerance must not be negative; got {tolerance}")
        self._config = replace(self._config, const_tolerance=tolerance)
        return self

    def enable_twin_match(self) -> Self:
        """An operator also matches its twins, as `ConcatD` does `ConcatV2`. Our addition.

        Axes, bounds and shapes are read by their meaning, whether they are inputs or attributes.
        """
        self._config = replace(self._config, twins=True)
        return self

    def build(self) -> PatternMatcherConfig:
        """The configuration, to give to `PatternFusionPass.__init__`."""
        return self._config
