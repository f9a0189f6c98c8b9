"""What the store needs from a database. Its callers write the same SQL for SQLite and PostgreSQL."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from enum import Enum
from typing import Any, Protocol, TypeAlias

from skitter._model.errors import StateError

Rows: TypeAlias = Sequence[Sequence[Any]]


class StateUnavailableError(StateError):
    """The database is unreachable, or this worker's lease ran out. Connecting again may fix it."""


class Access(Enum):
    READ = "read"
    # Alongside a writer, for cursors and heartbeats.
    SHARE = "share"
    WRITE = "write"
    CREATE = "create"
    # Writing for the parent process, which has WRITE.
    DELEGATE = "delegate"


class Database(Protocol):
    label: str
    # Whether several workers can write to it.
    shared: bool

    def query(self, sql: str, *values: Any) -> list[Any]: ...

    def execute(self, sql: str, *values: Any) -> int:
        """Returns the number of rows changed."""

    def stream(self, sql: str) -> Iterator[Any]:
        """The rows of a query, a few at a time. Only inside `snapshot`."""

    def query_json(self, columns: str, sql: str, *values: Any) -> bytes:
        """These columns of a query's rows, as a JSON array of arrays in any order. A real may lose digits.

        The database makes it in one step, whereas a driver takes the GIL for every row.
        """

    def query_each(self, columns: str, sql: str, rows: Rows) -> list[Any]:
        """Run `sql`, in which the table `v` holds `rows`. `columns` reads "id INTEGER, url TEXT".

        Write a look-up as "FROM v CROSS JOIN table t WHERE ...", with no clause after the WHERE: PostgreSQL's
        store moves all that follows into a subquery, which runs once for each row.
        """

    def execute_each(self, columns: str, sql: str, rows: Rows) -> None:
        """As `query_each`, for a statement with no result."""

    def insert(self, table: str, columns: str, rows: Rows, *, or_ignore: bool = False) -> int:
        """Returns the number of rows added."""

    def heads_of_queues(self, columns: str, wants: Sequence[tuple[int, int, Sequence[int]]]) -> bytes:
        """A JSON array of rows: for each (host, count, ids to leave out), the first of that host's queue."""

    def transaction(self) -> AbstractContextManager[None]:
        """Writers take turns, so sequence numbers are in commit order and no two can deadlock."""

    def snapshot(self) -> AbstractContextManager[None]:
        """Reads inside it see one moment."""

    def now(self) -> float:
        """The clock that all workers agree on."""

    def size(self) -> int:
        """Bytes on disk."""

    def make_durable(self) -> None:
        """From now on, a commit also outlives a power cut."""

    def delegate(self) -> Callable[[], Database]:
        """A function that can be pickled, with which a child process connects to write in this one's stead."""

    def close(self) -> None: ...


def column_names(columns: str) -> str:
    return ", ".join(column.split()[0] for column in columns.split(","))
