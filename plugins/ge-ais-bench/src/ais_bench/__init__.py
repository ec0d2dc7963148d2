"""A stand-in for `ais_bench`: `python -m ais_bench`, and `ais_bench.infer.interface`."""

__all__: list[str] = []
