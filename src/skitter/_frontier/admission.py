"""Giving each URL met a row: queued, or skipped with its reason."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from math import inf
from typing import Any

import msgspec
from xxhash import xxh3_128_digest

from skitter._frontier.directory import Directory
from skitter._model.reasons import Reason
from skitter._model.records import Extra, Purpose
from skitter._model.urls import LONGEST_HOST, fingerprint, host_of, path_of
from skitter._policy.actions import action_in, may_name_action
from skitter._policy.marks import Mark, mark_and_count, marked
from skitter._policy.pagers import AWAITED, DROPPED, is_next, trap_in_pager
from skitter._policy.scope import Scope
from skitter._policy.site_software import TELLING_NAMES
from skitter._policy.traps import SAFE_STREAK, is_trap_free, trap_in
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts

# The reasons that are given here. Finding the URL again, say as a seed or at a lesser depth, can lift them.
REFUSALS = frozenset(
    {Reason.SCOPE, Reason.EXCLUDED, Reason.DEPTH, Reason.NOFOLLOW, Reason.TRAP, Reason.URL_TOO_LONG}
)

_NEW_ROW = """id INTEGER, host INTEGER, key BLOB, url TEXT, depth INTEGER, parent INTEGER, purpose TEXT,
    outcome TEXT, reason TEXT, due REAL, priority INTEGER, rank REAL, streak INTEGER"""
_RARE_COLUMNS = "id INTEGER, hops INTEGER, seed INTEGER, via INTEGER, extra TEXT, detail TEXT"
# A URL without these is its own key.
_NOT_PLAIN = re.compile(r"[%?;#]").search
# A colon may name a special page of a wiki.
_ODD_NAME = re.compile(r"[%?;#:]").search
BY_LABEL = "its text says so"
_OPEN_HEADERS = ("accept", "from:", "referer:", "user-agent:")
_FILTERED = marked(Mark.FILTERED + 1)
_AFTER_ALL = 1e6
_PAGE, _CHECK = Purpose.PAGE.value, Purpose.CHECK.value


class FoundBy(Enum):
    """How a URL was met. The numbers are stored with staged links."""

    LINK = 1
    NOFOLLOW = 2
    ASSET = 3
    # Its text or label says that it signs out, buys or deletes.
    ACTION = 4
    REQUEST = 5
    # No rule of scope applies: a seed, its redirect's target, a sitemap, or a mirror's URL on the original host.
    GRANTED = 6
    # A place where a sitemap may be. It is granted, if it is on a site that a seed names.
    GUESSED = 7


class Candidate(msgspec.Struct, array_like=True, gc=False, omit_defaults=True):
    """Stored while it is staged, so new fields go at the end."""

    url: str
    depth: int
    parent: int | None = None
    found_by: FoundBy = FoundBy.LINK
    # For the trap rules: see `traps.streaks` and `marks`.
    streak: int = 0
    # Its share of the parent's importance, for --order best.
    cash: float = 0.0
    purpose: str = _PAGE
    priority: int = 0
    hops: int = 0
    seed: int = 0
    via: int | None = None
    extra: Extra | None = None
    reason: str | None = None
    detail: str | None = None
    host: int = 0

    @property
    def preference(self) -> tuple[bool, bool, bool, bool, bool, int, int]:
        """Of two candidates for one URL, the one for which this is lower is kept."""
        tested = self.purpose == _CHECK or (self.purpose != _PAGE and self.via is not None)
        return (
            # One link that says what it does outweighs those that do not, but never a seed.
            self.reason != Reason.ACTION and not self.seed and self.found_by is not FoundBy.REQUEST,
            bool(self.reason),
            tested,
            self.reason == Reason.NOFOLLOW,
            not self.extra,
            -self.seed,
            self.depth,
        )


class Admission:
    def __init__(self, db: Database, directory: Directory, settings: Settings, checks_links: bool) -> None:
        self._db = db
        self._directory = directory
        self._settings = settings
        self._checks_links = checks_links
        self._scope = Scope(settings)
        self._deepest = inf if settings.depth is None else settings.depth
        self._is_signed_in = is_signed_in(settings)
        self._year = time.gmtime().tm_year

    def admit(self, candidates: list[Candidate], counts: Counts, now: float) -> list[Candidate]:
        """Returns the targets of seeds that are known redirects, which are to be admitted next."""
        if not candidates:
            return []
        if self._settings._ignores_query:
            candidates = sorted(candidates, key=lambda candidate: "?" in candidate.url)
        folders = [url[: url.rfind("/") + 1] for url in [candidate.url for candidate in candidates]]
        names = {folder: host_of(folder) for folder in set(folders)}
        if max(map(len, names.values())) > LONGEST_HOST:
            # These are no URLs, and no index on PostgreSQL could hold their hosts.
            return self.admit([c for c in candidates if len(host_of(c.url)) <= LONGEST_HOST], counts, now)
        self._directory.load(set(names.values()), counts)
        hosts = {folder: self._directory.hosts[name] for folder, name in names.items()}
        open_folders = {folder for folder, host in hosts.items() if self._is_open(folder, host.domain)}
        longest, deepest, link = self._settings.max_url_length, self._deepest, FoundBy.LINK
        chosen: dict[tuple[int, bytes], Candidate] = {}
        for candidate, folder in zip(candidates, folders, strict=True):
            url, extra = candidate.url, candidate.extra
            candidate.host, domain = hosts[folder]
            if (
                folder in open_folders
                and candidate.found_by is link
                and len(url) <= longest
                and candidate.depth <= deepest
                and -SAFE_STREAK <= candidate.streak <= SAFE_STREAK
                and not (extra or _ODD_NAME(name := url[len(folder) - 1 :]))
                and not (name in TELLING_NAMES or may_name_action(name))
            ):
                key = candidate.host, xxh3_128_digest(url.encode())
            else:
                self.judge(candidate, domain)
                key = candidate.host, self._key(candidate)
            if (rival := chosen.setdefault(key, candidate)) is not candidate:
                candidate.cash = rival.cash = candidate.cash + rival.cash
                if candidate.preference < rival.preference:
                    chosen[key] = candidate
        first_id = counts["last_url"] + 1
        counts["last_url"] += len(chosen)
        rows = [self._row(url_id, key, c) for url_id, ((_, key), c) in enumerate(chosen.items(), first_id)]
        written = dict(enumerate(chosen.values(), first_id))
        redirect_targets: list[Candidate] = []
        if self._db.shared:
            # To insert first, and see if any was known, would cost a round trip.
            written, redirect_targets = self._update_known(chosen, first_id, counts, now)
            self._db.insert("urls", _NEW_ROW, [row for row in rows if row[0] in written])
        elif self._db.insert("urls", _NEW_ROW, rows, or_ignore=True) < len(rows):
            written, redirect_targets = self._update_known(chosen, first_id, counts, now)
        for (purpose, reason), amount in Counter([(c.purpose, c.reason) for c in written.values()]).items():
            counts.move(purpose, "skipped" if reason else "queued", reason, amount)
            counts["pending"] += 0 if reason else amount
        self._write_rare_columns(written)
        wake(self._db, {c.host: c.priority for c in written.values() if not c.reason}, now)
        return redirect_targets

    def _key(self, candidate: Candidate) -> bytes:
        url, settings = candidate.url, self._settings
        if settings._lists_pages and candidate.via:
            return fingerprint(url, b" after %d" % candidate.via)
        if settings._ignores_query and "?" in url and candidate.purpose == _PAGE and not candidate.reason:
            key = fingerprint(url.partition("?")[0])
            # A page may redirect to itself with a query.
            sql = "SELECT 1 FROM urls WHERE host = ? AND key = ? AND outcome = 'redirected'"
            if not (candidate.hops and self._db.query(sql, candidate.host, key)):
                return key
        return fingerprint(url, candidate.extra.variant if candidate.extra else b"")

    def _is_open(self, folder: str, domain: str) -> bool:
        """Whether `judge` would admit any plain name in this folder, as it stands. Most links are then not judged."""
        if self._scope.has_patterns or _NOT_PLAIN(folder) or not is_trap_free(folder):
            return False
        if may_name_action(path_of(folder)):
            return False
        return self._scope.refusal(folder, 0, self._directory.domain_scopes[domain]) is None

    def judge(self, candidate: Candidate, domain: str) -> None:
        """Fill in the candidate's reason, if it is refused, and its priority."""
        url, found_by, settings = candidate.url, candidate.found_by, self._settings
        candidate.priority += self._scope.priority(url)
        if found_by is FoundBy.GRANTED or found_by is FoundBy.GUESSED:
            return
        if found_by is FoundBy.NOFOLLOW and (settings.ignore_nofollow or settings.ignore_robots):
            # It was staged before the setting changed.
            found_by = candidate.found_by = FoundBy.LINK
        by_next = is_next(candidate.streak)
        if found_by is not FoundBy.REQUEST and not by_next:
            by_label = BY_LABEL if found_by is FoundBy.ACTION else None
            candidate.detail = action_in(url, self._is_signed_in) or by_label
            if candidate.detail:
                candidate.reason = Reason.ACTION.value
                return
        if found_by is FoundBy.NOFOLLOW or found_by is FoundBy.ASSET:
            reason: Reason | None = Reason.NOFOLLOW
        else:
            domain_scope = self._directory.domain_scopes[domain]
            reason = self._scope.refusal(
                url, candidate.depth, domain_scope, found_by is FoundBy.REQUEST, by_next
            )
        if not reason and settings.traps and found_by is FoundBy.LINK:
            streak = candidate.streak
            candidate.detail = (
                trap_in_pager(streak) if by_next else trap_in(url, streak, self._year, candidate.hops > 0)
            )
            reason = Reason.TRAP if candidate.detail else None
        if reason and self._checks_links and reason is not Reason.URL_TOO_LONG:
            reason = Reason.EXCLUDED if self._scope.excludes(url) else None
            candidate.purpose = _CHECK
        candidate.reason = reason and reason.value

    def rank(self, candidate: Candidate) -> float:
        """Among URLs of one priority, the lowest rank goes first."""
        if candidate.streak >= _FILTERED:
            # Lists with fewer filters go first, so that only what they lack counts as new in the others.
            return _AFTER_ALL * (mark_and_count(candidate.streak)[0] - Mark.FILTERED) + candidate.depth
        if self._settings.order == "bfs":
            return float(candidate.depth)
        if self._settings.order == "dfs":
            return -float(candidate.depth)
        is_home = candidate.depth == 0 or path_of(candidate.url) == "/"
        return -candidate.cash - is_home

    def _row(self, url_id: int, key: bytes, c: Candidate) -> tuple[Any, ...]:
        outcome, due = ("skipped", None) if c.reason else ("queued", 0.0)
        return (
            url_id, c.host, key, c.url, c.depth, c.parent, c.purpose, outcome, c.reason, due, c.priority,
            self.rank(c), c.streak,
        )  # fmt: skip

    def _update_known(
        self, chosen: dict[tuple[int, bytes], Candidate], first_id: int, counts: Counts, now: float
    ) -> tuple[dict[int, Candidate], list[Candidate]]:
        """Update the URLs that had a row already.

        Returns, by id, those whose row is new or rewritten; and the targets of seeds that are known redirects.
        """
        keys = [(*key, url_id) for url_id, key in enumerate(chosen, first_id)]
        written = dict(enumerate(chosen.values(), first_id))
        url = "u.url" if self._settings._ignores_query else "''"
        sql = f"""SELECT v.id, u.id, u.key, u.depth, u.purpose, u.outcome, u.reason, u.due, u.extra,
            u.seed, u.location, u.via, u.streak, {url} FROM v CROSS JOIN urls u
            WHERE u.host = v.host AND u.key = v.key AND u.id <> v.id"""
        rewritten, shallower, more_important, redirect_targets = [], [], [], []
        led_to: dict[int, Candidate] = {}
        most_hops = self._settings.max_redirects
        for *row, streak, known_url in self._db.query_each("host INTEGER, key BLOB, id INTEGER", sql, keys):
            unused_id, url_id, key, depth, purpose, outcome, reason, due, extra, seed, location, via = row
            new = written.pop(unused_id)
            # A row that is due may be leased, and its visit will be counted against the fate that it has now.
            overrides = new.seed and due is None and _seed_overrides(new, purpose, outcome, reason)
            if (
                overrides
                or _is_no_sitemap(new, purpose, outcome, reason, via)
                or ("?" in known_url and not seed and _is_plainer(new, outcome))
                or _improves(new, depth, purpose, outcome, reason, extra)
            ):
                if overrides and reason == Reason.PRIVATE_ADDRESS:
                    counts[recheck_key(new.host)] = 1
                counts.move(purpose, outcome, reason, -1)
                counts["pending"] -= due is not None
                written[url_id] = new
                rewritten.append(self._row(url_id, key, new))
            elif AWAITED <= streak <= DROPPED and due is None and _leads_to_again(new, streak):
                led_to[url_id] = new
            else:
                if new.depth < depth and not new.reason and new.purpose == purpose:
                    shallower.append((url_id, new.depth, new.parent))
                if new.seed and not seed and outcome == "redirected" and new.hops < most_hops:
                    # Its target was judged as a link's, but no rule of scope applies to a seed's.
                    target = Candidate(location, 0, None, FoundBy.GRANTED, seed=1)
                    target.hops, target.via = new.hops + 1, url_id
                    redirect_targets.append(target)
            if new.cash and due is not None:
                more_important.append((url_id, new.cash))
        self._db.execute_each(
            _NEW_ROW,
            """UPDATE urls SET url = v.url, depth = v.depth, parent = v.parent, purpose = v.purpose,
            outcome = v.outcome, reason = v.reason, due = v.due, priority = v.priority, rank = v.rank,
            streak = v.streak, detail = NULL, attempts = 0 FROM v WHERE urls.id = v.id""",
            rewritten,
        )
        counts["shallower"] += len(shallower)
        sql = "UPDATE urls SET depth = v.depth, parent = v.parent FROM v WHERE urls.id = v.id"
        self._db.execute_each("id INTEGER, depth INTEGER, parent INTEGER", sql, shallower)
        sql = "UPDATE urls SET rank = urls.rank - v.cash FROM v WHERE urls.id = v.id"
        self._db.execute_each("id INTEGER, cash REAL", sql, more_important)
        if led_to:
            self._queue_again(led_to, counts, now)
        return written, redirect_targets

    def _queue_again(self, found: dict[int, Candidate], counts: Counts, now: float) -> None:
        """The pages of a pager are revisited as each leads to the next: see `Pagers`."""
        self._db.execute_each(
            "id INTEGER, url TEXT, streak INTEGER, parent INTEGER, via INTEGER",
            """UPDATE urls SET due = 0, attempts = 0, url = v.url, streak = v.streak, parent = v.parent, via = v.via
            FROM v WHERE urls.id = v.id""",
            [(url_id, c.url, c.streak, c.parent, c.via) for url_id, c in found.items()],
        )
        counts["pending"] += len(found)
        wake(self._db, {c.host for c in found.values()}, now)

    def _write_rare_columns(self, written: dict[int, Candidate]) -> None:
        """Few URLs have these columns, so a second statement keeps the main insert small."""
        rows = [
            (url_id, c.hops, c.seed, c.via, c.extra and msgspec.json.encode(c.extra).decode(), c.detail)
            for url_id, c in written.items()
            if c.hops or c.seed or c.extra or c.detail
        ]
        sql = """UPDATE urls SET hops = v.hops, seed = v.seed, via = v.via, extra = v.extra, detail = v.detail
            FROM v WHERE urls.id = v.id"""
        self._db.execute_each(_RARE_COLUMNS, sql, rows)


