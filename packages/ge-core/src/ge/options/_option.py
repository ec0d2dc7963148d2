"""The record of one option."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field

from ge.error import GeError
from ge.options._values import TEXT, Values


@dataclass(frozen=True, eq=False)
class Option:
    """An option, declared once. Offer it through the hook `ge_register_options`.

    `atc` then has its flag and help, every compilation checks its value, and a misspelling of its
    key gets a warning.
    """

    key: str
    values: Values = TEXT
    help: str = ""
    _: KW_ONLY
    default: str = ""
    flag: str | None = None
    """The flag of `atc` that sets it, without dashes."""
    bare: str | None = None
    """The value of the flag when it is given without one."""
    aliases: tuple[str, ...] = ()
    """Other keys that mean the same."""
    acts: Callable[[str], bool] = lambda value: True
    """Whether a value has any effect here. `atc` names a flag that has none in a notice."""
    refusals: Mapping[str, str] = field(default_factory=dict)
    """Values that `atc` refuses as not supported, each with the reason."""
    strict: bool = True
    """If False, a program that gives a bad value gets a warning and the default, not an error."""

    def __post_init__(self) -> None:
        if not isinstance(self.values, Values):
            raise TypeError(f"{self.key} takes a kind such as WHOLE_NUMBER, not {self.values!r}")
        if not isinstance(self.default, str):
            raise TypeError(f"options are text: give {self.key} the default '{self.default}'")

    @property
    def name(self) -> str:
        """The key, by which a registry knows the option."""
        return self.key

    def given(self, options: Mapping[str, str]) -> str:
        """The text under its key or an alias, stripped and unchecked; empty if there is none."""
        texts = (options.get(key, "").strip() for key in (self.key, *self.aliases))
        return next(filter(None, texts), "")

    def complaint(self, options: Mapping[str, str]) -> str | None:
        """What is wrong with its value in `options`, if anything."""
        if (text := self.given(options)) and self.values.read(text) is None:
            return f"option {self.key} is {text!r}; it takes {self.values.shown}"
        return None

    def value(self, options: Mapping[str, str]) -> str:
        """Its value in `options` in its one spelling, else the default.

        Raises `GeError` for a bad value, if the option is strict.
        """
        if self.strict and (complaint := self.complaint(options)):
            raise GeError(complaint, code="E10001")
        text = self.given(options)
        return (text and self.values.read(text)) or self.default

    def is_on(self, options: Mapping[str, str]) -> bool:
        """`value`, for a switch."""
        return self.value(options) in ("true", "1")
