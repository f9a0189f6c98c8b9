"""How a command is declared, and how settings become its flags."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable
from importlib import import_module
from typing import Any, NamedTuple

from skitter._model.errors import UsageError
from skitter._settings import values
from skitter._settings.declaration import Setting
from skitter._settings.settings import SETTINGS, suggest


class Command(NamedTuple):
    summary: str
    examples: str
    # Names of settings, or of whole groups of them.
    settings: tuple[str, ...]
    # A module of this package. Its `arguments(parser)` adds what is not a setting, and its
    # `run(arguments, settings)` returns the exit code.
    module: str
    # Settings that have no default here, each with the help that fits this command.
    without_default: tuple[tuple[str, str], ...] = ()

    def load(self) -> Any:
        return import_module(f"{__package__}.{self.module}")

    @property
    def own_settings(self) -> list[Setting]:
        own = {s.name: s for s in SETTINGS.values() if s.name in self.settings or s.group in self.settings}
        for name, text in self.without_default:
            own[name] = own[name]._replace(default=None, help=text)
        return list(own.values())


def add_flags(parser: argparse.ArgumentParser, settings: Iterable[Setting]) -> None:
    groups: dict[str, Any] = {}
    for setting in settings:
        if setting.group not in groups:
            groups[setting.group] = parser.add_argument_group(setting.group)
        add, flags = groups[setting.group].add_argument, [*filter(None, [setting.short]), setting.flag]
        common = {"dest": setting.name, "default": argparse.SUPPRESS}
        text = setting.help.replace("%", "%%")
        if setting.read is not values.switch:
            shown = "" if setting.default in (None, ()) else f" ({setting.default})"
            action = "append" if setting.repeatable else "store"
            add(*flags, action=action, metavar=setting.metavar, help=text.removesuffix(".") + shown, **common)
        elif setting.default is False:
            add(*flags, action="store_true", help=text.removesuffix("."), **common)
            # Undoes what the state or a config file has turned on.
            add(f"--no-{setting.flag[2:]}", action="store_false", help=argparse.SUPPRESS, **common)
        else:
            shown = " (on)" if setting.default else ""
            add(*flags, action=argparse.BooleanOptionalAction, help=text.removesuffix(".") + shown, **common)


def from_environment(settings: Iterable[Setting]) -> dict[str, Any]:
    """A repeatable setting takes one value a line."""
    variables = {setting.variable: setting for setting in SETTINGS.values()}
    variables |= {f"SKITTER_NO_{s.name.upper()}": s for s in SETTINGS.values() if s.read is values.switch}
    wanted, found = {setting.name for setting in settings}, {}
    for name, text in os.environ.items():
        if not name.startswith("SKITTER_") or not text:
            continue
        if name not in variables:
            # Only a near miss is a mistake: other programs may use this prefix for their own ends.
            if hint := suggest(name[8:], [known[8:] for known in variables], 0.8):
                raise UsageError(f"unknown setting {name}", hint.replace("mean ", "mean SKITTER_"))
        elif (setting := variables[name]).name in wanted:
            try:
                value = setting.value_of(text.splitlines() if setting.repeatable else text)
            except UsageError as error:
                raise UsageError(str(error).replace(setting.flag, name, 1)) from None
            found[setting.name] = value if name == setting.variable else not value
    return found
