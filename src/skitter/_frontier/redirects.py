"""Where a redirect leads: a new URL, a known one, or round in a loop."""

from __future__ import annotations

from typing import NamedTuple

from msgspec.structs import replace

from skitter._frontier.candidates import Candidate, FoundBy
from skitter._frontier.queueing import wake
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Extra, Purpose, Visit
from skitter._model.urls import fingerprint, host_of, origin_of
from skitter._policy.fates import LOOP_TRIES, LOOP_TRIES_WITH_COOKIES
from skitter._store.database import Database
from skitter._store.ledger import Counts


class _Hop(NamedTuple):
    """The stored row of a URL in a chain of redirects."""

    id: int
    host: int
    purpose: str
    outcome: str
    location: str | None
    attempts: int
    due: float | None


def follow(db: Database, visits: list[Visit], counts: Counts, now: float, longest: int) -> list[Candidate]:
    """Call once the visits' own rows are written. Returns their targets, but for those that close a loop."""
    sql = """SELECT v.url, u.outcome FROM v CROSS JOIN hosts h CROSS JOIN urls u
        WHERE h.name = v.host AND u.host = h.id AND u.key = v.key"""
    keys = [(url, host_of(url), fingerprint(url)) for url in {str(visit.location) for visit in visits}]
    outcomes = dict(db.query_each("url TEXT, host TEXT, key BLOB", sql, keys))
    targets = (_target(db, visit, outcomes.get(visit.location), counts, now, longest) for visit in visits)
    return [*filter(None, targets)]


def _target(
    db: Database, visit: Visit, outcome: str | None, counts: Counts, now: float, longest: int
) -> Candidate | None:
    """`outcome` is the target's, if it is known."""
    task, location = visit.task, visit.location
    assert location is not None
    target = _find(db, location) if outcome == Outcome.REDIRECTED else None
    extra = _extra_for_target(visit, location)
    if extra and outcome and extra.method == "GET":
        # After a form, a page that we have seen may be another page: the one behind the login.
        extra = replace(extra, variant=task.extra.variant if task.extra else b"")
    if target and not (extra and extra.variant) and _leads_back(db, target, task.id, longest):
        _retry_or_fail_loop(db, visit, target, counts, now)
        return None
    return replace(target_of(visit), extra=extra)


def target_of(visit: Visit) -> Candidate:
    task, location = visit.task, str(visit.location)
    is_exempt = task.seed or task.purpose in (Purpose.SITEMAP, Purpose.GUESS) or visit.reason is Reason.MIRROR
    found_by = FoundBy.GRANTED if is_exempt else FoundBy.REQUEST if task.extra else FoundBy.LINK
    purpose = Purpose.PAGE.value if task.purpose == Purpose.CHECK else task.purpose
    found = Candidate(location, task.depth, task.parent, found_by, task.streak, max(-task.rank, 0.0), purpose)
    found.hops, found.seed, found.via = task.hops + 1, task.seed, task.id
    found.extra = _extra_for_target(visit, location)
    # Ahead of its host's queue, as a browser would follow it at once.
    found.priority = task.priority + (not task.hops)
    return found


def _extra_for_target(visit: Visit, location: str) -> Extra | None:
    """What a request from user code keeps across a redirect: its context always, its form only within one origin."""
    extra = visit.task.extra
    if extra is None:
        return None
    if origin_of(location) != origin_of(visit.task.url):
        return Extra(context=extra.context)
    if extra.method == "POST" and visit.status in (307, 308):
        return extra
    return Extra("GET", extra.context, extra.sealed)


def _find(db: Database, url: str) -> _Hop | None:
    rows = db.query(
        """SELECT u.id, u.host, purpose, outcome, location, attempts, u.due FROM hosts h CROSS JOIN urls u
        WHERE h.name = ? AND u.host = h.id AND u.key = ?""",
        host_of(url),
        fingerprint(url),
    )
    return _Hop(*rows[0]) if rows else None


def _leads_back(db: Database, hop: _Hop | None, source: int, longest: int) -> bool:
    for _ in range(longest + 1):
        if hop is None or hop.outcome != Outcome.REDIRECTED or hop.location is None:
            return False
        if hop.id == source:
            return True
        hop = _find(db, hop.location)
    return False


def _retry_or_fail_loop(db: Database, visit: Visit, target: _Hop, counts: Counts, now: float) -> None:
    task = visit.task
    if target.due is not None:
        return
    if target.attempts < (LOOP_TRIES_WITH_COOKIES if visit.set_cookie else LOOP_TRIES):
        sql = "UPDATE urls SET outcome = 'queued', due = 0, url = ? WHERE id = ?"
        db.execute(sql, visit.location, target.id)
        counts.move(target.purpose, Outcome.REDIRECTED, None, -1)
        counts.move(target.purpose, Outcome.QUEUED, None, 1)
        counts["pending"] += 1
        wake(db, [target.host], now)
    else:
        # Its own worker may have queued it again meanwhile.
        sql = "UPDATE urls SET outcome = 'failed', reason = ? WHERE id = ? AND outcome = 'redirected' AND due IS NULL"
        failed = db.execute(sql, Reason.REDIRECT_LOOP.value, task.id)
        counts.move(task.purpose, Outcome.REDIRECTED, None, -failed)
        counts.move(task.purpose, Outcome.FAILED, Reason.REDIRECT_LOOP, failed)
