"""Which changes a refresh command still owes to its outputs, though their pass may have been closed."""

from __future__ import annotations

from collections.abc import Iterable

from skitter._store import cursors
from skitter._store.cursors import Position
from skitter._store.database import Database
from skitter._store.ledger import Facts


class OwedChanges:
    """A command is known by its machine and its outputs. Its row among the cursors lasts until it has ended."""

    def __init__(self, db: Database, outputs: Iterable[str]) -> None:
        self._key = cursors.key_of(" ".join(sorted(outputs)), "pass", db.shared)
        self._cursor = cursors.load(db, self._key)

    def is_of_closed_pass(self, stored: Facts) -> bool:
        """Whether the command was cut short in the latest pass, and has only its outputs left to write."""
        return bool(
            self._cursor and not stored.refreshing and self._cursor.edition == repr(stored.refreshed_at)
        )

    def begin(self, db: Database, facts: Facts) -> int:
        """Returns the last change that is not for these outputs."""
        floor = min(self._cursor.seq, facts.reported) if self._cursor else facts.reported
        cursors.save(db, self._key, Position(floor, repr(facts.refreshed_at), None))
        return floor

    def end(self, db: Database) -> None:
        db.execute("DELETE FROM cursors WHERE output = ?", self._key)
