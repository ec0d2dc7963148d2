"""What the boundary checks tried, and what they left out."""

from collections.abc import Mapping

_LISTED = 6


class Coverage:
    """Collects kinds of trial and sizes over a whole compilation."""

    def __init__(self) -> None:
        self._kinds: dict[str, None] = {}
        self._sizes: dict[str, set[int]] = {}
        self._missed: dict[str, None] = {}

    def hit(self, kind: str, sizes: Mapping[str, int]) -> None:
        """Note a trial that gave numbers to compare."""
        self._kinds[kind] = None
        for name, size in sizes.items():
            self._sizes.setdefault(name, set()).add(size)

    def miss(self, what: str) -> None:
        """Note something that was left out."""
        self._missed[what] = None

    def lines(self) -> list[str]:
        """For the summary of a verification."""
        sizes = [
            f"{name} at {len(tried)} sizes from {min(tried)} to {max(tried)}"
            if len(tried) > 1
            else f"{name} = {min(tried)}"
            for name, tried in self._sizes.items()
        ]
        missed = list(self._missed)
        if len(missed) > _LISTED:
            missed[_LISTED:] = [f"{len(missed) - _LISTED} more"]
        parts = {"Covered": list(self._kinds), "Sizes": sizes, "Not covered": missed}
        return [f"  {title}: {'; '.join(items)}." for title, items in parts.items() if items]
