"""What the outputs to servers share: reading their URL, and wording their failures."""

from __future__ import annotations

from urllib.parse import parse_qsl, unquote, urlsplit

from skitter._rules.errors import OutputError, OutputUnavailableError, UsageError
from skitter._rules.text import printable, redact

CONNECT_SECONDS = 5
ANSWER_SECONDS = 30


def take_option(url: str, name: str, default: str) -> tuple[str, str]:
    """The URL without our parameter `name`, which a client library would refuse, and that one's value."""
    address, _, query = url.partition("?")
    pairs = [pair for pair in query.split("&") if pair]
    ours = [pair for pair in pairs if pair.partition("=")[0] == name]
    value = unquote(ours[-1].partition("=")[2]) if ours else default
    if not value or not value.isprintable():
        raise UsageError(f"{printable(redact(url))} names no usable {name}", f"write ?{name}=NAME")
    others = "&".join(pair for pair in pairs if pair not in ours)
    return f"{address}?{others}" if others else address, value


def bad_url(url: str, cause: object, example: str) -> UsageError:
    return UsageError(_describe(url, cause), f"write it like {example}")


def unavailable(url: str, cause: object) -> OutputUnavailableError:
    return OutputUnavailableError(_describe(url, cause))


def refused(url: str, cause: object, hint: str) -> OutputError:
    return OutputError(_describe(url, cause), hint)


def _describe(url: str, cause: object) -> str:
    text = " ".join((str(cause) or repr(cause)).split())
    # A library that cannot parse a password quotes it.
    for secret in _secrets(url):
        text = text.replace(f'"{secret}"', "***").replace(f"'{secret}'", "***")
    return printable(f"{redact(url)}: {redact(text)}")


def _secrets(url: str) -> list[str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        return []
    found = [parts.password, *(value for name, value in parse_qsl(parts.query) if "password" in name)]
    return [secret for secret in found if secret]
