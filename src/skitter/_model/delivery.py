"""What an output is given: rows from the committed log."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from skitter._model.batches import weight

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


class Output(Protocol):
    """A place for records. All its methods are called from one thread."""

    def open(self, bookmark: Bookmark | None) -> bool:
        """Return True to continue right after `bookmark`, or False to be sent every record from the first."""

    def write(self, records: Sequence[Record]) -> Bookmark:
        """Return once the records are safe, with a small JSON value that marks this point."""

    def close(self) -> None:
        """Finish and let go. Also called after an error; `open` may follow."""
