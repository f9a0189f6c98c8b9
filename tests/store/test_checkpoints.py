import os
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
