from contextlib import closing

import psycopg
import pytest

import skitter
from skitter._store.connect import connect
from skitter._store.database import Access
from skitter._store.reader import Reader


def administer(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


@pytest.mark.parametrize("character", "/?#@% ")
def test_a_password_that_is_not_encoded_is_refused_unseen(postgres, character):
    with pytest.raises(skitter.UsageError) as refusal:
        skitter.open(postgres.url.replace("skitter@", f"me:hunter{character}two@"))
    assert "hunter" not in str(refusal.value)
    assert "two" not in str(refusal.value)
    assert "percent-encode" in refusal.value.hint


def test_a_missing_database_and_an_unknown_option_are_named(postgres):
    with pytest.raises(skitter.StateError, match='database "postgres_absent" does not exist') as refusal:
        skitter.open(postgres.url + "_absent")
    assert "createdb" in refusal.value.hint
    with pytest.raises(skitter.UsageError, match='parameter: "sslmod"'):
        skitter.open(postgres.url + "?sslmod=require")


def test_a_database_that_cannot_hold_every_page_is_refused_before_the_first_request(web, postgres):
    administer(postgres.url, "CREATE DATABASE postgres_latin ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(skitter.StateError, match="LATIN1"):
        skitter.crawl(web.url, state=postgres.url + "_latin").run()
    assert web.log == []


def test_a_user_needs_only_a_schema_and_its_password_is_not_stored(web, postgres):
    web.tree(3)
    admin = postgres.new_database()
    administer(admin, "CREATE ROLE tenant LOGIN PASSWORD 'hunter/2'")
    url = admin.replace("skitter@", "tenant:hunter%2F2@")
    with pytest.raises(skitter.StateError, match="permission denied") as refusal:
        skitter.crawl(web.url, state=url).run()
    assert "skitter_default" in refusal.value.hint
    administer(admin, "CREATE SCHEMA skitter_default AUTHORIZATION tenant")
    summary = skitter.crawl(web.url, state=url, output=f"{url}?table=skitter_default.mine", delay=0).run()
    assert summary.pages == 3
    skitter.copy(url, "copy.skitter")
    with open("copy.skitter", "rb") as file:
        assert b"hunter" not in file.read() + repr(summary).encode()


def test_a_wrong_name_lists_the_crawls_that_are_there(web, postgres):
    web.page("/")
    url = postgres.new_database()
    skitter.crawl(web.url, state=url, name="docs", delay=0).run()
    with pytest.raises(skitter.UsageError, match="no crawl at") as refusal:
        skitter.open(url)
    assert refusal.value.hint.endswith("--name: docs")


def test_a_table_without_statistics_is_not_read_whole(web, postgres):
    web.tree(300)
    state = postgres.new_database()
    skitter.crawl(web.url, state=state, delay=0).run()
    rows_read = """SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid)) FROM pg_index
        WHERE indrelid = 'page_rows'::regclass"""
    look_up = """SELECT p.url FROM v CROSS JOIN pages p
        WHERE p.digest = v.digest AND duplicate_of IS NULL AND superseded = 0"""
    with closing(connect(state, "default", Access.READ)) as db, db.snapshot():
        assert db.query_each("digest BLOB", look_up, [(b"absent",)]) == []
        assert next(Reader(db).pages({"body"})).seq == 1
        assert 0 < db.query(rows_read)[0][0] < 50
