"""Handing hosts and the heads of their queues to an engine. A lease on a URL is held in memory alone."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from math import inf

import msgspec
from msgspec.structs import replace

from skitter._frontier.directory import Directory
from skitter._model.editions import is_outdated
from skitter._model.exchange import HostDemand, LeasedHost
from skitter._model.http import validators
from skitter._model.packing import unpack
from skitter._model.records import Content, Extra, Task
from skitter._model.urls import SHARDS
from skitter._policy.pagers import is_next
from skitter._store.database import Answer, Database, Rows

_TASK = """u.host, u.id, u.url, u.depth, u.parent, u.purpose, u.outcome, u.reason, u.priority, u.rank, u.due,
    u.attempts, u.hops, u.streak, u.seed, u.extra, u.page"""
_HOST = "id, name, domain, shard, ready_at, latency, requests, throttled, addresses, pages, mirror_of"
_WAITING = "SELECT due FROM hosts WHERE due IS NOT NULL AND postponed IS NULL"
_SOURCE = """SELECT v.id, (WITH RECURSIVE chain(source, via, hops) AS (
    SELECT coalesce(extra, url), via, 0 FROM urls WHERE id = v.id
    UNION ALL SELECT coalesce(u.extra, u.url), u.via, chain.hops + 1 FROM chain JOIN urls u ON u.id = chain.via
    WHERE chain.hops < v.hops) SELECT source FROM chain ORDER BY hops DESC LIMIT 1) FROM v"""
_decode_tasks = msgspec.json.Decoder(list[Task]).decode


def within(shards: Collection[int] | None) -> str:
    if shards is None or len(shards) == SHARDS:
        return ""
    return f" AND shard IN ({','.join(map(str, shards)) or 'NULL'})"


def ask_waiting(db: Database, room: int, shards: Collection[int] | None, now: float) -> Answer:
    """The hosts that have waited longest."""
    sql = f"""SELECT {_HOST}, (SELECT files FROM robots WHERE host = hosts.id),
        (SELECT sealed FROM sessions WHERE domain = hosts.domain)
        FROM hosts WHERE due <= ?{within(shards)} ORDER BY due LIMIT ?"""
    return db.send(sql, now, room) if room > 0 else list


def activate(db: Database, rows: Rows, delay: float) -> None:
    """`delay` is stored now, in case we die before their first commit."""
    sql = """UPDATE hosts SET active = 1, due = NULL, postponed = NULL,
        delay = CASE WHEN delay > v.least THEN delay ELSE v.least END FROM v WHERE hosts.id = v.id"""
    db.execute_each("id INTEGER, least REAL", sql, [(row[0], delay) for row in rows])


def describe(rows: Rows, directory: Directory) -> list[LeasedHost]:
    directory.load_domain_scopes({row[2] for row in rows})
    scopes = [directory.domain_scopes[row[2]] for row in rows]
    return [
        replace(LeasedHost(*row), named=scope.names(row[1]), trusted=scope.trusted_origins(row[1]))
        for row, scope in zip(rows, scopes, strict=True)
    ]


def ask_tasks(
    db: Database, demands: Sequence[HostDemand], conditional: bool
) -> Callable[[], dict[int, list[Task]]]:
    """The next tasks of each host, in order."""
    if not demands:
        return dict
    answer = db.heads_of_queues(_TASK, [(demand.host, demand.amount, demand.held) for demand in demands])

    def by_host() -> dict[int, list[Task]]:
        queues: dict[int, list[Task]] = {demand.host: [] for demand in demands}
        tasks = _decode_tasks(answer()[0][0])
        # A next page is fetched whole, so that it leads on to the one after it.
        if conditional and (pages := [(t.page,) for t in tasks if t.page and not is_next(t.streak)]):
            heads = _heads_to_validate(db, pages)
            tasks = [
                replace(t, validators=validators(heads[t.page])) if t.page in heads else t for t in tasks
            ]
        for task in tasks:
            queues[task.host_id].append(task)
        return queues

    return by_host


def with_sources(db: Database, queues: dict[int, list[Task]]) -> dict[int, list[Task]]:
    """Give each task the URL at the start of its chain of redirects, as that was typed."""
    moved = [(task.id, task.hops) for tasks in queues.values() for task in tasks if task.hops or task.extra]
    if not moved:
        return queues
    firsts = dict(db.query_each("id INTEGER, hops INTEGER", _SOURCE, moved))

    def named(task: Task) -> Task:
        first = firsts[task.id]
        source = msgspec.json.decode(first, type=Extra).source if first.startswith("[") else first
        return replace(task, source=source, extra=None if task.extra and task.extra.source else task.extra)

    return {host: [named(t) if t.id in firsts else t for t in tasks] for host, tasks in queues.items()}


def _heads_to_validate(db: Database, pages: list[tuple[int]]) -> dict[int, bytes]:
    """A page that needs a new baseline is fetched whole. After a 304, its next real change would become that."""
    sql = """SELECT p.seq, p.head, p.content_type, CASE WHEN p.body IS NULL THEN p.content END
        FROM v CROSS JOIN pages p WHERE p.seq = v.seq AND p.rendered = 0"""
    return {
        seq: head
        for seq, head, media_type, content in db.query_each("seq INTEGER", sql, pages)
        if content is None or not is_outdated(unpack(content, Content), media_type)
    }


def retire(db: Database, hosts: dict[int, float]) -> None:
    """Hand hosts back. One that still has work goes to the end of the line."""
    first = "(SELECT min(due) FROM urls WHERE host = v.id AND due IS NOT NULL)"
    sql = f"""UPDATE hosts SET active = 0, due = CASE WHEN {first} < v.due THEN v.due ELSE {first} END,
        postponed = CASE WHEN {first} IS NOT NULL THEN postponed END FROM v WHERE hosts.id = v.id"""
    db.execute_each("id INTEGER, due REAL", sql, [*hosts.items()])


def recover(db: Database, condition: str, now: float) -> None:
    """Take back the hosts of a worker that died. Its last request to each may have only just left."""
    quiet = "? + delay + CASE WHEN latency < 5 THEN latency ELSE 5 END"
    db.send(
        f"""UPDATE hosts SET active = 0, due = 0,
        ready_at = CASE WHEN ready_at > {quiet} THEN ready_at ELSE {quiet} END WHERE active = 1{condition}""",
        now,
        now,
    )


def recall_postponed(db: Database, before: float) -> None:
    """Give postponed hosts another try, unless their own word was to stay away longer."""
    sql = "UPDATE hosts SET due = ready_at, postponed = NULL WHERE postponed IS NOT NULL AND ready_at <= ?"
    db.execute(sql + " AND active = 0", before)


def ask_next_due(db: Database, shards: Collection[int] | None) -> Callable[[], float]:
    """When a waiting host that is not postponed is next due."""
    answer = db.send(f"{_WAITING}{within(shards)} ORDER BY due LIMIT 1")
    return lambda: next((float(due) for (due,) in answer()), inf)


def ask_is_drained(db: Database) -> Callable[[], bool]:
    """Whether no worker has anything left to do, apart from hosts that are postponed.

    It is one statement, since work moves from each of these places to the others.
    """
    places = [_WAITING, "SELECT 1 FROM hosts WHERE active = 1", "SELECT 1 FROM staged"]
    answer = db.send("SELECT " + " OR ".join(f"EXISTS ({place})" for place in places))
    return lambda: not answer()[0][0]
