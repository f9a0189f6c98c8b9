"""Statements for PostgreSQL that travel together, so that a commit takes few round trips.

They go as one query string and not as a pipeline. The server starts on it only when all of it has come, so a
worker that freezes halfway cannot leave the turn taken.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, TypeAlias

from skitter._model.errors import StateError
from skitter._store.database import Answer

CLOCK = "extract(epoch FROM clock_timestamp())::float8"

# A statement, and the list that gets its rows.
_Statement: TypeAlias = tuple[str, list[Any]]


class Outbox:
    def __init__(self, cursor: Any, as_state_errors: Callable[[], AbstractContextManager[None]]) -> None:
        """`cursor` is a `ClientCursor` on a connection in autocommit mode."""
        self.is_open = False
        self.serial_seconds = 0.0
        self._cursor = cursor
        self._as_state_errors = as_state_errors
        self._waiting: list[_Statement] = []
        self._last: list[_Statement] = []
        self._is_in_turn = False
        self._turns: list[tuple[list[Any], list[Any]]] = []

    @property
    def is_in_use(self) -> bool:
        return self.is_open or bool(self._waiting)

    def add(self, sql: str, values: Sequence[Any] = ()) -> Answer:
        rows: list[Any] = []
        (self._last if self._is_in_turn else self._waiting).append((self._cursor.mogrify(sql, values), rows))

        def answer() -> list[Any]:
            if any(rows is waiting for _, waiting in self._waiting):
                self.flush()
            return rows

        return answer

    def flush(self) -> None:
        if not self._waiting:
            return
        statements, turns, cursor = self._waiting, self._turns, self._cursor
        self._waiting, self._turns = [], []
        with self._as_state_errors():
            cursor.execute(";\n".join([sql for sql, _ in statements]))
            for _, rows in statements:
                if cursor.pgresult.ntuples:
                    rows += cursor.fetchall()
                cursor.nextset()
        self.serial_seconds += sum(end[0][0] - start[0][0] for start, end in turns)

    def discard(self) -> None:
        self._waiting, self._last, self._turns = [], [], []

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._waiting.append(("BEGIN", []))
        self.is_open = True
        try:
            yield
        except BaseException:
            self.discard()
            with suppress(StateError), self._as_state_errors():
                self._cursor.execute("ROLLBACK")
            raise
        finally:
            self.is_open = False
        if self._last:
            start: _Statement = f"SELECT {CLOCK} FROM (SELECT 1 FROM crawl FOR UPDATE) turn", []
            end: _Statement = f"SELECT {CLOCK}", []
            self._waiting += [start, *self._last, ("COMMIT", []), end]
            self._turns.append((start[1], end[1]))
            self._last = []
        else:
            self._waiting.append(("COMMIT", []))

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """Outside `transaction`, the caller is the only writer, and needs no turn."""
        self._is_in_turn = self.is_open
        try:
            yield
        finally:
            self._is_in_turn = False