def _improves(new: Candidate, depth: int, purpose: str, outcome: str, reason: str | None, extra: Any) -> bool:
    """Whether a new candidate for a known URL replaces its row."""
    if reason == Reason.ACTION:
        return bool(new.seed or new.extra or is_next(new.streak)) and not new.reason
    if reason in REFUSALS:
        return not new.reason or (
            new.found_by is FoundBy.LINK and (reason == Reason.NOFOLLOW or new.depth < depth)
        )
    if new.reason:
        return False
    if purpose == _CHECK:
        return new.purpose == _PAGE
    if purpose == Purpose.GUESS:
        return outcome == "failed" and new.purpose != Purpose.GUESS
    return bool(new.extra and not extra and outcome == "queued")


def _leads_to_again(new: Candidate, streak: int) -> bool:
    """Any link brings back a page that its pager has dropped."""
    return not new.reason and new.purpose == _PAGE and (streak == DROPPED or is_next(new.streak))


def _is_plainer(new: Candidate, outcome: str) -> bool:
    """Where queries are ignored, the URL without one is tried unless another spelling has led somewhere."""
    return "?" not in new.url and not new.reason and outcome not in ("fetched", "redirected")


def _is_no_sitemap(new: Candidate, purpose: str, outcome: str, reason: str | None, via: int | None) -> bool:
    """Whether a link leads to where a sitemap's URL redirected. That is often a page, such as the home page."""
    is_unread = outcome == "queued" or reason == Reason.UNSUPPORTED
    return (
        via is not None
        and purpose not in (_PAGE, _CHECK)
        and is_unread
        and new.purpose == _PAGE
        and not new.reason
    )


