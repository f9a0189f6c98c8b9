"""A synced table. Its ledger is in the same database, so the rows and the cursor move in one transaction."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from skitter._io.outputs.sync.ledger import Cursor, Entry, Ledger, marks, steps
from skitter._io.outputs.sync.replica import Claim, Difference, Replica
from skitter._io.outputs.table import Table, quoted
from skitter._model.delivery import Output, Record


class TableOutput(Output, Protocol):
    table: Table

    def locked(self) -> AbstractContextManager[None]:
        """A transaction in which nobody else writes the table. The methods below are for use inside it."""

    def upsert(self, records: Sequence[Record]) -> None: ...

    def query(self, sql: str, *values: Any) -> list[Any]: ...

    def qualified(self, name: str) -> str:
        """A table beside this one, as SQL names it."""

    def ledger_name(self) -> str:
        """This table's name in the ledger. Call it before creating that."""


class SyncedTable(Replica):
    def __init__(self, output: TableOutput) -> None:
        self._output = output
        self._key = quoted(output.table.key)

    def open(self, claim: Claim) -> None:
        output, table = self._output, self._output.table
        output.open(None)
        self._name = output.qualified(table.name)
        with output.locked():
            self.ledger = ledger = Ledger(
                output.ledger_name(), output.query, name=lambda name: output.qualified(f"_skitter_{name}")
            )
            ledger.create()
            cursor = ledger.cursor()
            columns = table.column_names(cursor.fields, table.found)
            self._dropped = {field for field, column in columns.items() if column not in table.found}
            # Counting is far quicker than comparing.
            if output.query(f"SELECT count(*) FROM {self._name}")[0][0] == ledger.count():
                return
            if cursor != Cursor():
                self._forget_lost()
            elif all(field in table.found for field in table.declared):
                self._adopt(claim)

    def close(self) -> None:
        self._output.close()

    def _locked(self) -> AbstractContextManager[None]:
        return self._output.locked()

    def _change(self, difference: Difference, cursor: Cursor) -> None:
        for keys in steps([entry.key for entry in difference.deletes]):
            self._output.query(f"DELETE FROM {self._name} WHERE {self._key} IN ({marks(keys)})", *keys)
        if difference.upserts:
            self._output.table.blanks = {field: None for field in cursor.fields if field not in self._dropped}
            self._output.upsert([record for _, record in difference.upserts])

    def _forget_lost(self) -> None:
        for entries in self.ledger.scan():
            sql = f"SELECT {self._key} FROM {self._name} WHERE {self._key} IN ({marks(entries)})"
            found = {key for (key,) in self._output.query(sql, *(entry.key for entry in entries))}
            self.ledger.forget([entry for entry in entries if entry.key not in found])

    def _adopt(self, claim: Claim) -> None:
        """The table may have been written without `sync` until now."""
        url = "url" if "url" in self._output.table.found else "''"
        for rows in steps(self._output.query(f"SELECT {self._key}, {url} FROM {self._name}")):
            self.ledger.put(claim([Entry(str(key), url=str(url)) for key, url in rows]))
