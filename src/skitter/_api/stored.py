"""`open`: reading a stored crawl, with no network. It works while the crawl runs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any, Self

from skitter._extract.page import Page
from skitter._outputs.registry import choose_output
from skitter._rules import values
from skitter._rules.delivery import Destination
from skitter._rules.errors import UsageError
from skitter._rules.fields import DEFAULT_FIELDS, KINDS, choose_fields
from skitter._store.database import Access, connect
from skitter._store.reader import Reader
from skitter._views.export import Selection, export, pages_of, rows_of
from skitter._views.pages import EVERY_PART
from skitter._views.states import only_state
from skitter._views.status import Status, status_of


class Stored:
    """A stored crawl. Pages and changes come as `Page`; the other kinds as dicts."""

    def __init__(self, state: str | os.PathLike[str] | None, name: str) -> None:
        self._reader = Reader(
            connect(os.path.expanduser(state) if state else only_state(), name, Access.READ)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._reader.db.close()

    def status(self) -> Status:
        return status_of(self._reader)

    def pages(self, *, after: int = 0, fields: Sequence[str] = ()) -> Iterator[Page]:
        """The current version of each page, in the order of `seq`."""
        wanted = (*EVERY_PART, *(choose_fields("pages", values.names(fields)) or ()))
        return pages_of(self._reader, "pages", wanted, Selection(after=after))

    def items(self) -> Iterator[dict[str, Any]]:
        return rows_of(self._reader, "items", Selection())

    def urls(self) -> Iterator[dict[str, Any]]:
        return self._rows("urls")

    def links(self) -> Iterator[dict[str, Any]]:
        return self._rows("links")

    def export(
        self,
        kind: str,
        output: str | os.PathLike[str] = "-",
        *,
        format: str | None = None,
        fields: Sequence[str] = (),
    ) -> int:
        """Write one kind of row to an output. Returns how many there were."""
        if kind not in KINDS:
            raise UsageError(f"there is no kind {kind!r}", f"choose from {', '.join(KINDS)}")
        destination = Destination(os.fspath(output), kind, choose_fields(kind, values.names(fields)))
        return export(self._reader, kind, choose_output(destination, format), Selection())

    def _rows(self, kind: str) -> Iterator[dict[str, Any]]:
        return (
            {name: row[name] for name in DEFAULT_FIELDS[kind]}
            for row in rows_of(self._reader, kind, Selection())
        )


def open(state: str | os.PathLike[str] | None = None, *, name: str = "default") -> Stored:
    """Open a SQLite file or a postgresql:// URL; by default, the only crawl in the current folder."""
    return Stored(state, name)
