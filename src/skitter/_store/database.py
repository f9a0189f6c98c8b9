"""What the store needs from a database. Its callers write the same SQL for SQLite and PostgreSQL."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from enum import Enum
from typing import Any, Protocol, TypeAlias

from skitter._model.errors import StateError

Rows: TypeAlias = Sequence[Sequence[Any]]
# The rows of a statement that was sent. Calling it may cost a round trip, which answers all that was sent before.
Answer: TypeAlias = Callable[[], list[Any]]


class StateUnavailableError(StateError):
    """The database is unreachable, or this worker's lease ran out. Connecting again may fix it."""


class ReadOnlyError(StateUnavailableError):
    """The server takes no writes, as during a fail-over."""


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
    # Lower than `schema.FORMAT` only in a state that is opened to be read.
    format: int

    def query(self, sql: str, *values: Any) -> list[Any]: ...

    def execute(self, sql: str, *values: Any) -> int:
        """Returns the number of rows changed."""

    def send(self, sql: str, *values: Any) -> Answer:
        """Run a statement, in its order, without waiting for it."""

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

    def send_each(self, columns: str, sql: str, rows: Rows) -> Answer:
        """As `query_each`, without waiting."""

    def execute_each(self, columns: str, sql: str, rows: Rows) -> None:
        """As `send_each`, for a statement with no result."""

    def insert(self, table: str, columns: str, rows: Rows, *, or_ignore: bool = False) -> int:
        """Returns the number of rows added."""

    def heads_of_queues(self, columns: str, wants: Sequence[tuple[int, int, Sequence[int]]]) -> Answer:
        """One value, a JSON array of rows: for each (host, count, ids to leave out), the first of that host's queue."""

    def transaction(self) -> AbstractContextManager[None]:
        """No other writer runs meanwhile."""

    def side_by_side(self) -> AbstractContextManager[None]:
        """A transaction that other workers' may overlap, so it writes only what belongs to this one's hosts.

        Its writes travel with the next query, and its commit with the first query after it, or with `flush`.
        """

    def in_turn(self) -> AbstractContextManager[None]:
        """Inside `side_by_side`: these writes run last, one worker at a time, and see every earlier commit."""

    def flush(self) -> None:
        """Wait for all that was sent."""

    def snapshot(self) -> AbstractContextManager[None]:
        """Reads inside it see one moment."""

    def now(self) -> float:
        """The clock that all workers agree on."""

    def size(self) -> int:
        """Bytes on disk."""

    def prefetch(self, hosts: Sequence[str]) -> None:
        """A hint that the next transaction adds URLs to these hosts, in this order."""

    def make_durable(self) -> None:
        """From now on, a commit also outlives a power cut."""

    def finish_upkeep(self) -> None:
        """Wait for this connection's background work, before another becomes the writer."""

    def delegate(self) -> Callable[[], Database]:
        """A function that can be pickled, with which a child process connects to write in this one's stead."""

    def close(self) -> None: ...


def column_names(columns: str) -> str:
    return ", ".join(column.split()[0] for column in columns.split(","))
