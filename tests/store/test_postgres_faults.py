"""PostgreSQL when it is slow, read-only for a moment, or given more than an index holds."""

import os
import threading

import psycopg
import pytest

import skitter
from support.command import fates, wait_until
from support.web import Reply, html


@pytest.fixture
def state(postgres):
    return postgres.new_database()


def sql(state):
    return psycopg.connect(
        state, autocommit=True, options="-c search_path=skitter_default -c default_transaction_read_only=off"
    )


def test_every_table_has_a_primary_key(web, state):
    skitter.crawl(web.url, state=state).run()
    with sql(state) as db:
        keyed = dict(
            db.execute("""SELECT relname, EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)
            FROM pg_class c WHERE relnamespace = 'skitter_default'::regnamespace AND relkind = 'r'""").fetchall()
        )
    assert len(keyed) > 15 and all(keyed.values()), keyed


def test_a_seed_or_a_link_that_no_index_could_hold_is_refused_alone(web, state):
    long = os.urandom(1800).hex()
    web.page("/", [f"http://{long}.test/"])
    web.replies("/moved/", Reply(302, {"Location": f"/x{long}/"}))
    web.page(f"/x{long}/")
    summary = skitter.crawl([web.url, f"{web.url}{long}/", f"{web.url}moved/"], state=state, delay=0).run()
    assert (summary.complete, summary.pages) == (True, 2)
    assert fates(state)[f"{web.url}{long}/"]["reason"] == "url_too_long"


def test_a_worker_joins_though_the_database_takes_longer_than_its_lease(web, state):
    web.tree(4)
    skitter.crawl(web.url, state=state, max_pages=1).run()
    with sql(state) as db:
        db.execute("""CREATE SEQUENCE joins; CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(1.3) WHERE nextval(''joins'') = 1; RETURN NULL; END';
            CREATE TRIGGER slow AFTER INSERT ON workers EXECUTE FUNCTION slow()""")
    assert skitter.crawl(state=state, max_pages=9, lease="1s", delay=0).run().pages == 4


def test_a_database_that_is_read_only_for_a_moment_is_waited_for(web, state, caplog):
    gate = threading.Event()
    web.page("/", ["/late"])
    web.handlers["/late"] = lambda seen: gate.wait(60) and Reply(body=html("Late"))
    crawl = skitter.crawl(web.url, state=state, delay=0, output="a.jsonl")
    (running := threading.Thread(target=crawl.run)).start()
    wait_until(lambda: web.seen("/late"))
    with sql(state) as db:
        db.execute(f"""ALTER DATABASE {db.info.dbname} SET default_transaction_read_only = on""")
        db.execute("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND pid <> pg_backend_pid()""")
        gate.set()
        wait_until(lambda: "read-only" in caplog.text or not running.is_alive())
        db.execute(f"ALTER DATABASE {db.info.dbname} RESET default_transaction_read_only")
    running.join()
    assert crawl.summary.complete and crawl.summary.pages == 2


def test_so_is_one_that_is_read_only_when_a_worker_starts(web, state, caplog):
    web.page("/")
    with sql(state) as db:
        db.execute(f"ALTER DATABASE {db.info.dbname} SET default_transaction_read_only = on")
        db.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        crawl = skitter.crawl(web.url, state=state, output=state)
        (running := threading.Thread(target=crawl.run)).start()
        wait_until(lambda: "read-only" in caplog.text or not running.is_alive())
        db.execute(f"ALTER DATABASE {db.info.dbname} RESET default_transaction_read_only")
    running.join()
    assert crawl.summary.pages == 1 and not crawl.summary.undelivered
