"""Giving each URL met a row: queued, or skipped with its reason."""

from __future__ import annotations

import re
import time
from collections import Counter
from math import inf
from typing import Any

import msgspec
from xxhash import xxh3_128_digest

from skitter._frontier.candidates import Candidate, FoundBy
from skitter._frontier.directory import Directory
from skitter._frontier.known_urls import NEW_ROW, KnownUrls
from skitter._frontier.queueing import wake
from skitter._model.reasons import Reason
from skitter._model.records import Purpose
from skitter._model.urls import LONGEST_HOST, fingerprint, host_of, path_of
from skitter._policy.actions import action_in, may_name_action
from skitter._policy.marks import Mark, mark_and_count, marked
from skitter._policy.pagers import is_next, trap_in_pager
from skitter._policy.scope import Scope
from skitter._policy.site_software import TELLING_NAMES
from skitter._policy.traps import SAFE_STREAK, is_trap_free, trap_in
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts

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
        chosen = self._choose(candidates, counts)
        return self._store(chosen, counts, now) if chosen else []

    def _choose(self, candidates: list[Candidate], counts: Counts) -> dict[tuple[int, bytes], Candidate]:
        """Judge each, and keep one for each host and key."""
        if not candidates:
            return {}
        if self._settings._ignores_query:
            candidates = sorted(candidates, key=lambda candidate: "?" in candidate.url)
        folders = [url[: url.rfind("/") + 1] for url in [candidate.url for candidate in candidates]]
        names = {folder: host_of(folder) for folder in set(folders)}
        if max(map(len, names.values())) > LONGEST_HOST:
            # These are no URLs, and no index on PostgreSQL could hold their hosts.
            return self._choose([c for c in candidates if len(host_of(c.url)) <= LONGEST_HOST], counts)
        self._directory.load(set(names.values()), counts)
        hosts = {folder: self._directory.hosts[name] for folder, name in names.items()}
        open_folders = {folder for folder, host in hosts.items() if self._is_open(folder, host.domain)}
        longest, deepest, link = self._settings.max_url_length, self._deepest, FoundBy.LINK
        chosen: dict[tuple[int, bytes], Candidate] = {}
        for candidate, folder in zip(candidates, folders, strict=True):
            url, extra = candidate.url, candidate.extra
            candidate.host, domain = hosts[folder]
            # A plain link in an open folder needs no judging, and is its own key.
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
        return chosen

    def _store(
        self, chosen: dict[tuple[int, bytes], Candidate], counts: Counts, now: float
    ) -> list[Candidate]:
        first_id = counts["last_url"] + 1
        counts["last_url"] += len(chosen)
        rows = [self._row(url_id, key, c) for url_id, ((_, key), c) in enumerate(chosen.items(), first_id)]
        written = dict(enumerate(chosen.values(), first_id))
        redirect_targets: list[Candidate] = []
        known = KnownUrls(self._db, self._settings, self._row)
        if self._db.shared:
            # To insert first, and see if any was known, would cost a round trip.
            written, redirect_targets = known.update(chosen, first_id, counts, now)
            self._db.insert("urls", NEW_ROW, [row for row in rows if row[0] in written])
        elif self._db.insert("urls", NEW_ROW, rows, or_ignore=True) < len(rows):
            written, redirect_targets = known.update(chosen, first_id, counts, now)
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


def is_signed_in(settings: Settings) -> bool:
    """Whether the crawl may have a session to lose."""
    secret_headers = (line for line in settings.header if not line.lower().startswith(_OPEN_HEADERS))
    return bool(settings.login or settings.cookie or settings.cookie_jar or any(secret_headers))
