"""Why one URL was or was not fetched."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass

from skitter._analysis.hosts import mirrored
from skitter._analysis.staged import StagedLinks
from skitter._analysis.status import Postponed
from skitter._extract.page import timestamp
from skitter._frontier.directory import Directory
from skitter._frontier.revisits import UNSCHEDULED_REVISIT, is_revisitable
from skitter._model.packing import unpack
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Purpose
from skitter._model.urls import domain_of, host_of, name_of, seed_url
from skitter._policy.robots import Robots, refusing_lines
from skitter._policy.scope import Scope, matches
from skitter._policy.traps import trap_in
from skitter._settings.settings import Settings
from skitter._store.reader import HostRow, Reader, UrlRow

LONGEST_TRAIL = 20
_DISALLOW = re.compile(r"disallow[ \t]*:", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Attempt:
    at: str
    status: int | None
    reason: str | None
    detail: str | None


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """For a URL that was never met, `outcome` is None, and `reason` is what a link to it would meet.

    `trail` is the last 20 pages on the way from a seed, ending with `parent`. `redirected_from` is in order too.
    """

    url: str
    outcome: str | None = None
    reason: str | None = None
    rule: str | None = None
    hint: str | None = None
    status: int | None = None
    location: str | None = None
    seed: bool = False
    depth: int | None = None
    parent: str | None = None
    trail: tuple[str, ...] = ()
    redirected_from: tuple[str, ...] = ()
    duplicate_of: str | None = None
    attempts: tuple[Attempt, ...] = ()
    postponed: Postponed | None = None
    next_visit: str | None = None
    similar: tuple[str, ...] = ()


def explain(reader: Reader, typed: str) -> Explanation:
    settings = Settings(**reader.facts().settings)
    url = seed_url(typed, settings.render != "never")
    spellings = [url]
    if "://" not in typed:
        spellings.append(url.replace("https", "http", 1))
    # In this order, one that is being merged is found by the one or the other.
    known = StagedLinks(reader).find(spellings) | reader.find(spellings)
    row = next((known[spelling] for spelling in spellings if spelling in known), None)
    host = reader.host(host_of(url))
    if row is None:
        return _unmet(reader, settings, url, host)
    reason = Reason(row.reason) if row.reason else None
    page = reader.page(row.page, ()) if row.page else None
    postponed = Reason(host.postponed) if host and host.postponed and row.due is not None else None
    return Explanation(
        url=row.url,
        outcome=row.outcome,
        reason=row.reason,
        rule=_rule(reader, settings, row.url, host, reason, row.detail) if reason else _note(row),
        hint=_hint(postponed or reason, row),
        status=row.status,
        location=row.location,
        seed=bool(row.seed and not row.via),
        depth=row.depth,
        parent=row.parent,
        trail=_before(reader, row, "parent"),
        redirected_from=_before(reader, row, "via"),
        duplicate_of=page.duplicate_of if page else None,
        attempts=_attempts(reader, row),
        postponed=Postponed(host.name, postponed.value, host.detail or postponed.meaning)
        if postponed and host
        else None,
        next_visit=_next_visit(reader, settings, row, host),
    )


def _unmet(reader: Reader, settings: Settings, url: str, host: HostRow | None) -> Explanation:
    directory, domain = Directory(reader.db), domain_of(name_of(host_of(url)))
    directory.load_domain_scopes([domain])
    reason = Scope(settings).refusal(url, 0, directory.domain_scopes[domain])
    trap = trap_in(url, 0, time.gmtime().tm_year) if settings.traps and not reason else None
    if trap:
        reason = Reason.TRAP
    elif (
        not reason
        and not settings.ignore_robots
        and not _allows(_robots_file(reader, host, url), settings, url)
    ):
        reason = Reason.ROBOTS
    return Explanation(
        url=url,
        reason=reason.value if reason else None,
        rule=_rule(reader, settings, url, host, reason, trap) if reason else None,
        hint=_hint(reason, None) or "give it as a seed",
        similar=tuple(dict.fromkeys(row.url for row in reader.find(_near_misses(url)).values())),
    )


def _near_misses(url: str) -> list[str]:
    """The same address with or without https, www. and a final slash."""
    rest = url.partition("://")[2].removeprefix("www.")
    ends = (rest, rest + "/", rest.removesuffix("/")) if rest.count("/") > 1 or rest[-1] != "/" else (rest,)
    return [f"{scheme}://{www}{end}" for scheme in ("https", "http") for www in ("", "www.") for end in ends]


def _rule(
    reader: Reader, settings: Settings, url: str, host: HostRow | None, reason: Reason, detail: str | None
) -> str:
    """The reason in words, with the very setting or line that decided."""
    if reason is Reason.EXCLUDED:
        pattern = next((pattern for pattern in settings.exclude if matches(re.compile(pattern), url)), None)
        detail = (
            f"it matches --exclude {pattern}"
            if pattern
            else f"no --include matches: {' '.join(settings.include)}"
        )
    elif reason is Reason.SCOPE:
        detail = f"--scope {settings.scope}"
    elif reason is Reason.DEPTH:
        detail = f"--depth {settings.depth}"
    elif reason is Reason.MIRROR and host:
        detail = mirrored(reader, host)
    elif reason is Reason.ROBOTS:
        detail = _robots_line(_robots_file(reader, host, url), settings, url) or detail
    return f"{reason.meaning} ({detail})" if detail else reason.meaning


def _note(row: UrlRow) -> str | None:
    if row.purpose == Purpose.CHECK:
        return "a link target that is tested, and not read"
    return "a sitemap" if row.purpose == Purpose.SITEMAP else row.detail


def _hint(reason: Reason | None, row: UrlRow | None) -> str | None:
    if row and row.purpose == Purpose.GUESS and row.outcome == Outcome.FAILED:
        return "this was only a guess at a sitemap, and counts as no failure"
    if reason and reason.hint:
        return reason.hint_for(row.detail if row else None)
    if reason is Reason.EXCLUDED:
        return "run again with another --include or --exclude"
    if row and row.due is not None:
        return "run the same command to go on"
    return "pass --retry-failed to try it again" if row and row.outcome == Outcome.FAILED else None


def _robots_file(reader: Reader, host: HostRow | None, url: str) -> str:
    rows = reader.db.query("SELECT files FROM robots WHERE host = ?", host.id) if host else []
    files = unpack(rows[0][0], dict[str, tuple[float, str]]) if rows else {}
    return files.get(url.partition(":")[0], (0, ""))[1]


def _allows(text: str, settings: Settings, url: str) -> bool:
    return Robots(text, settings.robots_agent).allows(url)


def _robots_line(text: str, settings: Settings, url: str) -> str | None:
    """The longest Disallow that refuses the URL when it is the file's only one."""
    lines = (line.strip() for line in refusing_lines(text, settings.robots_agent, url))
    return max(filter(_DISALLOW.match, lines), key=len, default=None)


