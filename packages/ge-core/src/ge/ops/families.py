"""Families: operator types that share one meaning.

`isinstance(ge.ops.bind(node), Transposes)` matches every twin, and the family's properties read
its operands whether a twin carries them as inputs or as attributes.
"""

from ge.ops._library.structure import Identities
from ge.ops._library.transposition import Transposes

__all__ = ["Identities", "Transposes"]
