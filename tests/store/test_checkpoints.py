import os
import struct
from contextlib import closing

from skitter._store.checkpoints import USUAL_LOG
from skitter._store.connect import connect
from skitter._store.database import Access


def test_the_log_starts_over_and_no_commit_is_lost():
    sizes = []
    with closing(connect("s.skitter", "default", Access.CREATE)) as db:
        for number in range(40):
            with db.transaction():
                db.execute("INSERT INTO links VALUES (?, zeroblob(?))", number, USUAL_LOG // 8)
            sizes.append(os.path.getsize("s.skitter-wal"))
            if thread := db._checkpoints._thread:
                thread.join()
    assert USUAL_LOG < max(sizes) < 2 * USUAL_LOG
    assert not os.path.exists("s.skitter-wal")
    with closing(connect("s.skitter", "default", Access.READ)) as db:
        assert db.query("SELECT count(*), min(length(links)) FROM links") == [(40, USUAL_LOG // 8)]


def test_no_checkpoint_starts_on_a_log_that_another_connection_could_start_over():
    unmoved = []

    def note_unmoved():
        # The last frame, and the last that was moved, from the header of the log's index.
        header = os.pread(index, 100, 0)
        unmoved.append(struct.unpack_from("I", header, 16)[0] - struct.unpack_from("I", header, 96)[0])

    with closing(connect("s.skitter", "default", Access.CREATE)) as db:
        checkpoints = db._checkpoints
        db.execute("INSERT INTO links VALUES (-1, '')")
        index, query, reconnect = (
            os.open("s.skitter-shm", os.O_RDONLY),
            checkpoints._query,
            checkpoints._connect,
        )
        checkpoints._query = lambda sql: ("wal_checkpoint" in sql and note_unmoved()) or query(sql)
        checkpoints._connect = lambda: note_unmoved() or reconnect()
        for number in range(12):
            with db.transaction():
                if number % 4 == 0:
                    db.execute("INSERT INTO links VALUES (?, zeroblob(?))", number, USUAL_LOG)
            if thread := checkpoints._thread:
                thread.join()
    os.close(index)
    assert len(unmoved) > 3 and min(unmoved) > 0
