"""robots.txt (RFC 9309), robots meta tags and X-Robots-Tag."""

from __future__ import annotations

import re
from collections.abc import Iterable

from skitter._policy.pacing import LONGEST_PAUSE
from skitter._policy.robots_rules import Rules, refusing
from skitter._settings.settings import Settings

LARGEST_FILE = 2 * 1024 * 1024
# Beyond this size, reading a file or matching one URL against it can take long enough to delay other hosts.
LARGE_FILE = 64 * 1024
MOST_REDIRECTS = 5
# Half of the RFC's 24 hours, since a URL may wait in a slow host's queue after it was checked.
LIFETIME = 12 * 3600.0

_DIRECTIVE_LINE = re.compile(r"\n[^\S\n]*+((?:user|allow|di|crawl|site)[^#\n]*)", re.IGNORECASE)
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
    """The rules of one robots.txt for one agent."""

    __slots__ = ("_rules", "crawl_delay", "is_large", "sitemaps")

    def __init__(self, text: str, agent: str) -> None:
        self.is_large = len(text) > LARGE_FILE
        lines = _directive_lines(text)
        self.sitemaps = [match[1] for match in map(_SITEMAP_LINE.match, lines) if match]
        rules = _rules_for(lines, agent)
        self.crawl_delay = _longest_delay(rules)
        self._rules = Rules(_split_further(rules)) if rules else None

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.allows(url)

    @property
    def cost(self) -> int:
        """The comparisons that `allows` has made so far, by which a caller can limit its work in one go."""
        return self._rules.cost if self._rules else 0


def refusing_lines(text: str, agent: str, url: str) -> list[str]:
    """Each Disallow line that would refuse the URL even if it were the only one, in the file's order."""
    return refusing(_split_further(_rules_for(_directive_lines(text), agent)), url)


def token_of(agent: str) -> str:
    """The name that a site would use for an agent such as "MyBot/1.0"."""
    return re.split(r"[/\s]", agent, maxsplit=1)[0].lower()


def _directive_lines(text: str) -> list[str]:
    """The lines that may hold a directive, without their comments."""
    return _DIRECTIVE_LINE.findall("\n" + text.replace("\r", "\n"))


def _rules_for(lines: list[str], agent: str) -> list[str]:
    """The agent's own rules if a group names it, and otherwise those for all agents."""
    groups = _groups(lines, token_of(agent))
    return groups.get(token_of(agent), groups.get("*", []))


def _split_further(rules: list[str]) -> list[str]:
    """A form feed or a Unicode line separator ends a rule too."""
    return "\n".join(rules).splitlines()


def _longest_delay(rules: Iterable[str]) -> float:
    matches = filter(None, map(_DELAY_LINE.match, rules))
    delays = (float(m[1].replace(",", ".")) * _DELAY_UNITS[(m[2] or "").lower()] for m in matches)
    return min(max(delays, default=0.0), LONGEST_PAUSE)


def _groups(lines: list[str], agent: str) -> dict[str, list[str]]:
    """For `agent` and for "*", if the file names them, the rules of every group that does."""
    rules: dict[str, list[str]] = {}
    addressed: set[str] = set()
    in_rules = False
    for line in lines:
        if _RULE_LINE.match(line):
            in_rules = True
            for name in addressed:
                rules[name].append(line)
        elif match := _AGENT_LINE.match(line):
            if in_rules:
                addressed, in_rules = set(), False
            # The RFC's token ends at a digit, but one that names itself with digits is still addressed.
            word = match[1].lower()
            for name in {agent, "*"} & {word, _DIGIT.split(word, 1)[0]}:
                addressed.add(name)
                rules.setdefault(name, [])
    return rules


def heeded(settings: Settings) -> frozenset[str]:
    """The directives of robots tags and links that a crawl obeys."""
    ignored = {"noindex": settings.ignore_noindex, "nofollow": settings.ignore_nofollow}
    return frozenset(name for name in ignored if not (ignored[name] or settings.ignore_robots))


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
