"""What a seed queue needs from each kind of broker."""

from __future__ import annotations

import re
from typing import Protocol
from urllib.parse import unquote

from skitter._rules.errors import UsageError
from skitter._rules.text import printable, redact

PATIENCE = 2.0
GROUP = "skitter"
DEFAULT_NAME = "seeds"


class BrokerAwayError(Exception):
    """The broker does not answer now, and may later."""


class Broker(Protocol):
    def connect(self) -> None:
        """Connect, unless connected."""

    def fetch(self, limit: int, timeout: float) -> list[bytes]: ...

    def acknowledge(self) -> None: ...

    def close(self) -> None:
        """Hand back what was not acknowledged. Raises nothing."""


def split_options(url: str, **defaults: str) -> tuple[str, dict[str, str]]:
    """The URL without our own parameters, which a client library would refuse, and their values."""
    address, _, query = url.partition("?")
    options, others = dict(defaults), []
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        if name in defaults:
            options[name] = unquote(value) or defaults[name]
        else:
            others.append(pair)
    return f"{address}?{'&'.join(others)}" if others else address, options


def describe(url: str, cause: object) -> str:
    # Up to the last @, since a password with a raw / or # in it hides from `redact`.
    place = redact(re.sub(r"(?s)(?<=://).*@", "", url))
    return printable(f"{place}: {redact(str(cause))}")


def bad_url(url: str, example: str) -> UsageError:
    # The library's own message may quote a piece of the password.
    return UsageError(
        describe(url, "this is not a valid queue URL"),
        f"write it like {example}, and percent-encode the password",
    )
