"""A transaction that runs beside other workers', with its share of the crawl's counts, numbers and budget."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, NamedTuple, cast

import msgspec

from skitter._store.database import Answer, Database
from skitter._store.ledger import LOG_COUNTERS, Counts, counts_from, write_counts
from skitter._store.outbox import CLOCK
from skitter._store.postgres_schema import UNDER_WAY

if TYPE_CHECKING:
    from skitter._store.postgres import Postgres

# Of two workers' values for these, the greater holds. The other counts add up.
_MARKS = frozenset({*LOG_COUNTERS, "last_url", "last_host", "clock_us"})
_STORED = "coalesce((counts::jsonb->>key)::int8, 0)"
_ADD = f"""UPDATE crawl SET counts = jsonb_strip_nulls(counts::jsonb || (SELECT jsonb_object_agg(key,
    nullif(CASE WHEN is_mark THEN greatest({_STORED}, amount) ELSE {_STORED} + amount END, 0))
    FROM jsonb_to_recordset(?::jsonb) AS r(key text, amount int8, is_mark bool)))::text"""
_NEXT = "greatest(coalesce((c->>'last_{0}')::int8, 0) + 1, (SELECT max({0} + {0}s) FROM running))"
_RESERVE = f"""WITH running AS (SELECT * FROM reservations WHERE {UNDER_WAY})
    INSERT INTO reservations SELECT pg_backend_pid(), ?,
        greatest(0, least(?, ? - coalesce((c->>'pages')::int8, 0) - (SELECT coalesce(sum(budget), 0) FROM running))),
        {_NEXT.format("page")}, ?, {_NEXT.format("item")}, ?, {_NEXT.format("change")}, ?
    FROM (SELECT counts::jsonb AS c FROM crawl) committed
    ON CONFLICT (backend) DO UPDATE SET (xid, budget, page, pages, item, items, change, changes) = (excluded.xid,
        excluded.budget, excluded.page, excluded.pages, excluded.item, excluded.items, excluded.change,
        excluded.changes)
    RETURNING budget, page, item, change"""


class Needs(NamedTuple):
    """The most that a commit may add to each log, and how many of its pages are of URLs that had none."""

    pages: int
    items: int
    changes: int
    new_pages: int


class Commit:
    def __init__(self, db: Database, urls: int, hosts: int) -> None:
        self._db = db
        self._ids = {"last_url": urls, "last_host": hosts} if db.shared and urls + hosts else {}
        self._before: dict[str, int] = {}
        if self._ids:
            with db.side_by_side():
                # If it is lost in a crash, so is the commit that uses these ids.
                self.need_not_last()
                with db.in_turn():
                    taken = [_change(name, amount, False) for name, amount in self._ids.items()]
                    self._taken = db.send(f"{_ADD} RETURNING counts", _json(taken))

    def begin(self) -> None:
        self._row = self._db.send(f"SELECT counts{', txid_current()' if self._db.shared else ''} FROM crawl")

    def need_not_last(self) -> None:
        """Do not wait for the disk. The next commit that does makes this one last too."""
        if self._db.shared:
            self._db.send("SET LOCAL synchronous_commit = off")

    @cached_property
    def counts(self) -> Counts:
        """Asking for them waits for all that was sent. What is changed here is stored with the commit."""
        counts = counts_from(self._row()[0][0])
        for name, amount in self._ids.items():
            counts[name] = counts_from(self._taken()[0][0])[name] - amount
        self._before = dict(counts)
        return counts

    def reserve(self, needs: Needs, budget: float) -> float:
        """Make the `last_*` of the logs this commit's own. Returns the most that `counts["pages"]` may become.

        What is not used is given out again, unless a later commit has reserved meanwhile.
        """
        counts = self.counts
        if not self._db.shared or not any(needs):
            return budget
        other = cast("Postgres", self._db).beside()
        started = other.send(f"SELECT {CLOCK} FROM pg_advisory_xact_lock({other.lock_key('reserving')})")
        limit = 1 << 62 if budget == inf else budget
        answer = other.send(_RESERVE, self._row()[0][1], needs.new_pages, limit, *needs[:3])
        ended = other.send(f"SELECT {CLOCK}")
        granted, *firsts = answer()[0]
        for name, first in zip(LOG_COUNTERS, firsts, strict=True):
            counts[name] = self._before[name] = first - 1
        counts["serial_us"] += round((ended()[0][0] - started()[0][0]) * 1e6)
        counts["commits"] += 1
        self._db.send("UPDATE reservations SET xid = 0 WHERE xid = ?", self._row()[0][1])
        return inf if budget == inf else counts["pages"] + int(granted)

    def end(self) -> None:
        db, before = self._db, self._before
        if "counts" not in vars(self) or dict(counts := self.counts) == before:
            return
        if not db.shared:
            write_counts(db, counts)
            return
        counts["serial_us"] += round(cast("Postgres", db).take_serial_seconds() * 1e6)
        changes = [
            _change(name, counts[name] - (0 if name in _MARKS else before.get(name, 0)), name in _MARKS)
            for name in {*counts, *before}
            if counts[name] != before.get(name, 0)
        ]
        if changes:
            with db.in_turn():
                db.send(_ADD, _json(changes))


@contextmanager
def commit(db: Database, urls: int = 0, hosts: int = 0) -> Iterator[Commit]:
    """It may give ids to so many new URLs and hosts."""
    begun = Commit(db, urls, hosts)
    with db.side_by_side():
        begun.begin()
        yield begun
        begun.end()


def reserve_rate(db: Database, seconds: float, earliest: float) -> Answer:
    """Inside a commit, on PostgreSQL. The crawl's token bucket is the microsecond up to which it is spoken for.

    Answers with the end of this worker's `seconds` of it.
    """
    until = "(counts::jsonb->>'rate_spent_until')::int8"
    sql = f"""UPDATE crawl SET counts = (counts::jsonb
        || jsonb_build_object('rate_spent_until', greatest({until}, ?) + ?))::text RETURNING {until} / 1e6::float8"""
    with db.in_turn():
        return db.send(sql, round(earliest * 1e6), round(seconds * 1e6))


def _change(key: str, amount: int, is_mark: bool) -> dict[str, object]:
    return {"key": key, "amount": amount, "is_mark": is_mark}


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
