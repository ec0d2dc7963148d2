"""Options: text by key, as `Session` takes them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ge.error import GeError

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class Options(Mapping[str, str]):
    """The merged layers, of which the last wins. Unknown keys are kept: passes read their own."""

    def __init__(self, *layers: Mapping[str, str] | None) -> None:
        self._values: dict[str, str] = {}
        for layer in layers:
            if layer is None:
                continue
            if not isinstance(layer, Mapping):
                raise TypeError(f"options must be a dict, not {type(layer).__name__}")
            for key, value in layer.items():
                if not isinstance(key, str) or not isinstance(value, str):
                    raise TypeError(f"options map str to str; got {key!r}: {value!r}")
                self._values[key] = value

    def __getitem__(self, key: str) -> str:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def choice(self, key: str, choices: Sequence[str], default: str) -> str:
        """The one of `choices` that the option names, in any letter case."""
        given = self.get(key, "").strip()
        if not given:
            return default
        for choice in choices:
            if choice.lower() == given.lower():
                return choice
        raise GeError(f"option {key} is {given!r}; use one of {', '.join(choices)}", code="E10001")

    def flag(self, key: str, default: bool = False) -> bool:
        """The switch `key`, or `default` if it is not set. Raises `GeError` for other text."""
        return _BOOLEANS[self.choice(key, list(_BOOLEANS), str(default).lower())]
