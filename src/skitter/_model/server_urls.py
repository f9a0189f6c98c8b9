"""The URL of a database or a broker, which may hold a password: reading it, and naming it in a message."""

from __future__ import annotations

import re
from urllib.parse import unquote

from skitter._model.errors import UsageError
from skitter._model.text import printable, redact

_EXAMPLES = {
    "postgresql": "postgresql://HOST:5432/DATABASE",
    "redis": "redis://HOST:6379/0?stream=NAME",
    "kafka": "kafka://HOST:9092/TOPIC",
    "amqp": "amqp://HOST:5672/VHOST?queue=NAME",
}
# libpq gives no SQLSTATE for a refused login.
POSTGRES_REFUSALS = re.compile(
    "authentication failed|no password supplied|does not exist|pg_hba|permission denied"
    "|not permitted to log in|certificate|invalid .* value|invalid port|does not support SSL"
)

_HOSTS = re.compile(r"(?:(?:\[[^]]*]|[^:,]*+)(?::\d+)?(?:,|$))+")


def check_credentials(url: str) -> None:
    """A raw / ? # or space in a password hides it from `redact`, so such a URL is neither used nor shown."""
    scheme, _, address = url.partition("://")
    authority, *rest = re.split("[/?#]", address, maxsplit=1)
    stray = re.match("[^@]*@", "".join(rest))
    in_a_parameter = stray and "=" in stray[0] and _HOSTS.fullmatch(authority.rpartition("@")[2])
    # libpq stops at the first @, and would look the rest of the password up as a host.
    is_split = scheme.lower().startswith("postgres") and authority.count("@") > 1
    if re.search(r"\s", authority) or (stray and not in_a_parameter) or is_split:
        raise UsageError(
            f"the password in the {scheme}:// URL has a character that ends it early",
            "percent-encode it: / is %2F, ? is %3F, # is %23, @ is %40 and a space is %20",
        )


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


def bad_url(url: str, cause: object, kind: str) -> UsageError:
    # Hints are redacted too, so the login cannot be shown in its place.
    hint = f"write it like {_EXAMPLES[kind]}, with any USER:PASSWORD@ percent-encoded, before the host"
    return UsageError(describe(url, cause), hint)


def describe(url: str, cause: object) -> str:
    """One line on what went wrong with a server, without its password."""
    text = " ".join((str(cause) or repr(cause)).split())
    # A library that cannot parse a password quotes it.
    for secret in _secrets(url):
        text = text.replace(f'"{secret}"', "***").replace(f"'{secret}'", "***")
    return printable(f"{redact(url)}: {redact(text)}")


def _secrets(url: str) -> list[str]:
    address, _, query = url.partition("://")[2].partition("?")
    # Cut by hand, since a URL that no parser accepts is the one whose password gets quoted.
    password = address.rpartition("@")[0].partition(":")[2]
    pairs = (pair.partition("=") for pair in query.split("&"))
    found = [password, *(value for name, _, value in pairs if "password" in name)]
    return [form for secret in found if secret for form in (secret, unquote(secret))]
