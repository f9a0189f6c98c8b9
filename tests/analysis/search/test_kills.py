import os
import random
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import skitter as library
from support.killing import kill_repeatedly
from support.web import Reply

PAGES = 120
KILLS = int(os.environ.get("TEST_KILLS", 2))
# A search that kills itself before its nth commit. Transactions are small, and spill to the file before they end.
DYING_SEARCH = """
import itertools, os, signal, sqlite3, sys
import skitter
from skitter._analysis.search import indexer

indexer.MOST_ROWS = 7
commits, connect = itertools.count(1), sqlite3.connect

def watch(statement):
    if statement == "COMMIT" and next(commits) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

def watched(name, **options):
    db = connect(name, **options)
    if "-search" in name:
        db.execute("PRAGMA cache_size = 1")
        db.set_trace_callback(watch)
    return db

sqlite3.connect = watched
skitter.open(sys.argv[1]).search("word1")
"""


def publish(web, edition):
    for number in range(PAGES):
        chance = random.Random(number + edition * PAGES * (number % 2))
        text = " ".join(f"word{chance.randrange(300)}" for _ in range(60))
        links = [f"/{child}" for child in range(3 * number + 1, min(3 * number + 4, PAGES))]
        web.page(f"/{number or ''}", links, text=text, wait=0.01)
        if edition and number > 60 and number % 5 == 0:
            web.replies(f"/{number}", Reply(404))


def index_of(state):
    """Every page, every place of every word, and some rankings."""
    with library.open(state) as stored:
        rankings = [stored.search(f"word{number}", limit=50) for number in range(5)]
    with closing(sqlite3.connect(f"{state}-search")) as db:
        contents = [db.execute("SELECT url, title, digest, packed FROM pages ORDER BY url").fetchall()]
        for table in ("texts", "titles"):
            db.execute(f"CREATE VIRTUAL TABLE temp.{table}_words USING fts5vocab(main, {table}, instance)")
            sql = f"SELECT url, term, col, offset FROM {table}_words LEFT JOIN pages ON id = doc ORDER BY 1, 2, 3, 4"
            contents.append(db.execute(sql).fetchall())
    return contents, rankings


def test_after_kills_during_crawl_refresh_and_indexing_the_index_is_that_of_a_clean_run(web):
    state, chance = "killed.skitter", random.Random(1)

    def search_until(commit):
        return subprocess.run([sys.executable, "-c", DYING_SEARCH, state, str(commit)]).returncode

    def kill_searches():
        codes = [search_until(chance.randint(2, 4)) for _ in range(KILLS)]
        assert codes[0] == -signal.SIGKILL
        assert set(codes) <= {0, -signal.SIGKILL}

    publish(web, 0)
    library.crawl(web.url, state="clean.skitter", delay=0).run()
    flags = ["--state", state, "--delay", 0, "--host-concurrency", 2]
    start = len(web.log)
    kill_repeatedly(["crawl", web.url, *flags], lambda: len(web.log) - start, PAGES, KILLS, seed=1)
    library.crawl(web.url, state=state, delay=0).run()
    kill_searches()
    assert index_of(state) == index_of("clean.skitter")

    publish(web, 1)
    library.refresh(state="clean.skitter").run()
    os.remove("clean.skitter-search")
    start = len(web.log)
    kill_repeatedly(["refresh", *flags], lambda: len(web.log) - start, PAGES // 2, KILLS, seed=2)
    search_until(2)
    library.refresh(state=state).run()
    kill_searches()
    contents, rankings = index_of(state)
    assert (contents, rankings) == index_of("clean.skitter")
    assert len(contents[0]) == PAGES - 11 and all(rankings)