def _before(reader: Reader, row: UrlRow | None, link: str) -> tuple[str, ...]:
    urls: list[str] = []
    while row and (url := getattr(row, link)) and url not in urls and len(urls) < LONGEST_TRAIL:
        urls.append(url)
        row = reader.find([url]).get(url)
    return tuple(reversed(urls))


def _attempts(reader: Reader, row: UrlRow) -> tuple[Attempt, ...]:
    tries = reader.attempts(row.id)
    # A refusal is recorded like a visit, though nothing was sent.
    if row.visited_at and (row.status or row.outcome == Outcome.FAILED):
        tries.append((row.visited_at, row.status, row.reason, row.detail))
    tries.sort(key=lambda each: each[0])
    return tuple(Attempt(timestamp(at), status, reason, detail) for at, status, reason, detail in tries)


def _next_visit(reader: Reader, settings: Settings, row: UrlRow, host: HostRow | None) -> str | None:
    if row.due is not None:
        return timestamp(max(row.due, host.ready_at if host else 0, reader.db.now()))
    if row.visited_at is None or not is_revisitable(reader.db, row.id):
        return None
    interval = min(max(row.revisit or UNSCHEDULED_REVISIT, settings.min_revisit), settings.max_revisit)
    return timestamp(row.visited_at + interval)
