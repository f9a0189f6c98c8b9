"""A synced queue or webhook, which is sent upserts and deletes. Its ledger is in the crawl's state."""

from __future__ import annotations

from skitter._io.outputs.sync.ledger import Cursor, Ledger
from skitter._io.outputs.sync.replica import Claim, Difference, Replica
from skitter._model.delivery import Output, Record
from skitter._model.errors import PartlyWrittenError

_OPERATION = "_op"


class SyncedMessages(Replica):
    def __init__(self, output: Output, ledger: Ledger) -> None:
        self._output = output
        self.ledger = ledger

    def open(self, claim: Claim) -> None:
        self._output.open(None)

    def close(self) -> None:
        self._output.close()

    def _change(self, difference: Difference, cursor: Cursor) -> None:
        upserts, deletes = difference
        self._doubt(difference)
        messages = [Record(record.id, {**record.row, _OPERATION: "upsert"}) for _, record in upserts]
        messages += [Record(e.key, {"id": e.key, "url": e.url, _OPERATION: "delete"}) for e in deletes]
        try:
            self._output.write(messages)
        except PartlyWrittenError as error:
            # Otherwise a queue with less room than a batch would get the same start for ever.
            self.ledger.put([entry for entry, _ in upserts[: error.count]])
            self.ledger.remove(deletes[: max(0, error.count - len(upserts))])
            raise
