"""Proxies as people and vendors write them. No error repeats the text, which may hold a password."""

from __future__ import annotations

import re
from urllib.parse import quote, unquote_to_bytes

from skitter._io.inputs.text_files import describe, read_text, tidy
from skitter._model.errors import UsageError

_WHAT = "proxy list"
_HINT = "write host:port, user:password@host:port or host:port:user:password, with any scheme in front"
_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")
_HOST = r"(?P<host>\[[\da-fA-F:.]+\]|[\w.-]+)"
_URL_FORM = re.compile(rf"(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?{_HOST}(?::(?P<port>\d{{1,9}}))?/?")
_VENDOR_FORM = re.compile(rf"{_HOST}:(?P<port>\d{{1,5}}):(?P<user>[^:]+):(?P<password>.*)")
_HEADING = re.compile(r"(?i)proxy|proxies|(?:proxy[ _])?url|(?:host|ip):port(?::user\w*:pass\w*)?")


def parse_proxy(text: str, variable: str | None = None) -> str:
    """A proxy URL. With no scheme it is http; with no port, libcurl's default applies."""
    try:
        return _normalise(tidy(text))
    except UsageError as error:
        if variable:
            hint = "correct the variable, or pass -x none to ignore it"
            raise UsageError(f"bad proxy in ${variable}: {error}", hint) from None
        raise UsageError(f"bad proxy: {error}", _HINT) from None


def read_proxies(path: str) -> list[str]:
    """The distinct proxies in a file, one a line. An empty list is an error, lest the crawl go direct."""
    proxies: dict[str, None] = {}
    for number, line in enumerate(read_text(path, _WHAT).split("\n"), 1):
        text = tidy(re.split(r"(?:^|\s)#", tidy(line), maxsplit=1)[0])
        if not text or (not proxies and _HEADING.fullmatch(text)):
            continue
        try:
            proxies[_normalise(text, in_file=True)] = None
        except UsageError as error:
            raise UsageError(f"{describe(path, _WHAT, number)}: {error}", _HINT) from None
    if not proxies:
        raise UsageError(f"{describe(path, _WHAT)} holds no proxy", _HINT)
    return list(proxies)


def _normalise(text: str, in_file: bool = False) -> str:
    import ada_url

    prefix = re.match(r"([a-zA-Z][a-zA-Z\d]*)://", text)
    scheme, rest = (prefix[1].lower(), text[prefix.end() :]) if prefix else ("http", text)
    if scheme not in _SCHEMES:
        raise UsageError(f"the scheme must be one of {', '.join(_SCHEMES)}")
    if len(rest) > 4096:
        raise UsageError("longer than 4,096 characters")
    url, vendor = _URL_FORM.fullmatch(rest), _VENDOR_FORM.fullmatch(rest)
    # host:port:user:p@ss fits both forms; only a port after the @ makes it a URL.
    parts = url if url and (url["port"] or not vendor) else vendor
    if parts is None:
        raise UsageError("it has no host and port that can be read")
    if in_file and not (prefix or parts["port"]):
        raise UsageError("it has no port")
    if parts["port"] and not 0 < int(parts["port"]) < 65536:
        raise UsageError("the port is not between 1 and 65535")
    try:
        host = ada_url.URL(f"http://{parts['host']}/").hostname
    except ValueError:
        raise UsageError("the host is not a name or an address") from None
    # A URL's credentials may be percent-encoded already; a vendor's are literal.
    secrets = [
        part.encode("utf-8", "surrogateescape")
        for part in parts.group("user", "password")
        if part is not None
    ]
    login = ":".join(quote(unquote_to_bytes(part) if parts is url else part, safe="") for part in secrets)
    port = f":{int(parts['port'])}" if parts["port"] else ""
    return f"{scheme}://{login}{'@' if login else ''}{host}{port}"
