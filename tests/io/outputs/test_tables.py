import random
import sqlite3
from contextlib import closing

import psycopg
import pytest

from skitter._model.delivery import Record
from skitter._model.errors import OutputError, OutputUnavailableError


def query(target, statement):
    if target.startswith("postgresql"):
        connection = psycopg.connect(target, autocommit=True)
    else:
        connection = sqlite3.connect(target, isolation_level=None)
    with closing(connection):
        cursor = connection.execute(statement)
        names = [column[0] for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in cursor] if names else None


@pytest.fixture(params=["sqlite", "postgres"])
def target(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return str(tmp_path / "a.sqlite")


def test_a_batch_sent_twice_leaves_one_row_for_each_url(feed, target):
    output = feed.output(target, "pages")
    _, (bookmark, _) = feed.send(output, feed.pages(1), feed.pages(2))
    newer = Record("other-id", {"url": "https://a.test/2", "seq": 3, "markdown": "a\0\ud800\\N\t"})
    assert feed.send(output, [*feed.pages(2), newer], after=bookmark)[0]
    assert query(target, "SELECT seq, markdown FROM pages ORDER BY seq") == [
        {"seq": 1, "markdown": "# 1"},
        {"seq": 3, "markdown": "a\ufffd\ufffd\\N\t"},
    ]


def test_a_very_long_url_is_a_key_too(feed, target):
    url = "https://a.test/" + random.Random(1).randbytes(5000).hex()
    feed.send(feed.output(target, "pages", ["url"]), feed.items({"url": url}), feed.items({"url": url}))
    assert query(target, "SELECT * FROM pages") == [{"url": url}]


@pytest.mark.parametrize("damage", ["DROP TABLE pages", "DELETE FROM pages"])
def test_a_dropped_or_emptied_table_is_rebuilt(feed, target, damage):
    _, (bookmark,) = feed.send(feed.output(target, "pages"), feed.pages(1))
    query(target, damage)
    assert not feed.send(feed.output(target, "pages"), after=bookmark)[0]
    assert query(target, "SELECT url, title FROM pages") == []


def test_a_table_dropped_during_the_crawl_asks_to_be_reopened(feed, target):
    output = feed.output(target, "pages")
    output.open(None)
    query(target, "DROP TABLE pages")
    with pytest.raises(OutputUnavailableError):
        output.write(feed.pages(1))


def test_every_field_name_gets_a_column_of_its_own(feed, target):
    names = [
        "name",
        "Name",
        "_id",
        "_ID",
        "",
        "xmin",
        "rowid",
        "OID",
        "%s",
        "$1",
        "?",
        "a\0b",
        'x"); DROP TABLE items;--',
    ]
    names += ["old", "new", "长" * 40 + "1", "长" * 40 + "2"]
    row = {name: f"value {n}" for n, name in enumerate(names)}
    _, (bookmark,) = feed.send(feed.output(target), feed.items(row))
    feed.send(feed.output(target), feed.items(dict(reversed(row.items())), {}, start=1), after=bookmark)
    first, second, _ = query(target, "SELECT * FROM items ORDER BY _id")
    assert list(first.values())[1:] == list(second.values())[1:] == list(row.values())


def test_late_and_mixed_fields_lose_nothing(feed, target):
    first = {"price": 1, "code": 7, "stock": None, "long": 2**60, "tags": ["a"]}
    second = {"price": 1.5, "code": "x", "stock": 3, "long": 0.5, "tags": "b", "late": 2**70}
    feed.send(feed.output(f"{target}?table=shop"), feed.items(first), feed.items(second, start=1))
    one, two = query(target, "SELECT * FROM shop ORDER BY _id")
    assert (one["price"], str(one["code"]), int(one["long"]), one["tags"]) == (1, "7", 2**60, '["a"]')
    assert (two["price"], two["code"], two["stock"], two["late"]) == (1.5, "x", 3, str(2**70))


def test_a_table_of_another_shape_is_refused_untouched(feed, target):
    query(target, "CREATE TABLE pages (url text, body text)")
    query(target, "INSERT INTO pages VALUES ('a', 'b')")
    with pytest.raises(OutputError, match="another shape"):
        feed.send(feed.output(target, "pages"))
    assert query(target, "SELECT * FROM pages") == [{"url": "a", "body": "b"}]


def test_a_table_made_by_the_user_keeps_its_own_columns(feed, target):
    query(target, "CREATE TABLE pages (url text PRIMARY KEY, note text)")
    query(target, "INSERT INTO pages VALUES ('https://a.test/1', 'mine')")
    feed.send(feed.output(target, "pages", ["seq"]), feed.pages(1))
    assert query(target, "SELECT note, seq FROM pages") == [{"note": "mine", "seq": 1}]


def test_a_deleted_sqlite_file_is_rebuilt_and_a_foreign_one_is_refused(feed, tmp_path):
    path = tmp_path / "a.sqlite"
    _, (bookmark,) = feed.send(feed.output(path, "pages"), feed.pages(1))
    path.unlink()
    assert not feed.send(feed.output(path, "pages"), after=bookmark)[0]
    path.write_text("my notes " * 100)
    with pytest.raises(OutputError, match="not a database"):
        feed.send(feed.output(path, "pages"))
    assert path.read_text() == "my notes " * 100


def test_postgres_stops_and_returns(feed, postgres):
    url = postgres.new_database()
    output = feed.output(url, "pages")
    output.open(None)
    bookmark = output.write(feed.pages(1))
    postgres.stop()
    try:
        with pytest.raises(OutputUnavailableError):
            output.write(feed.pages(2))
        output.close()
        with pytest.raises(OutputUnavailableError):
            output.open(bookmark)
    finally:
        postgres.start()
    assert feed.send(output, feed.pages(2), after=bookmark)[0]
    assert query(url, "SELECT seq FROM pages ORDER BY seq") == [{"seq": 1}, {"seq": 2}]


def test_a_wrong_postgres_password_is_fatal_and_not_shown(feed, postgres):
    with pytest.raises(OutputError) as refusal:
        feed.send(feed.output(postgres.url.replace("skitter@", "nobody:hunter2@")))
    assert refusal.type is OutputError
    assert "hunter2" not in str(refusal.value)
