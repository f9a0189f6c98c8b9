"""What all synced outputs share: finding the rows that differ, and changing only those."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, TypeAlias

from xxhash import xxh3_64_hexdigest

from skitter._io.outputs.sync.ledger import Cursor, Entry, Ledger
from skitter._io.outputs.values import to_json
from skitter._model.delivery import PageRows, Record

# Of rows that were there before the first sync, those that this crawl wrote.
Claim: TypeAlias = Callable[[Sequence[Entry]], list[Entry]]


class Difference(NamedTuple):
    upserts: list[tuple[Entry, Record]]
    deletes: Sequence[Entry]


class Replica(ABC):
    ledger: Ledger

    @abstractmethod
    def open(self, claim: Claim) -> None:
        """Also brings the ledger into line with what the output really holds."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _change(self, difference: Difference, cursor: Cursor) -> None: ...

    def _locked(self) -> AbstractContextManager[None]:
        return nullcontext()

    def cursor(self) -> Cursor:
        with self._locked():
            return self.ledger.cursor()

    def count(self) -> int:
        with self._locked():
            return self.ledger.count()

    def stale(self, round: str) -> Iterator[list[Entry]]:
        """The rows that this round has not met."""
        scan = self.ledger.scan(round)
        while True:
            with self._locked():
                entries = next(scan, None)
            if entries is None:
                return
            yield entries

    def apply(
        self, before: Cursor, after: Cursor, pages: Sequence[PageRows] = (), stale: Sequence[Entry] = ()
    ) -> bool:
        """False, with nothing done, if another process has moved the cursor from `before`."""
        ledger = self.ledger
        by_page = {ledger.hashed(rows.page): rows for rows in pages}
        wanted = {
            record.id: (Entry(record.id, page, rows.url, _digest(record), after.round), record)
            for page, rows in by_page.items()
            for record in rows.records
        }
        with self._locked():
            if ledger.cursor() != before:
                return False
            held = {entry.key: entry for entry in ledger.of_pages(by_page)}
            upserts = [
                (entry, record)
                for key, (entry, record) in wanted.items()
                if key not in held or held[key].digest != entry.digest
            ]
            deletes = [*stale, *(entry for key, entry in held.items() if key not in wanted)]
            if upserts or deletes:
                self._change(Difference(upserts, deletes), after)
            ledger.remove(deletes)
            ledger.put([entry for key, (entry, _) in wanted.items() if held.get(key) != entry])
            ledger.move(after)
        return True

    def _doubt(self, difference: Difference) -> None:
        """For an output with no transactions: after a kill, each of these rows may or may not be there."""
        entries = [*(entry for entry, _ in difference.upserts), *difference.deletes]
        self.ledger.put([entry._replace(digest="") for entry in entries])


def _digest(record: Record) -> str:
    return xxh3_64_hexdigest(to_json(record.row))
