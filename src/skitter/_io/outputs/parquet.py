"""Parquet. A file is unreadable until its footer is written, so each run writes a new one and renames it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

from skitter._io.outputs.columns import Column, declared_columns, fit, has_fixed_types, learn_columns
from skitter._io.outputs.sinks import draft_path, open_locked, writing
from skitter._io.outputs.spool import Spool
from skitter._io.outputs.values import plain, rows_of
from skitter._model.delivery import Bookmark, Destination, Record, Row
from skitter._model.errors import import_extra

_GROUP_BYTES = 16 << 20
_GROUP_ROWS = 100_000


class Parquet:
    def __init__(self, destination: Destination) -> None:
        self._arrow = import_extra("pyarrow", "parquet", "Parquet output")
        self._parquet = import_extra("pyarrow.parquet", "parquet", "Parquet output")
        self._destination = destination
        self._cleanup: ExitStack | None = None

    def open(self, bookmark: Bookmark | None) -> bool:
        self._path = os.path.realpath(self._destination.target)
        self._draft = draft_path(self._path)
        self._columns = declared_columns(self._destination)
        self._writer: Any = None
        self._group: list[Any] = []
        self._group_bytes = self._group_rows = 0
        self._whole = True
        with writing(self._path), ExitStack() as cleanup:
            self._file = cleanup.enter_context(open(open_locked(self._draft, self._path), "wb"))
            self._file.truncate(0)
            # The types of the user's fields are known only after the last item.
            self._spool = None if has_fixed_types(self._destination) else Spool(os.path.dirname(self._path))
            self._cleanup = cleanup.pop_all()
        return False

    def write(self, records: Sequence[Record]) -> Bookmark:
        self._whole = False
        rows = rows_of(records, self._destination.fields)
        with writing(self._path):
            if self._spool:
                rows = plain(rows)
                learn_columns(self._columns, rows)
                self._spool.add(rows)
            else:
                self._add(rows)
        self._whole = True
        return {}

    def close(self) -> None:
        cleanup, self._cleanup = self._cleanup, None
        if cleanup is None:
            return
        with writing(self._path), cleanup:
            published = False
            try:
                if self._whole:
                    self._finish()
                    os.replace(self._draft, self._path)
                    published = True
            finally:
                if not published:
                    self._discard()

    def _finish(self) -> None:
        # Most readers refuse a file with no column.
        self._columns = self._columns or {"url": Column.TEXT}
        for rows in self._spool.drain() if self._spool else ():
            self._add(rows)
        self._flush()
        self._writer.close()
        self._file.flush()

    def _discard(self) -> None:
        if self._spool:
            self._spool.close()
        with suppress(OSError):
            if self._writer:
                self._writer.close()
        with suppress(FileNotFoundError):
            os.unlink(self._draft)

    def _schema(self) -> Any:
        arrow = self._arrow
        types = {
            Column.BOOLEAN: arrow.bool_(),
            Column.INTEGER: arrow.int64(),
            Column.LONG: arrow.int64(),
            Column.FLOAT: arrow.float64(),
            Column.STRINGS: arrow.list_(arrow.string()),
        }
        return arrow.schema([(name, types.get(held, arrow.string())) for name, held in self._columns.items()])

    def _add(self, rows: Sequence[Row]) -> None:
        values = {name: [fit(row.get(name), held) for row in rows] for name, held in self._columns.items()}
        batch = self._arrow.RecordBatch.from_pydict(values, self._schema())
        self._group.append(batch)
        # A batch of one row still costs some hundred bytes for each column.
        self._group_bytes += batch.nbytes + 500 * len(values)
        self._group_rows += len(rows)
        if self._group_bytes >= _GROUP_BYTES or self._group_rows >= _GROUP_ROWS:
            self._flush()

    def _flush(self) -> None:
        if self._writer is None:
            self._writer = self._parquet.ParquetWriter(self._file, self._schema(), compression="zstd")
        if self._group_rows:
            self._writer.write_table(self._arrow.Table.from_batches(self._group))
        self._group, self._group_bytes, self._group_rows = [], 0, 0
