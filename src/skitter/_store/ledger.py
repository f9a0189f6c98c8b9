"""The `crawl` table's one row: what is remembered between runs, and running counts so that status needs no scan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec

from skitter._model.reasons import Outcome
from skitter._model.records import Purpose
from skitter._store.database import Database

_OUTCOMES = tuple(f"{outcome}/" for outcome in Outcome)
_LOADING = "loading:"
LOG_COUNTERS = ("last_page", "last_item", "last_change")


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
    """`pages`, `items`, `pending` and `staged`; `outcome/reason` for URLs; `last_*` for the ids given out."""

    def next_id(self, table: str) -> int:
        self[table] += 1
        return self[table]

    def move(self, purpose: str, outcome: str, reason: str | None, amount: int) -> None:
        """Add `amount`, which may be negative, to the count of URLs with this outcome and reason."""
        self[f"guess {outcome}" if purpose == Purpose.GUESS else f"{outcome}/{reason or ''}"] += amount

    @property
    def queued(self) -> int:
        """URLs that wait for a visit, apart from sitemaps that are only guessed at, and links that are staged."""
        return self["pending"] - self["guess queued"] + self["staged"]

    @property
    def known(self) -> int:
        return sum(amount for name, amount in self.items() if name.startswith(_OUTCOMES))

    @property
    def has_work(self) -> bool:
        return bool(self["pending"] or self["staged"])

    @property
    def loading(self) -> list[str]:
        """The sources of seeds that are not stored whole."""
        return [
            name.removeprefix(_LOADING) for name, n in self.items() if name.startswith(_LOADING) and n > 0
        ]

    def set_loading(self, source: str, is_loading: bool) -> None:
        self[_LOADING + source] = int(is_loading)

    @property
    def is_begun(self) -> bool:
        return bool(self["last_url"] or self["staged"])

    def reasons(self, outcome: Outcome) -> dict[str, int]:
        prefix = f"{outcome}/"
        return {
            name.removeprefix(prefix): n for name, n in self.most_common() if name.startswith(prefix) and n
        }

    def with_outcome(self, outcome: Outcome) -> int:
        return sum(self.reasons(outcome).values())


def read_counts(db: Database) -> Counts:
    return counts_from(db.query("SELECT counts FROM crawl")[0][0])


def counts_from(text: str) -> Counts:
    return Counts(msgspec.json.decode(text))


def ask_settled_counts(db: Database) -> Callable[[], Counts]:
    """For those who follow the logs: no commit that is under way will add a row before these `last_*`."""
    limits = ", page, item, change FROM crawl, horizon" if db.shared else " FROM crawl"
    answer = db.send(f"SELECT counts{limits}")

    def settled() -> Counts:
        text, *firsts = answer()[0]
        counts = counts_from(text)
        for name, first in zip(LOG_COUNTERS, firsts, strict=False):
            counts[name] = min(counts[name], first - 1)
        return counts

    return settled


def write_counts(db: Database, counts: Counts) -> None:
    db.execute("UPDATE crawl SET counts = ?", msgspec.json.encode(counts).decode())


def read_facts(db: Database) -> Facts:
    return msgspec.json.decode(db.query("SELECT facts FROM crawl")[0][0], type=Facts)


def write_facts(db: Database, facts: Facts) -> None:
    db.execute("UPDATE crawl SET facts = ?", msgspec.json.encode(facts).decode())
