"""What the SQLite and PostgreSQL outputs share: a table's key, its column names and its bookmark."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import xxhash

from skitter._io.outputs.columns import declared_columns, has_fixed_types
from skitter._io.outputs.values import plain, rows_of
from skitter._model.delivery import Bookmark, Destination, Record
from skitter._model.errors import OutputError
from skitter._model.fields import KEY_FIELDS
from skitter._model.text import printable

ID = "_id"
MAX_NAME_BYTES = 63
_RESERVED = {ID, "", "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "rowid", "oid", "_rowid_"}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Table:
    """Rows are upserted by key, so a batch that is sent twice changes nothing."""

    def __init__(self, destination: Destination, name: str, fold: Callable[[str], object]) -> None:
        """`fold` gives equal values for names that the database cannot tell apart."""
        self.name = name
        self.key = KEY_FIELDS.get(destination.kind, ID)
        self.declared = declared_columns(destination)
        self.typed = has_fixed_types(destination)
        # The columns that it had before it was opened.
        self.found: Collection[str] = ()
        # Fields that are set to null in a row that lacks them.
        self.blanks: dict[str, None] = {}
        self._fields = destination.fields
        self._fold = fold
        self._last: str | None = None

    def column_names(self, fields: Iterable[str], existing: Collection[str]) -> dict[str, str]:
        """Each field's column: its own name where that is possible, else its start and a hash."""
        taken = {self._fold(name): name for name in existing}
        names = {}
        for field in fields:
            encoded = field.encode()
            usable = field.lower() not in _RESERVED and len(encoded) <= MAX_NAME_BYTES
            if usable and taken.setdefault(self._fold(field), field) == field:
                names[field] = field
            else:
                names[field] = f"{encoded[:46].decode(errors='ignore')}_{xxhash.xxh64_hexdigest(encoded)}"
        return names

    def rows(self, records: Sequence[Record]) -> dict[str, dict[str, Any]]:
        """A batch's rows by key, the later of two winning."""
        rows = plain(rows_of(records, self._fields))
        if self.blanks:
            rows = [self.blanks | row for row in rows]
        keys = [
            record.id if self.key == ID else row.pop(self.key)
            for record, row in zip(records, rows, strict=True)
        ]
        self._last = keys[-1] if keys else self._last
        return dict(zip(keys, rows, strict=True))

    def mark(self) -> Bookmark:
        return {"fields": list(self._fields or ()), "last": self._last}

    def resume(self, bookmark: Bookmark | None, holds: Callable[[str], bool]) -> bool:
        """A table that lacks the last row written was dropped or emptied since."""
        last = bookmark.get("last") if bookmark and bookmark.get("fields") == self.mark()["fields"] else None
        self._last = last if last is not None and holds(last) else None
        return self._last is not None

    def misshapen(self, place: str, hint: str) -> OutputError:
        return OutputError(
            f"{place} already has a table {printable(self.name)} of another shape: "
            f"it has no unique column {self.key}",
            hint,
        )
