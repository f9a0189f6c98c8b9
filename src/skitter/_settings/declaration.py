"""How a setting is declared. Its flag, variable, config key and reference entry all come from here."""

from __future__ import annotations

from typing import Any, NamedTuple

from skitter._model.errors import UsageError
from skitter._settings.values import Reader


class Setting(NamedTuple):
    name: str
    group: str
    default: Any
    read: Reader
    metavar: str
    help: str
    short: str | None
    remembered: bool

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def variable(self) -> str:
        return f"SKITTER_{self.name.upper()}"

    @property
    def repeatable(self) -> bool:
        return isinstance(self.default, tuple)

    def value_of(self, given: Any) -> Any:
        """The typed value. `None` means the default, and the word "none" lifts a limit."""
        if given is None:
            given = self.default
        if given is None or (self.default is None and given == "none"):
            return None
        try:
            return self.read(given)
        except (ValueError, TypeError) as error:
            raise UsageError(f"{self.flag}: {error}") from None


class Group:
    """Declares the settings that stand together in `--help`."""

    def __init__(self, title: str, *, remembered: bool = True) -> None:
        self.title = title
        self.remembered = remembered

    def __call__(
        self,
        default: Any,
        read: Reader,
        metavar: str,
        help: str,
        short: str | None = None,
        remembered: bool | None = None,
    ) -> Any:
        keep = self.remembered if remembered is None else remembered
        return Setting("", self.title, default, read, metavar, help, short, keep)
