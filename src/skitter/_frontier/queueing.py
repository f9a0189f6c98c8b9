"""Making URLs due, and their hosts with them."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from skitter._model.reasons import Reason
from skitter._store.database import Database
from skitter._store.ledger import Counts

IS_POST = """coalesce(extra, '') LIKE '["POST"%'"""


def sql_list(reasons: Collection[Reason]) -> str:
    return ", ".join(f"'{reason}'" for reason in sorted(reasons))


def queue_where(db: Database, condition: str, counts: Counts, now: float) -> None:
    """Make the URLs due. They keep their outcome and reason until the next visit replaces them."""
    condition = f"due IS NULL AND {condition}"
    hosts = db.query(f"SELECT DISTINCT host FROM urls WHERE {condition}")
    if hosts:
        db.execute(f"DELETE FROM attempts WHERE url_id IN (SELECT id FROM urls WHERE {condition})")
        counts["pending"] += db.execute(f"UPDATE urls SET due = 0, attempts = 0 WHERE {condition}")
        wake(db, [host for (host,) in hosts], now)


def queue_ids(db: Database, hosts_by_id: dict[int, int], counts: Counts, now: float) -> None:
    sql = "UPDATE urls SET due = 0, attempts = 0 FROM v WHERE urls.id = v.id"
    db.execute_each("id INTEGER", sql, [(url_id,) for url_id in hosts_by_id])
    counts["pending"] += len(hosts_by_id)
    wake(db, set(hosts_by_id.values()), now)


def wake(db: Database, hosts: dict[int, int] | Iterable[int], now: float) -> None:
    """Make idle hosts that have new URLs due for a lease, those with a priority first."""
    priorities = hosts if isinstance(hosts, dict) else dict.fromkeys(hosts, 0)
    rows = [(host, -float(priority) if priority > 0 else now) for host, priority in priorities.items()]
    sql = """UPDATE hosts SET due = CASE WHEN ready_at > v.now THEN ready_at ELSE v.due END
        FROM v WHERE hosts.id = v.id AND active = 0 AND postponed IS NULL AND hosts.due IS NULL"""
    db.execute_each("id INTEGER, due REAL, now REAL", sql, [(*row, now) for row in rows])
