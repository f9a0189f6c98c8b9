"""URLs: parsed as browsers parse them, and reduced to a key that spots repeats."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from ada_url import URL, join_url, normalize_url
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from skitter._model.errors import URLError
from skitter._model.text import printable, redact

SHARDS = 256
# Four times what DNS allows.
LONGEST_HOST = 1024

_WEB_SCHEMES = ("http://", "https://")
_HAS_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+(?:[/?#]|$))")
_PLAIN = re.compile(
    r"(/|(?:\.\./|(?!))++|https?://[a-z0-9.-]++(?::[0-9]++)?/|)"
    r"([A-Za-z0-9_~-][A-Za-z0-9_~./-]*+(?:#[!#-;=?-_a-~]*+)?)"
).fullmatch
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")
_UNRESERVED = re.compile(r"[A-Za-z0-9_~-]")
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*", re.IGNORECASE)
# A short `sid` or `session_id` is as likely to name a story or a conference session.
_NOISE = re.compile(
    r"(?:utm_\w+|jsessionid|phpsessid|aspsessionid\w*|cfid|cftoken|gclid|gbraid|wbraid|dclid|fbclid|msclkid"
    r"|yclid|igshid|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi|mkt_tok)(?:=|$)"
    r"|(?:sid|sessid|session_?id|oscsid|zenid)=[\w,-]{24,}$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class ParsedURL:
    """The parts of an http(s) URL. `params` are decoded; `domain` is the registrable one."""

    url: str
    scheme: str
    host: str
    port: int
    path: str
    directory: str
    filename: str
    query: str
    params: tuple[tuple[str, str], ...]
    fragment: str
    domain: str


def parse_url(url: str, base: str | None = None) -> ParsedURL:
    """Parse an http(s) URL by the WHATWG rules, resolving it against `base` if one is given."""
    from urllib.parse import parse_qsl

    parts = _parse(url, base)
    directory, _, filename = parts.pathname.rpartition("/")
    return ParsedURL(
        url=parts.href,
        scheme=parts.protocol[:-1],
        host=parts.hostname,
        port=int(parts.port or (443 if parts.protocol == "https:" else 80)),
        path=parts.pathname,
        directory=directory + "/",
        filename=filename,
        query=parts.search[1:],
        params=tuple(parse_qsl(parts.search[1:], keep_blank_values=True)),
        fragment=parts.hash[1:],
        domain=domain_of(parts.hostname),
    )


def _parse(url: str, base: str | None = None) -> URL:
    try:
        parts = URL(_well_formed(url), None if base is None else _well_formed(base))
    except ValueError:
        if base is not None:
            _parse(base)
        raise URLError(f"{_shown(url)} is not a valid URL: {_fault(url)}") from None
    if parts.protocol not in ("http:", "https:"):
        raise URLError(
            f"{_shown(url)} is not a web URL: its scheme is {parts.protocol[:-1]}, not http or https"
        )
    return parts


def _well_formed(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _shown(url: str) -> str:
    return f"'{printable(redact(url)[:200])}'"


def _fault(url: str) -> str:
    match = re.match(
        r"\s*(?:[a-zA-Z][\w+.-]*:|[/\\]{2})[/\\]*(?:[^/?#]*@)?(\[[^/?#]*]|[^:/?#]*)(:[^/?#]*)?", url
    )
    if not match:
        return "it has no scheme, such as https://" if url.strip() else "it is empty"
    host, port = match[1], (match[2] or ":")[1:]
    if not host:
        return "it has no host"
    if port and not (port.isdecimal() and int(port[:6]) < 65536) and not host.startswith("["):
        return "its port is not a number from 0 to 65535"
    return "its host holds a space" if " " in host else "its host is not a valid name or address"


def with_scheme(typed: str) -> str:
    """An address typed without a scheme means https."""
    typed = typed.strip()
    if not typed or _HAS_SCHEME.match(typed):
        return typed
    if typed.startswith(("/", ".")) and not typed.startswith("//"):
        raise URLError(f"{_shown(typed)} is not a valid URL: it has no host")
    return "https://" + typed.removeprefix("//")


def seed_url(typed: str, keep_routes: bool = False) -> str:
    """A seed as it will be requested, without credentials."""
    text = with_scheme(typed)
    try:
        url = _requestable(normalize_url(text), keep_routes)
    except ValueError:
        url = None
    url = url or _requestable(_parse(text).href, keep_routes) or ""
    if len(url) > LONGEST_HOST and len(host_of(url)) > LONGEST_HOST:
        raise URLError(f"{_shown(url)} is not a valid URL: its host's name is too long")
    return url


def login_in(typed: str) -> str | None:
    """The `user:password` that a seed carries."""
    from urllib.parse import unquote

    parts = _parse(with_scheme(typed))
    return f"{unquote(parts.username)}:{unquote(parts.password)}" if parts.username else None


def resolve(base: str, href: str, keep_routes: bool = False) -> str | None:
    """The URL that a link leads to, without credentials or fragment; None unless it is valid http(s)."""
    try:
        return _requestable(join_url(base, href), keep_routes)
    except ValueError:
        return None


def join_plain(directory: str, href: str) -> str | None:
    """A link's URL with its fragment, if all but its start is text that a parser would leave as it is."""
    if plain := _PLAIN(href):
        start, rest = plain.groups()
        if "/." not in rest and (root := _root(directory, start or "./")):
            return root + rest
    return None


