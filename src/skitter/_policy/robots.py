"""robots.txt (RFC 9309), robots meta tags and X-Robots-Tag."""

from __future__ import annotations

import re
from collections.abc import Iterable

from skitter._policy.pacing import LONGEST_PAUSE

LARGEST_FILE = 2 * 1024 * 1024
MOST_REDIRECTS = 5
# Half of the RFC's 24 hours, since a URL may wait in a slow host's window after it was checked.
LIFETIME = 12 * 3600.0

_LINE_BREAK = re.compile(r"\r\n?|\n")
_AGENT_LINE = re.compile(r"\s*user[- ]?agent\s*[:\s]\s*(\*(?!\S)|[\w-]*)", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_RULE_LINE = re.compile(r"\s*(?:allow|dis\w+|diasllow|crawl[- ]delay)\s*[:\s]", re.IGNORECASE)
# No standard gives its form, and sites write "10s" and "0,5" too.
_DELAY_LINE = re.compile(r"""\s*crawl[- ]delay[:\s"']+(\d*[.,]?\d+(?:e\d+)?)\s*(ms|mi)?""", re.IGNORECASE)
_DELAY_UNITS = {"": 1, "ms": 0.001, "mi": 60}
_SITEMAP_LINE = re.compile(r"\s*site-?maps?\s*:\s*(\S+)", re.IGNORECASE)
_VALUED_DIRECTIVE = re.compile(r"(?:max-(?:snippet|image-preview|video-preview)|unavailable_after)\s*:\s*\S*")


def robots_text(body: bytes) -> str:
    """The file as text. Bytes that are not UTF-8 become the escapes that a URL would use for them."""
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return body.decode("utf-16", "replace")
    if len(body) >= LARGEST_FILE:
        body = body[:LARGEST_FILE].rpartition(b"\n")[0]
    text = re.sub(rb"\A\xef(\xbb\xbf?)?", b"", body).decode("utf-8", "surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", text)


class Robots:
    """The rules of one robots.txt for one agent.

    Groups are chosen here, since Protego matches agents by prefix and ends a group at any unknown line.
    """

    __slots__ = ("_rules", "crawl_delay", "sitemaps")

    def __init__(self, text: str, agent: str) -> None:
        lines = [line.partition("#")[0] for line in _LINE_BREAK.split(text)]
        self.sitemaps = [match[1] for line in lines if (match := _SITEMAP_LINE.match(line))]
        own = _group(lines, token_of(agent))
        rules = _group(lines, "*") if own is None else own
        self.crawl_delay = _longest_delay(rules or ())
        self._rules = None
        if rules:
            from protego import Protego

            self._rules = Protego.parse("\n".join(["user-agent: *", *rules]))

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(url.partition("#")[0], "*")


def token_of(agent: str) -> str:
    """The name that a site would use for an agent such as "MyBot/1.0"."""
    return re.split(r"[/\s]", agent, maxsplit=1)[0].lower()


def _longest_delay(rules: Iterable[str]) -> float:
    matches = filter(None, map(_DELAY_LINE.match, rules))
    delays = (float(m[1].replace(",", ".")) * _DELAY_UNITS[(m[2] or "").lower()] for m in matches)
    return min(max(delays, default=0.0), LONGEST_PAUSE)


def _group(lines: list[str], agent: str) -> list[str] | None:
    """The rules of every group that names `agent`, or None if none does."""
    rules: list[str] = []
    named = applies = in_rules = False
    for line in lines:
        if match := _AGENT_LINE.match(line):
            # The RFC's token ends at a digit, but one that names itself with digits is still addressed.
            word = match[1].lower()
            applies = (applies and not in_rules) or agent in (word, _DIGIT.split(word, 1)[0])
            named |= applies
            in_rules = False
        elif _RULE_LINE.match(line):
            in_rules = True
            if applies:
                rules.append(line)
    return rules if named else None


def directives(values: Iterable[str], agent: str) -> set[str]:
    """What robots tags ask of `agent`. In a header, "name:" limits the rest of that line to one agent."""
    found: set[str] = set()
    for value in values:
        applies = True
        for part in value.lower().replace(";", ",").split(","):
            name, colon, rest = (word.strip() for word in _VALUED_DIRECTIVE.sub("", part).partition(":"))
            if colon and " " not in name:
                applies = name in (token_of(agent), "*", "robots")
                name, colon, _ = rest.partition(":")
            if applies and not colon:
                found.update(name.split())
    return found | {"noindex", "nofollow"} if "none" in found else found
