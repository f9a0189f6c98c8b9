"""A crawl that a release was killed in opens whole, and goes on. The files in killed/ are never changed."""

import json
import re
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import skitter
from release.killed_crawls import EDITED, IN_FLIGHT, KILLED, LINKS, OUTPUT, RETRIED, STATE, serve
from release.sample_crawl import contents
from support.command import rows

pytestmark = pytest.mark.parametrize("release", sorted(folder.name for folder in KILLED.iterdir()))


def restore(release, command, state):
    """Put back what the kill left. Returns the rows that the release read from it."""
    store = "sqlite" if state.endswith(STATE) else "postgres"
    shutil.unpack_archive(KILLED / release / f"{command}-{store}.zip")
    if store == "sqlite":
        assert Path(f"{state}-wal").stat().st_size
    else:
        with closing(connection_to(state)) as connection:
            connection.execute(Path("state.sql").read_text())
    return json.loads(Path("contents.json").read_text())


def connection_to(state):
    if state.endswith(STATE):
        return sqlite3.connect(state, isolation_level=None)
    import psycopg

    return psycopg.connect(state, autocommit=True, options="-c search_path=skitter_default")


def move_cursors_here(state):
    """A cursor is named after its file's path and, on PostgreSQL, its machine."""
    with closing(connection_to(state)) as connection:
        names = connection.execute(f"SELECT output FROM cursors WHERE output LIKE '%/{OUTPUT} %'").fetchall()
        assert names
        mark = "?" if state.endswith(STATE) else "%s"
        for (old,) in names:
            here = old.replace("worker:", f"{socket.gethostname()}:")
            new = re.sub("/.*/", lambda _: f"{Path.cwd()}/", here)
            connection.execute(f"UPDATE cursors SET output = {mark} WHERE output = {mark}", (new, old))


def pages_asked_for(proxy):
    return sorted(
        path
        for path in proxy.paths
        if not path.endswith(("/robots.txt", "sitemap.xml", "/sitemap_index.xml"))
    )


@pytest.mark.parametrize("command", ["crawl", "refresh"])
def test_it_opens_whole(release, command, state):
    expected, found = restore(release, command, state), contents(state)
    for kind, stored in expected.items():
        # A later release may add fields.
        assert [
            {name: row[name] for name in old} for row, old in zip(found[kind], stored, strict=True)
        ] == stored
    with skitter.open(state) as opened:
        assert not opened.status().complete
        assert opened.explain(RETRIED).attempts[-1].status == 500


# Moving the cursor opens the state, so only without that does the crawl itself meet the -wal file.
@pytest.mark.parametrize("with_cursor", [False, True])
def test_a_crawl_goes_on_with_no_page_lost_or_repeated(release, state, web, with_cursor):
    done = {page["url"] for page in restore(release, "crawl", state)["pages"]}
    written = Path(OUTPUT).read_text()
    assert written and done.isdisjoint([RETRIED, IN_FLIGHT])
    if with_cursor:
        move_cursors_here(state)
    serve(web, edited=False)
    summary = skitter.crawl(state=state, proxy=web.origin, output=OUTPUT).run()
    assert (summary.complete, summary.pages, summary.reasons) == (True, len(LINKS), {"robots": 1})
    assert pages_asked_for(web) == sorted(LINKS.keys() - done)
    assert sorted(page["url"] for page in rows(OUTPUT)) == sorted(LINKS)
    assert [page["url"] for page in rows(OUTPUT)[: len(done)]] == [
        json.loads(line)["url"] for line in written.splitlines()
    ]


def test_a_refresh_goes_on_and_reports_each_change_once(release, state, web):
    found = {change["url"] for change in restore(release, "refresh", state)["changes"]}
    assert found == set(EDITED) - {RETRIED, IN_FLIGHT}
    move_cursors_here(state)
    serve(web, edited=True)
    assert skitter.refresh(state=state, proxy=web.origin, output=OUTPUT).run().complete
    # Two more were queued behind the request in flight.
    assert len(asked := pages_asked_for(web)) == len(set(asked) - found) == 4
    assert sorted(change["url"] for change in rows(OUTPUT)) == sorted(EDITED)
