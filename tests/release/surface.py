"""Everything that a program may rely on, one promise a line. Run this file to print it."""

import dataclasses
import inspect

import skitter
from skitter._cli.commands import COMMANDS
from skitter._cli.main import parser_for
from skitter._model.fields import FIELD_TYPES
from skitter._model.reasons import Reason
from skitter._model.records import PageRow
from skitter._settings.settings import PUBLIC_SETTINGS


def parameters(owner, function):
    position = 0
    yield f"{owner}()"
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name != "self":
            place = f" at {position}" if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else ""
            default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
            stars = "**" * (parameter.kind is parameter.VAR_KEYWORD) + "*" * (parameter.kind == 2)
            yield f"{owner}({stars}{parameter.name}{default}){place}"
            position += 1


def members(name, kind):
    bases = [base.__name__ for base in kind.__bases__] if issubclass(kind, Exception) else []
    yield from (f"{name} is {base}" for base in bases)
    names = {*vars(kind), *getattr(kind, "__annotations__", ())}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    if kind is skitter.Page:
        names |= set(vars(kind(PageRow(0, 0, 0, "", 0, 0.0, 0.0, 0, 0, ""))))
    if name in ("Extracted", "Link", "Request", "Source"):
        yield from parameters(name, kind)
    for member in names:
        if not member.startswith("_"):
            value = getattr(kind, member, None)
            yield from (
                parameters(f"{name}.{member}", value) if inspect.isfunction(value) else [f"{name}.{member}"]
            )


def promises():
    for name in skitter.__all__:
        value = getattr(skitter, name)
        yield name
        if inspect.isfunction(value):
            yield from parameters(name, value)
        elif inspect.isclass(value) and value is not skitter.Settings:
            yield from members(name, value)
    yield from (f"setting {name}={setting.default!r}" for name, setting in PUBLIC_SETTINGS.items())
    yield from (f"reason {reason}" for reason in Reason)
    yield from (f"fields {kind}: {' '.join(fields)}" for kind, fields in FIELD_TYPES.items())
    for command in COMMANDS:
        flags = parser_for(command)._option_string_actions
        yield f"command {command}: {' '.join(sorted(flags))}"


if __name__ == "__main__":
    print(*sorted(promises()), sep="\n")