_root = lru_cache(maxsize=1024)(resolve)


def _requestable(url: str, keep_routes: bool) -> str | None:
    if not url.startswith(_WEB_SCHEMES):
        return None
    if "#" in url:
        page, _, fragment = url.partition("#")
        if not (keep_routes and is_route(fragment)):
            url = page
    if "@" in url:
        scheme, _, authority, rest = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    return url


def is_route(fragment: str) -> bool:
    """Whether a fragment names a view of a single-page app. Its root view is the page itself."""
    return fragment.startswith(("/", "!")) and fragment not in ("/", "!", "!/")


def url_key(url: str) -> str:
    """What two URLs share when they name the same page. It is never sent."""
    if "%" not in url and "?" not in url and ";" not in url:
        return url
    page, mark, route = url.partition("#")
    if "%" in page:
        page = _ESCAPE.sub(_plain_escape, _STRAY_PERCENT.sub("%25", page))
    path, _, query = page.partition("?")
    pairs = [pair for pair in query.split("&") if pair and not _NOISE.match(pair)]
    pairs.sort(key=lambda pair: pair.partition("=")[0])
    return _PATH_SESSION.sub("", path) + ("?" if pairs else "") + "&".join(pairs) + mark + route


def _plain_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    return character if _UNRESERVED.match(character) else match[0].upper()


def fingerprint(url: str, variant: bytes = b"") -> bytes:
    """128 bits of the key. `variant` tells apart requests to one URL, such as two forms."""
    return xxh3_128_digest(url_key(url).encode() + variant)


def host_of(url: str) -> str:
    """The name and any port. Its http and https sides share one pace."""
    return url.split("/", 3)[2]


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def path_of(url: str) -> str:
    """Everything after the origin."""
    return url[url.index("/", 8) :]


def name_of(host: str) -> str:
    """The host without its port."""
    return host if host.endswith("]") else host.rsplit(":", 1)[0]


def port_of(url: str) -> int:
    host = host_of(url)
    return int(host[len(name_of(host)) + 1 :] or (443 if url.startswith("https") else 80))


def is_address(name: str) -> bool:
    return name.startswith("[") or name.rpartition(".")[2].isdecimal()


def domain_of(name: str) -> str:
    """The part of a host name that its owner registered."""
    if is_address(name) or name.count(".") < 2:
        return name.rstrip(".")
    top = name.rstrip(".").rpartition(".")[2].lower()
    return str(_suffixes(top if top in _suffix_rules() else "").privatesuffix(name) or name)


@cache
def _suffixes(top: str) -> Any:
    """For one top-level domain: the whole list is slow to load, and most crawls meet few."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(_suffix_rules().get(top, []))


@cache
def _suffix_rules() -> dict[str, list[str]]:
    from publicsuffixlist import PSLFILE

    rules: dict[str, list[str]] = {}
    with open(PSLFILE, encoding="utf-8") as file:
        for rule in re.findall(r"(?m)^[^/\s]\S*", file.read()):
            rules.setdefault(rule.rpartition(".")[2], []).append(rule)
    return rules | {top.encode("idna").decode(): own for top, own in rules.items() if not top.isascii()}


def shard_of(domain: str) -> int:
    return xxh3_64_intdigest(domain.encode()) % SHARDS
