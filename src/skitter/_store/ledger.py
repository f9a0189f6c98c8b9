"""The `crawl` table's one row: what is remembered between runs, and running counts so that status needs no scan."""

from __future__ import annotations

from collections import Counter
from typing import Any

import msgspec

from skitter._model.reasons import Outcome
from skitter._model.records import Purpose
from skitter._store.database import Database


class Facts(msgspec.Struct):
    """What a crawl remembers between runs."""

    settings: dict[str, Any] = {}
    # The first few, to show.
    seeds: list[str] = []
    # The names of the settings that were in use but whose values are never stored, such as passwords.
    withheld: list[str] = []
    checks_links: bool = False
    refreshing: bool = False
    refreshed_at: float = 0.0
    # The last change that a finished refresh has reported.
    reported: int = 0


class Counts(Counter[str]):
    """`pages`, `items` and `pending`; `outcome/reason` for URLs; `last_*` for the ids given out."""

    def next_id(self, table: str) -> int:
        self[table] += 1
        return self[table]

    def move(self, purpose: str, outcome: str, reason: str | None, amount: int) -> None:
        """Add `amount`, which may be negative, to the count of URLs with this outcome and reason."""
        self[f"guess {outcome}" if purpose == Purpose.GUESS else f"{outcome}/{reason or ''}"] += amount

    @property
    def queued(self) -> int:
        """URLs that wait for a visit, apart from sitemaps that are only guessed at."""
        return self["pending"] - self["guess queued"]

    def reasons(self, outcome: Outcome) -> dict[str, int]:
        prefix = f"{outcome}/"
        return {
            name.removeprefix(prefix): n for name, n in self.most_common() if name.startswith(prefix) and n
        }

    def with_outcome(self, outcome: Outcome) -> int:
        return sum(self.reasons(outcome).values())


def read_counts(db: Database) -> Counts:
    return Counts(msgspec.json.decode(db.query("SELECT counts FROM crawl")[0][0]))


def write_counts(db: Database, counts: Counts) -> None:
    db.execute("UPDATE crawl SET counts = ?", msgspec.json.encode(counts).decode())


def read_facts(db: Database) -> Facts:
    return msgspec.json.decode(db.query("SELECT facts FROM crawl")[0][0], type=Facts)


def write_facts(db: Database, facts: Facts) -> None:
    db.execute("UPDATE crawl SET facts = ?", msgspec.json.encode(facts).decode())
