"""The crawl's clock, which never runs backward, so that no wait outlasts what was asked for.

An engine takes the time once and then counts on by the monotonic clock. Each commit notes the time that it
was made at, which shows the next engine whether the wall clock has been set back since.
"""

from __future__ import annotations

from skitter._store.database import Database
from skitter._store.ledger import Counts

# Less than this is drift between two clocks.
SET_BACK = 1.0


def note_time(counts: Counts, now: float) -> None:
    counts["clock_us"] = max(counts["clock_us"], round(now * 1e6))


def resume(db: Database, counts: Counts, alone: bool) -> float:
    """The time for a new engine to start from. Unless it is `alone`, it must agree with the other workers."""
    now, last = db.now(), counts["clock_us"] / 1e6
    if not last and not db.shared:
        # Format 1 states may lack the note.
        last = next((at for (at,) in db.query("SELECT fetched_at FROM pages ORDER BY seq DESC LIMIT 1")), 0.0)
    if last <= now + SET_BACK:
        return now
    if not alone:
        return last
    for table, column in (("hosts", "ready_at"), ("hosts", "due"), ("urls", "due")):
        db.execute(f"UPDATE {table} SET {column} = {column} - ? WHERE {column} > ?", last - now, now)
    counts["rate_spent_until"] -= round((last - now) * 1e6)
    counts["clock_us"] = round(now * 1e6)
    return now
