"""Steps in the browser, as a steps file and the service's actions spell them. No message shows what is typed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from skitter._model.wording import nearest
from skitter._settings import values as v

LONGEST_PAUSE_MS = 60_000
LARGEST_VIEWPORT = 4096
LONGEST_TEXT = 10_000
# The fields of each type. Those before the bar are required.
_TYPES = {
    "wait": "| milliseconds selector",
    "click": "selector |",
    "write": "text |",
    "press": "key |",
    "scroll": "| direction selector",
    "screenshot": "| fullPage quality viewport",
    "scrape": "|",
    "executeJavascript": "script |",
    "pdf": "| format landscape scale",
}
_PAPERS = (*(f"A{number}" for number in range(7)), "Letter", "Legal", "Tabloid", "Ledger")
_MODIFIERS = {name.lower(): name for name in ("Shift", "Control", "Alt", "Meta", "ControlOrMeta")}
_MODIFIERS |= {"ctrl": "Control", "cmd": "Meta"}
_KEY_NAMES = (
    *(
        "Enter",
        "Tab",
        "Escape",
        "Space",
        "Backspace",
        "Delete",
        "Insert",
        "Home",
        "End",
        "PageUp",
        "PageDown",
    ),
    *("Backquote", "Minus", "Equal", "Backslash", "Slash", "Comma", "Period", "NumpadEnter"),
    *(f"Arrow{way}" for way in ("Up", "Down", "Left", "Right")),
    *(f"F{number}" for number in range(1, 13)),
    *(f"Digit{number}" for number in range(10)),
    *(f"Key{letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
)
_KEYS = {name.lower(): name for name in _KEY_NAMES} | _MODIFIERS | {"esc": "Escape", "return": "Enter"}


@dataclass(frozen=True)
class Step:
    type: str
    # From 1, in the list that the user wrote.
    number: int = 0
    url: str = ""
    selector: str | None = None
    milliseconds: int | None = None
    text: str = field(default="", repr=False)
    key: str = field(default="", repr=False)
    direction: str = "down"
    script: str = field(default="", repr=False)
    full_page: bool = False
    quality: int | None = None
    viewport: tuple[int, int] | None = None
    format: str = "Letter"
    landscape: bool = False
    scale: float = 1.0

    def __str__(self) -> str:
        what = f"{self.type} {self.selector}" if self.selector else self.type
        return f"step {self.number} ({what})" if self.number else what

    def applies_to(self, url: str) -> bool:
        return re.search(self.url, url) is not None


class FieldError(ValueError):
    """`name` is empty if the step as a whole is wrong."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name}: {cause}" if name else cause)
        self.name = name
        self.cause = cause


def read_steps(entries: Any) -> tuple[Step, ...]:
    """The user's own list, in which an unknown field is a mistake."""
    if not isinstance(entries, list | tuple):
        raise ValueError(f"expected a list of steps, not {type(entries).__name__}")
    steps = []
    for number, entry in enumerate(entries, 1):
        try:
            steps.append(entry if isinstance(entry, Step) else read_step(entry, number, is_users=True))
        except FieldError as error:
            raise ValueError(f"step {number}: {error}") from None
    return tuple(steps)


def read_step(entry: Any, number: int, is_users: bool = False) -> Step:
    """Raises FieldError. Only the user's own step has a `url`; the protocol ignores unknown fields."""
    if not isinstance(entry, Mapping):
        raise FieldError("", "expected names and values, with a type among them")
    given = {_folded(name): value for name, value in entry.items() if value is not None}
    kind = {_folded(name): name for name in _TYPES}.get(_folded(given.pop("type", "")))
    if kind is None:
        raise FieldError("type", f"must be one of {', '.join(_TYPES)}")
    required, optional = (part.split() for part in _TYPES[kind].split("|"))
    names = [*required, *optional, *["url"] * is_users]
    if is_users and (unknown := sorted(given.keys() - set(map(_folded, names)))):
        # An unquoted comma in YAML makes a name of the rest of a password.
        is_harmless = kind != "write" or nearest(unknown[0], _READERS, 0.75)
        which = f"no {unknown[0]!r}" if is_harmless else "no such field"
        raise FieldError("", f"{kind} takes {which}, only {', '.join(names)}")
    fields = {}
    for name in names:
        if _folded(name) in given:
            try:
                fields[name.replace("fullPage", "full_page")] = _READERS[name](given[_folded(name)])
            except ValueError as error:
                raise FieldError(name, str(error)) from None
        elif name in required:
            raise FieldError(name, f"missing, and {kind} needs it")
    if kind == "wait" and ("milliseconds" in fields) == ("selector" in fields):
        raise FieldError("", "wait needs either milliseconds or selector")
    return Step(kind, number, **fields)


def _folded(name: Any) -> str:
    return str(name).strip().lower().replace("_", "")


def _between(low: float, high: float, read: v.Reader = v.count) -> v.Reader:
    def read_bounded(value: Any) -> Any:
        try:
            if low <= (amount := read(value)) <= high:
                return amount
        except ValueError:
            pass
        raise ValueError(f"must be a {'whole ' * (read is v.count)}number from {low:,} to {high:,}")

    return read_bounded


pause = _between(0, LONGEST_PAUSE_MS)


def _filled(value: Any) -> str:
    if not v.text(value).strip():
        raise ValueError("must not be empty")
    return v.text(value).strip()


def _typed(value: Any) -> str:
    text = str(value) if type(value) is int else v.text(value)
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"longer than {LONGEST_TEXT:,} characters")
    return text


def _key(value: Any) -> str:
    *held, last = re.split(r"\+(?=.)", _typed(value))
    keys = [_MODIFIERS.get(name.strip().lower()) for name in held]
    keys.append(last if re.fullmatch("[ -~]", last) else _KEYS.get(last.strip().lower()))
    if None in keys:
        raise ValueError("must be one key, such as Enter, Tab, ArrowDown, a or Control+a")
    return "+".join(map(str, keys))


def _viewport(value: Any) -> tuple[int, int]:
    sides, read = value if isinstance(value, Mapping) else {}, _between(1, LARGEST_VIEWPORT)
    try:
        return read(sides.get("width")), read(sides.get("height"))
    except ValueError as error:
        raise ValueError(f"its width and its height each {error}") from None


def _paper(value: Any) -> str:
    if (paper := str(value).capitalize()) not in _PAPERS:
        raise ValueError(f"must be one of {', '.join(_PAPERS)}")
    return paper


_READERS: dict[str, v.Reader] = {
    "url": v.pattern,
    "selector": _filled,
    "milliseconds": pause,
    "text": _typed,
    "key": _key,
    "direction": v.one_of("up", "down"),
    "script": _filled,
    "fullPage": v.switch,
    "quality": _between(1, 100),
    "viewport": _viewport,
    "format": _paper,
    "landscape": v.switch,
    "scale": _between(0.1, 2, v.number),
}
