"""What an output is given: rows from the committed log."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from skitter._model.batches import weight
from skitter._model.errors import PartlyWrittenError

Row: TypeAlias = Mapping[str, Any]
Bookmark: TypeAlias = Mapping[str, Any]


class Exchange(NamedTuple):
    """A response as it is stored: the header block as received, and the body with no coding left on it."""

    url: str
    fetched_at: str
    head: bytes
    body: bytes
    # What the browser made of it. For a page that release 1.0 rendered, there is nothing else.
    dom: bytes | None = None


class Record(NamedTuple):
    """One row. `id` is the same on every delivery; `exchange` is there for outputs that ask for it."""

    id: str
    row: Row
    exchange: Exchange | None = None


class PageRows(NamedTuple):
    """All the rows that a page has today: none, if it is gone. Each record's id is its row's key."""

    # The same in every crawl, and for every spelling of the URL.
    page: str
    url: str
    records: Sequence[Record]


# What a synced output has been given. These tables are in the output's own database, or else in the state.
SYNC_TABLES = {
    "synced_rows": """id TEXT PRIMARY KEY, target TEXT NOT NULL, page TEXT NOT NULL, key TEXT NOT NULL,
        url TEXT NOT NULL, digest TEXT NOT NULL, round TEXT NOT NULL""",
    "synced_cursors": "target TEXT PRIMARY KEY, position TEXT NOT NULL",
}

# An output gets about so much text at once.
BATCH_BYTES = 4 * 1024 * 1024


def size_of(record: Record) -> int:
    return weight(record.row.values()) + weight(record.exchange or ())


@dataclass(frozen=True, slots=True)
class Destination:
    """An `-o` argument, the kind of row that goes there, and its fields (None when rows bring their own)."""

    target: str
    kind: str
    fields: Sequence[str] | None = None


class PausedError(PartlyWrittenError):
    """The server has asked to be left alone for `seconds`."""

    def __init__(self, message: str, count: int, seconds: float) -> None:
        super().__init__(message, count)
        self.seconds = seconds


class Output(Protocol):
    """A place for records. All its methods are called from one thread."""

    def open(self, bookmark: Bookmark | None) -> bool:
        """Return True to continue right after `bookmark`, or False to be sent every record from the first."""

    def write(self, records: Sequence[Record]) -> Bookmark:
        """Return once the records are safe, with a small JSON value that marks this point."""

    def close(self) -> None:
        """Finish and let go. Also called after an error; `open` may follow."""
