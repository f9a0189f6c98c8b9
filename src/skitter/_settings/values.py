"""Reading a setting's value, whether typed as text or passed as a Python object. Faults raise ValueError."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

Reader: TypeAlias = Callable[[Any], Any]

_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800, "y": 31557600}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_QUANTITY = r"(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)\s*([a-z]*)\s*"
_LARGEST = 2**53
_HEADER_NAME = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"


def _quantity(value: Any, units: Mapping[str, float], expected: str) -> float:
    text = str(value).strip().lower().replace("_", "")
    parts = re.findall(_QUANTITY, text) if re.fullmatch(f"(?>{_QUANTITY})+", text) else []
    # "1h30m" is one duration; "1 000" and "1.2.3" are mistakes.
    if not parts or any(unit not in units or (len(parts) > 1 and not unit) for _, unit in parts):
        raise ValueError(f"{value!r} is not {expected}")
    total = math.fsum(float(amount) * units[unit] for amount, unit in parts)
    if total > _LARGEST:
        raise ValueError(f"{value!r} is too large")
    return total


def duration(value: Any) -> float:
    if hasattr(value, "total_seconds"):
        value = value.total_seconds()
    return _quantity(value, _SECONDS, "a duration such as 250ms, 30s or 2h")


def size(value: Any) -> int:
    return int(_quantity(str(value).removesuffix("/s"), _BYTES, "a size such as 500KB or 10MB"))


def number(value: Any) -> float:
    return _quantity(value, {"": 1}, "a number, 0 or more")


def count(value: Any) -> int:
    amount = _quantity(value, {"": 1}, "a whole number, 0 or more")
    if not amount.is_integer():
        raise ValueError(f"{value!r} is not a whole number")
    return int(amount)


def rate(value: Any) -> float:
    """Events a second, from `5`, `5/s` or `300/m`."""
    amount, _, period = str(value).partition("/")
    seconds = duration(period) if period[:1].isdigit() else _SECONDS.get(period.strip().lower())
    if not seconds:
        raise ValueError(f"{value!r} is not a rate such as 5 or 300/m")
    return number(amount) / seconds


def positive(read: Reader) -> Reader:
    def read_positive(value: Any) -> Any:
        if not (amount := read(value)):
            raise ValueError("must be more than 0")
        return amount

    return read_positive


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "yes", "on", "false", "0", "no", "off"):
        raise ValueError(f"{value!r} is neither true nor false")
    return word in ("true", "1", "yes", "on")


def text(value: Any) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str):
        raise ValueError(f"expected text, not {type(value).__name__}")
    if "\x00" in value:
        raise ValueError("must not hold a NUL character")
    return value


def nonblank(value: Any) -> str:
    """A blank is most often a shell variable that was not set, and would switch the setting off in silence."""
    if not text(value).strip():
        raise ValueError("must not be empty; give a value, or none to do without")
    return text(value)


def folder_or_bucket(value: Any) -> str:
    """The message never repeats the value, which may hold a key."""
    location = text(value)
    if not location.strip():
        raise ValueError("must not be empty")
    if not re.match(r"[A-Za-z][\w+.-]*:/", location):
        return location
    if re.match(r"s3://.*[@?]", location):
        raise ValueError(
            "keys and options do not go in the URL; set AWS_ACCESS_KEY_ID and the other AWS_ variables"
        )
    if not re.fullmatch(
        r"s3://[A-Za-z0-9][\w.-]*(?:/(?!\.\.?(?:/|$))[\w.=+,!()' -]+)*/*", location, re.ASCII
    ):
        raise ValueError("expected a folder, or s3://BUCKET/PREFIX in letters, digits and plain punctuation")
    return location.rstrip("/")


def line(value: Any) -> str:
    """Text that is sent in a header, where a line break would start a new one."""
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text(value)):
        raise ValueError("must not hold a line break or control character")
    return text(value).strip()


def one_of(*choices: str) -> Reader:
    def read_choice(value: Any) -> str:
        if (word := str(value).strip().lower()) not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
        return word

    return read_choice


def several(read: Reader, joiner: str | None = None) -> Reader:
    """One value or a list of them. With a `joiner`, also a mapping of names to values."""

    def read_several(value: Any) -> tuple[Any, ...]:
        if isinstance(value, Mapping) and joiner:
            for name, item in value.items():
                if item is None or isinstance(item, bytes | list | tuple | set | Mapping):
                    raise ValueError(
                        f"the value of {name} must be text or a number, not {type(item).__name__}"
                    )
            value = [f"{name}{joiner}{item}" for name, item in value.items()]
        single = isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable)
        return tuple(read(item) for item in ([value] if single else value))

    return read_several


def names(value: Any) -> tuple[str, ...]:
    return tuple(name.strip() for part in several(text)(value) for name in part.split(",") if name.strip())


def some_of(*choices: str) -> Reader:
    return lambda value: tuple(map(one_of(*choices), names(value)))


def pattern(value: Any) -> str:
    source = _source_of(value) if isinstance(value, re.Pattern) else text(value)
    try:
        re.compile(source)
    except re.error as error:
        raise ValueError(f"{source!r} is not a regular expression: {error}") from None
    return str(source)


def _source_of(compiled: re.Pattern[str]) -> str:
    """A setting is stored as text, so the flags go inside it."""
    flags = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
    source = text(compiled.pattern)
    letters = "".join(letter for letter, flag in flags.items() if compiled.flags & flag)
    return f"(?{letters}){source}" if letters else source


def header(value: Any) -> str:
    name, colon, content = line(value).partition(":")
    if not colon or not re.fullmatch(_HEADER_NAME, name.strip()):
        raise ValueError("expected 'Name: value'")
    return f"{name.strip()}: {content.strip()}"


def login(value: Any) -> str:
    joined = line(":".join(value) if isinstance(value, tuple | list) else value)
    if ":" not in joined:
        raise ValueError("expected USER:PASSWORD")
    return joined


def assignment(value: Any) -> str:
    name, equals, content = text(value).partition("=")
    if not (equals and name.strip() and content.strip()):
        raise ValueError(f"{value!r} is not of the form NAME=VALUE")
    return f"{name.strip()}={content.strip()}"


def form_field(value: Any) -> str:
    """The value is a secret, so no message shows it, and its spaces are kept."""
    name, equals, content = text(value).partition("=")
    if not (equals and name.strip()):
        raise ValueError("expected NAME=VALUE")
    return f"{name.strip()}={content}"


def status_ranges(value: Any) -> tuple[str, ...]:
    """Each as "LOW-HIGH", from `403`, `500-599` or `5xx`."""
    ranges = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*(?:-|–|\.\.=?)\s*", "-", ",".join(several(str)(value)))):
        if not part:
            continue
        low, _, high = re.sub(r"(?i)^(\d)xx$", r"\g<1>00-\g<1>99", part).partition("-")
        if not re.fullmatch(r"[1-9]\d\d(-[1-9]\d\d)?|[1-9]xx", part, re.IGNORECASE | re.ASCII) or low > (
            high or low
        ):
            raise ValueError(f"{part!r} is not a status such as 403, or a range such as 500-599")
        ranges.append(f"{low}-{high or low}")
    return tuple(ranges)


def weighting(value: Any) -> str:
    expression, _, weight = text(value).rpartition("=")
    if not expression or not re.fullmatch(r"[+-]?\d{1,9}", weight.strip()):
        raise ValueError(f"{value!r} is not of the form PATTERN=NUMBER")
    return f"{pattern(expression)}={int(weight)}"


def address_rule(value: Any) -> str:
    from ipaddress import ip_address

    match = re.fullmatch(r"([^:\s]+):(\d{1,5}|\*):(\S+)", text(value).strip())
    if not match:
        raise ValueError(f"{value!r} is not of the form HOST:PORT:ADDRESS")
    addresses = (str(ip_address(address.strip("[]"))) for address in match[3].split(","))
    host, port = match[1].lower(), match[2]
    # A rule that is spelled otherwise than in a URL would never match, and the real host would be crawled.
    if not host.isascii():
        import ada_url

        host = ada_url.idna_to_ascii(host).decode()
    if host != "*" and not re.fullmatch(r"[\w.-]+", host):
        raise ValueError(f"{match[1]!r} is neither one host name nor *")
    return f"{host}:{port if port == '*' else int(port)}:{','.join(addresses)}"


def low_speed(value: Any) -> str:
    speed, _, period = str(value).partition(":")
    return f"{positive(size)(speed)}:{math.ceil(positive(duration)(period or 30))}"


def endpoint(value: Any) -> str:
    host, _, port = str(value).strip().rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"{value!r} is not of the form PORT or HOST:PORT")
    return f"{host or '127.0.0.1'}:{int(port)}"


def function(value: Any) -> Any:
    if not callable(value) and not re.fullmatch(r".+:[\w.]+", text(value)):
        raise ValueError(f"{value!r} is not of the form MODULE:FUNCTION")
    return value


def as_given(value: Any) -> Any:
    return value


def functions_by_name(value: Any) -> dict[str, Any]:
    if callable(value):
        raise ValueError('name the media type too, as in {"text/csv": function}')
    if not isinstance(value, Mapping):
        value = dict(entry.split("=", 1) for entry in several(assignment)(value))
    return {text(name).lower(): function(item) for name, item in value.items()}
