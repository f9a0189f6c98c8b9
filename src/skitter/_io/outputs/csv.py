"""CSV and TSV, with one header that names every column, and no cell that a spreadsheet would run."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from skitter._io.outputs.sinks import FileSink, sink_for, writing
from skitter._io.outputs.spool import Spool
from skitter._io.outputs.values import plain, rows_of, to_text
from skitter._model.delivery import Bookmark, Destination, Record, Row
from skitter._model.errors import OutputError
from skitter._model.text import printable

MAX_COLUMNS = 16_384
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
# Spreadsheets split at ; or a tab in some locales, which would start a new cell with the text after it.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_END = b"\r\n"


class Csv:
    def __init__(self, destination: Destination, delimiter: str) -> None:
        self._fields = destination.fields
        self._delimiter = delimiter
        self._sink = sink_for(destination, f"csv {delimiter}")
        self._columns: dict[str, None] = {}
        self._spool: Spool | None = None

    def open(self, bookmark: Bookmark | None) -> bool:
        resumed = self._sink.open(bookmark)
        self._columns = dict.fromkeys(bookmark["columns"] if resumed and bookmark else self._fields or ())
        if self._fields is None and not isinstance(self._sink, FileSink):
            with writing(self._sink.path):
                self._spool = Spool()
        elif self._columns and not resumed:
            self._sink.append(self._line(self._columns))
        return resumed

    def write(self, records: Sequence[Record]) -> Bookmark:
        rows = rows_of(records, self._fields)
        width = len(self._columns)
        if self._fields is None:
            rows = plain(rows)
            self._learn_columns(rows)
        if self._spool:
            with writing(self._sink.path):
                self._spool.add(rows)
        elif rows:
            if not self._sink.size:
                self._sink.append(self._line(self._columns))
            elif len(self._columns) > width:
                self._widen(len(self._columns) - max(width, 1))
            self._append(rows)
        return {**self._sink.mark(), "columns": list(self._columns)}

    def close(self) -> None:
        spool, self._spool = self._spool, None
        try:
            if spool:
                if self._columns:
                    self._sink.append(self._line(self._columns))
                with writing(self._sink.path):
                    for rows in spool.drain():
                        self._append(rows)
        finally:
            self._sink.close()

    def _learn_columns(self, rows: Sequence[Row]) -> None:
        columns = self._columns | {name: None for row in rows for name in row}
        if len(columns) > MAX_COLUMNS:
            raise OutputError(
                f"the records have more than {MAX_COLUMNS:,} different fields, too many for a spreadsheet",
                "pick some with --fields, or write .jsonl",
            )
        self._columns = columns

    def _widen(self, added: int) -> None:
        """Give the file the new header, and each of its rows empty cells to match."""
        assert isinstance(self._sink, FileSink)
        ending = self._delimiter.encode() * added + _END
        with self._sink.rewriting() as (old, new):
            new.write(self._line(self._columns))
            quoted, in_header = False, True
            for line in old:
                quoted ^= line.count(b'"') % 2 == 1
                if not in_header:
                    new.write(line if quoted else line.removesuffix(_END) + ending)
                in_header = in_header and quoted

    def _append(self, rows: Sequence[Row]) -> None:
        self._sink.append(b"".join(self._line(map(row.get, self._columns)) for row in rows))

    def _line(self, values: Iterable[object]) -> bytes:
        # Readers skip a blank line, so a lone empty cell is quoted.
        return (self._delimiter.join(map(self._cell, values)) or '""').encode() + _END

    def _cell(self, value: object) -> str:
        value = plain(value)
        if value is None:
            return ""
        text = value if isinstance(value, str) else to_text(value)
        if isinstance(value, str) and _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text):
            text = f"'{text}"
        if self._sink.terminal:
            text = printable(text)
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
