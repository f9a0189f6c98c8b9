"""When a run seals its packs, and when it compacts the crawl's."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from time import monotonic

from skitter._frontier.membership import is_alone, live_workers
from skitter._model.errors import StateError
from skitter._store.database import Database, StateUnavailableError
from skitter._store.ledger import read_counts
from skitter._store.packs.compaction import Compaction, CompactionStoppedError, writers
from skitter._store.packs.store import PackStore, is_bucket, left_behind

log = logging.getLogger("skitter")

_EVERY = 5.0
# A compaction reads every page's row. So a large crawl waits until this share of its pages has been replaced,
_WORTH_A_SCAN = 0.1
_LARGE_CRAWL = 1_000_000
# and under --watch it gets at most this share of the time.
_WATCHING_SHARE = 0.2


class PackUpkeep:
    """A failure here costs only space, which a later run frees. So it never fails the crawl."""

    def __init__(
        self, store: PackStore, connect: Callable[[], Database], writer: Callable[[], str], watches: bool
    ) -> None:
        """`writer` gives the id that this run writes under just now."""
        self._store = store
        self._connect = connect
        self._writer = writer
        self._watches = watches
        self._next_compaction = 0.0
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name="skitter-packs", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._ended.set()
        if self._thread.ident:
            self._thread.join(0.5)

    def finish(self, db: Database, is_cancelled: Callable[[], bool]) -> None:
        """Once this run has left the crawl. The last worker to leave compacts."""
        self.close()
        with _tolerated():
            if not db.shared:
                with db.transaction():
                    db.execute("UPDATE pack_store SET writer = NULL WHERE writer = ?", self._writer())
            if is_alone(db):
                self._compact(db, is_cancelled, at_end=True)
            if unsealed := self._store.unsealed():
                with db.transaction():
                    writing = writers(db)
                self._store.seal(left_behind(unsealed, writing), is_cancelled)

    def _repeat(self) -> None:
        while not self._ended.wait(_EVERY):
            # The engine reports an outage.
            with _tolerated(), suppress(StateUnavailableError):
                self._tend(self._writer())

    def _tend(self, writer: str) -> None:
        if is_bucket(self._store.location):
            self._store.seal(left_behind(self._store.unsealed(writer), {writer}), self._ended.is_set)
        if self._watches and (started := monotonic()) >= self._next_compaction:
            with closing(self._connect()) as db:
                if min(live_workers(db), default=writer) == writer:
                    self._compact(db, self._ended.is_set, at_end=False)
            self._next_compaction = started + (monotonic() - started) / _WATCHING_SHARE

    def _compact(self, db: Database, is_cancelled: Callable[[], bool], at_end: bool) -> None:
        counts = read_counts(db)
        replaced = counts["superseded"] + counts["rewritten"]
        for (before,) in db.query("SELECT compacted FROM pack_store"):
            is_cheap = at_end and counts["pages"] < _LARGE_CRAWL
            if is_cheap or replaced - before > counts["pages"] * _WORTH_A_SCAN:
                Compaction(db, self._store, is_cancelled).run(replaced)


@contextmanager
def _tolerated() -> Iterator[None]:
    try:
        yield
    except CompactionStoppedError:
        pass
    except StateError as error:
        log.warning("%s; the packs will be compacted later", error)
