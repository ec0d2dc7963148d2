"""The Python interface: `interface` runs models, and `summary` reports their times."""

__all__: list[str] = []
