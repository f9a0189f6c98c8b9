"""Keeping one output in step with a running crawl, in a thread of its own."""

from __future__ import annotations

from contextlib import suppress

from skitter._analysis.sync import Sync
from skitter._job.exporter import Exporter
from skitter._model.errors import OutputBusyError, PartlyWrittenError
from skitter._store import cursors
from skitter._store.cursors import Position
from skitter._store.database import Database
from skitter._store.keyed import is_settled
from skitter._store.ledger import Counts
from skitter._store.reader import Reader


class SyncExporter(Exporter):
    """Its cursor is the output's own. The state has a copy, for the workers that stand by."""

    def _head_of(self, counts: Counts) -> int:
        # The end of the work wakes it too, since rows may be waiting for that to be deleted.
        if self._source.by_key:
            return super()._head_of(counts) + (is_settled(counts) and not counts.has_work)
        return super()._head_of(counts) + counts["revised"] + (not counts.has_work)

    def _feed(self, db: Database) -> bool:
        reader = Reader(db)
        if not self._has_turn(db):
            return self._stand_by(reader)
        sync = Sync(reader, self._chosen)
        try:
            sync.open()
            self._standing_by = False
            self._opened.set()
            done = self._keep_in_step(db, sync)
        except BaseException as error:
            with suppress(Exception):
                sync.close()
            if isinstance(error, OutputBusyError) and db.shared:
                return self._stand_by(reader)
            if isinstance(error, PartlyWrittenError) and error.count:
                self._progressed()
            raise
        sync.close()
        if self._lease:
            cursors.release(db, self._key, self._id)
        return done

    def _keep_in_step(self, db: Database, sync: Sync) -> bool:
        self._copy_cursor(db, sync)
        while True:
            self._wake.clear()
            is_last, head = self._give_up_at is not None, self.head
            for pages in sync.catch_up(is_final=is_last and not self._was_stopped):
                self.position += pages
                self._recovered()
                if self._cut_short:
                    self.position = min(self.position, self.head - 1)
                    return True
                if not self._has_turn(db):
                    return False
                if self._lease:
                    self._copy_cursor(db, sync)
            self.position = head
            self._recovered()
            if is_last or self._cut_short:
                return True
            self._wake.wait(self._lease and self._lease / 3)
            if not self._has_turn(db):
                return False

    def _copy_cursor(self, db: Database, sync: Sync) -> None:
        at = sync.cursor
        cursors.save(db, self._key, Position(at.added, "", {"revised": at.revised, "sweeps": at.must_sweep}))

    def _is_delivered(self, reader: Reader, saved: Position | None) -> bool:
        if not (saved and saved.bookmark) or saved.bookmark["sweeps"]:
            return False
        return Sync(reader, self._chosen).has_reached_end(saved.seq, saved.bookmark["revised"])
