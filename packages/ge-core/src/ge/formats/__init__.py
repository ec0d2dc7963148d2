"""The file formats of graphs: finding the registered ones, and GE's own AIR and dumps."""

from ge.formats._registry import format_of, installed_formats

__all__ = ["format_of", "installed_formats"]
