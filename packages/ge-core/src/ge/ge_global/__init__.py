"""The engine's state for the whole process."""

from ge.ge_global._reporting import reporting
from ge.ge_global.geapi import GeApi, global_options

__all__ = ["GeApi", "global_options", "reporting"]