def _seed_overrides(seed: Candidate, purpose: str, outcome: str, reason: str | None) -> bool:
    """Whether a URL was skipped, after it was queued, for a reason that a seed would not get.

    robots.txt, budgets, mirrors and types of file apply to seeds too. A rewritten row never passes this test
    again, so giving the same seed twice fetches nothing twice.
    """
    if outcome != "skipped":
        return False
    if reason == Reason.PRIVATE_ADDRESS and not seed.hops:
        return True
    # A guess has no fate that the user can see, and what proved to be no sitemap may well be a page.
    return purpose == Purpose.GUESS or (purpose == Purpose.SITEMAP and reason == Reason.UNSUPPORTED)


def is_signed_in(settings: Settings) -> bool:
    """Whether the crawl may have a session to lose."""
    secret_headers = (line for line in settings.header if not line.lower().startswith(_OPEN_HEADERS))
    return bool(settings.login or settings.cookie or settings.cookie_jar or any(secret_headers))


def recheck_key(host: int) -> str:
    """The count that marks a host whose private-address skips are to be queued again once it is inactive."""
    return f"recheck:{host}"


def wake(db: Database, hosts: dict[int, int] | Iterable[int], now: float) -> None:
    """Make idle hosts that have new URLs due for a lease, those with a priority first."""
    priorities = hosts if isinstance(hosts, dict) else dict.fromkeys(hosts, 0)
    rows = [(host, -float(priority) if priority > 0 else now) for host, priority in priorities.items()]
    sql = """UPDATE hosts SET due = CASE WHEN ready_at > v.now THEN ready_at ELSE v.due END
        FROM v WHERE hosts.id = v.id AND active = 0 AND postponed IS NULL AND hosts.due IS NULL"""
    db.execute_each("id INTEGER, due REAL, now REAL", sql, [(*row, now) for row in rows])
