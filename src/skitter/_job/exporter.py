"""Feeding one output from the committed log, in a thread of its own."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from time import monotonic

from skitter._analysis.log import Log
from skitter._io.outputs.registry import ChosenOutput
from skitter._model.delivery import BATCH_BYTES, Bookmark, Record, size_of
from skitter._model.errors import OutputBusyError, OutputError, OutputUnavailableError, PartlyWrittenError
from skitter._policy.pacing import backoff
from skitter._store import cursors
from skitter._store.cursors import Position
from skitter._store.database import Database, StateUnavailableError
from skitter._store.ledger import Counts
from skitter._store.reader import Reader

log = logging.getLogger("skitter")

BATCH = 500
# The crawl waits for an output that works but is this many records behind.
MOST_LAG = 4000
# A file can be cut back to an older cursor; a queue would get the records since then twice.
_SAVE_EVERY = 1.0
_LONGEST_WAIT = 15.0


class Exporter:
    def __init__(
        self, chosen: ChosenOutput, source: Log, connect: Callable[[], Database], lease: float | None
    ) -> None:
        """`lease` is set where several workers share the state, and so take turns at a shared output."""
        self.label = "stdout" if chosen.label == "-" else chosen.label
        self.error: BaseException | None = None
        # Why it is not being written just now.
        self.outage: str | None = None
        self.position = source.floor
        self.head = 0
        self._chosen = chosen
        self._source = source
        self._connect = connect
        self._lease = lease if chosen.shared else None
        self._id = os.urandom(8).hex()
        self._key = cursors.key_of(
            chosen.label,
            f"synced_{chosen.kind}" if chosen.sync else source.name,
            lease is not None and not chosen.shared,
        )
        self._wake = threading.Event()
        self._opened = threading.Event()
        self._give_up_at: float | None = None
        self._patience = 0.0
        self._was_stopped = self._cut_short = self._standing_by = self._is_open = False
        self._failures = 0
        self._edition = ""
        # The ids that a server has taken of a page's rows, which share one `seq`, when it had no room for them all.
        self._taken: set[str] = set()
        self._thread = threading.Thread(target=self._guarded, name="skitter-output", daemon=True)

    def start(self) -> None:
        """Returns once the output has been tried, so that a bad one is refused before the first request."""
        self._thread.start()
        self._opened.wait()

    def committed(self, counts: Counts) -> None:
        if self.error:
            raise self.error
        head = self._head_of(counts)
        if head != self.head:
            self.head = head
            self._wake.set()

    def _head_of(self, counts: Counts) -> int:
        return counts[self._source.counter]

    @property
    def lag(self) -> int:
        return 0 if self._standing_by else max(0, self.head - self.position)

    def holds_back(self) -> str | None:
        return f"the output {self.label}" if self.lag > MOST_LAG and not self.outage else None

    def finish(self, patience: float, was_stopped: bool = False) -> None:
        """No more will be committed. An output that is away gets this many seconds to return."""
        self._was_stopped = was_stopped
        self._patience, self._give_up_at = patience, monotonic() + patience
        self._wake.set()

    def cut_short(self) -> None:
        self._cut_short = True
        self._wake.set()

    def wait(self, seconds: float) -> bool:
        if self._thread.ident:
            self._thread.join(seconds)
        return not self._thread.is_alive()

    def _guarded(self) -> None:
        try:
            try:
                self._persist()
            finally:
                self._abandon()
        except (OutputError, BrokenPipeError, MemoryError) as error:
            self.error = error
        except Exception as error:
            self.error = error if hasattr(error, "hint") else OutputError(f"{self.label}: {error!r}")
        finally:
            self._opened.set()

    def _persist(self) -> None:
        while not self._cut_short:
            try:
                with closing(self._connect()) as db:
                    if self._feed(db):
                        return
                wait = 0.25
            except (OutputUnavailableError, StateUnavailableError) as error:
                if not self.outage:
                    log.warning("%s; the crawl goes on, and the output will catch up", error)
                self.outage = str(error)
                self._failures += 1
                wait = min(backoff(self._failures, 0.25, 0.5), _LONGEST_WAIT)
                if self._give_up_at is not None and monotonic() >= self._give_up_at:
                    return
            self._opened.set()
            self._sleep(wait)

    def _sleep(self, seconds: float) -> None:
        until = monotonic() + seconds
        while not self._cut_short and (left := min(until, self._give_up_at or until) - monotonic()) > 0:
            self._wake.wait(left)
            self._wake.clear()
        if self._standing_by:
            self._wake.wait(0.1)

    def _feed(self, db: Database) -> bool:
        """True once all is written; False when it is another worker's turn."""
        reader, output = Reader(db), self._chosen.output
        if not self._has_turn(db):
            return self._stand_by(reader)
        try:
            if not (self._is_open or self._open(reader)):
                return self._stand_by(reader)
            done = self._follow(reader)
        except BaseException as error:
            # A pipe that was opened again would get every record again.
            if self._lease or not isinstance(error, StateUnavailableError):
                self._abandon()
            raise
        self._is_open = False
        output.close()
        if self._lease:
            cursors.release(db, self._key, self._id)
        return done

    def _open(self, reader: Reader) -> bool:
        """False if another worker on this machine is writing it."""
        db, self._edition = reader.db, self._source.edition(reader, self._chosen)
        saved = cursors.load(db, self._key)
        if saved and saved.edition != self._edition:
            saved = None
        self._is_open = True
        try:
            resumed = self._chosen.output.open(saved.bookmark if saved else None)
        except OutputBusyError:
            if not db.shared:
                raise
            self._is_open = False
            return False
        self._standing_by = False
        self.position = max(self._source.floor, saved.seq if saved and resumed else 0)
        self._opened.set()
        return True

    def _abandon(self) -> None:
        if self._is_open:
            self._is_open = False
            with suppress(Exception):
                self._chosen.output.close()

    def _follow(self, reader: Reader) -> bool:
        chosen, db = self._chosen, reader.db
        unsaved: Position | None = None
        saved_at = 0.0
        are_small = self._source.has_only_columns(chosen.fields, chosen.needs_exchange)
        while True:
            self._wake.clear()
            is_last = self._give_up_at is not None
            head = self.head
            entries = self._source.records(reader, self.position, chosen.fields, chosen.needs_exchange)
            for batch in _whole_batches(entries, are_small):
                if self._cut_short:
                    break
                if not self._has_turn(db):
                    return False
                bookmark = self._write(db, batch)
                self.position = batch[-1][0]
                unsaved = Position(self.position, self._edition, dict(bookmark))
                if chosen.shared or monotonic() > saved_at + _SAVE_EVERY:
                    cursors.save(db, self._key, unsaved)
                    unsaved, saved_at = None, monotonic()
                self._recovered()
            if not self._cut_short:
                self.position = max(self.position, head)
                self._recovered()
            if is_last or self._cut_short:
                if unsaved:
                    cursors.save(db, self._key, unsaved)
                return True
            self._wake.wait(self._lease and self._lease / 3)
            if not self._has_turn(db):
                return False

    def _write(self, db: Database, batch: list[tuple[int, Record]]) -> Bookmark:
        rest = [entry for entry in batch if entry[1].id not in self._taken] if self._taken else batch
        try:
            bookmark = self._chosen.output.write([record for _, record in rest])
        except PartlyWrittenError as error:
            if error.count:
                last = rest[error.count - 1][0]
                is_cut = any(seq == last for seq, _ in rest[error.count :])
                self._taken.update(record.id for seq, record in rest[: error.count] if is_cut and seq == last)
                cursors.save(db, self._key, Position(last - is_cut, self._edition, {}))
                self._progressed()
            raise
        self._taken.clear()
        return bookmark

    def _recovered(self) -> None:
        if self.outage:
            log.info("the output %s is back", self.label)
        self.outage = None
        self._progressed()

    def _progressed(self) -> None:
        self._failures = 0
        if self._give_up_at is not None:
            self._give_up_at = monotonic() + self._patience

    def _has_turn(self, db: Database) -> bool:
        return self._lease is None or cursors.claim(db, self._key, self._id, self._lease)

    def _stand_by(self, reader: Reader) -> bool:
        """Another worker is writing. This one may go only once that one has written everything."""
        self._standing_by, self.outage = True, None
        if self._give_up_at is None:
            return False
        if self._chosen.shared and self._is_delivered(reader, cursors.load(reader.db, self._key)):
            self.position = self.head
            return True
        return False

    def _is_delivered(self, reader: Reader, saved: Position | None) -> bool:
        position = max(self._source.floor, saved.seq if saved else 0)
        return next(self._source.records(reader, position, ("url",), False), None) is None


def _whole_batches(
    entries: Iterable[tuple[int, Record]], are_small: bool
) -> Iterator[list[tuple[int, Record]]]:
    """A cursor cannot stand between two records with one `seq`, so neither does the end of a batch."""
    batch: list[tuple[int, Record]] = []
    size = 0
    for entry in entries:
        if (size >= BATCH_BYTES or len(batch) >= BATCH) and entry[0] != batch[-1][0]:
            yield batch
            batch, size = [], 0
        batch.append(entry)
        if not are_small:
            size += size_of(entry[1])
    if batch:
        yield batch
