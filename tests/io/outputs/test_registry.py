import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from skitter._io.outputs.registry import FORMATS, choose_output
from skitter._model.delivery import Destination
from skitter._model.errors import MissingExtraError, UsageError


def choose(target, kind="pages", fields=None, format=None):
    return choose_output(Destination(str(target), kind, fields), format)


@pytest.mark.parametrize("format", FORMATS)
def test_choosing_creates_nothing(tmp_path, monkeypatch, format):
    monkeypatch.chdir(tmp_path)
    chosen = choose("out", "broken" if format == "junit" else "pages", format=format)
    assert (chosen.label, chosen.shared) == (str(tmp_path / "out"), False)
    assert chosen.needs_exchange == format.startswith("warc")
    assert not list(tmp_path.iterdir())


def test_a_format_adds_the_fields_it_needs(tmp_path):
    assert choose(f"{tmp_path}/docs/", fields=["title"]).fields == ("title", "url", "markdown")
    assert choose(tmp_path / "a.sqlite", fields=["title"]).fields == ("title", "url")
    assert choose(tmp_path / "a.CSV", fields=["title"]).fields == ("title",)
    assert choose("-", "items").fields is None


@pytest.mark.parametrize(
    ("target", "kind", "format", "words"),
    [
        ("a.jsnol", "pages", None, "did you mean jsonl"),
        ("a", "pages", "parqet", "did you mean parquet"),
        ("redsi://127.0.0.1", "pages", None, "did you mean redis"),
        ("absent/a.csv", "pages", None, "no folder"),
        (".", "pages", None, "end it with /"),
        ("", "pages", None, "not a path"),
        ("a.warc.gz", "links", None, "holds pages"),
        ("docs/", "items", None, "holds pages"),
        ("-", "pages", "sqlite", "pipe"),
        ("a.csv?table=x", "pages", None, "SQLite"),
        ("kafka://127.0.0.1:9092", "pages", None, "topic"),
        ("redis://127.0.0.1?colour=red", "pages", None, "colour"),
        ("redis://127.0.0.1?stream=", "pages", None, "stream"),
        ("amqp://127.0.0.1:port", "pages", None, "write it like"),
        ("postgresql://127.0.0.1/db?tabel=x", "pages", None, "tabel"),
    ],
)
def test_a_bad_output_is_refused_with_the_way_out(tmp_path, monkeypatch, target, kind, format, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError) as refusal:
        choose(target, kind, format=format)
    assert words in f"{refusal.value} {refusal.value.hint}"


def test_a_state_is_never_overwritten(tmp_path):
    with closing(sqlite3.connect(tmp_path / "crawl.db")) as state:
        state.execute("PRAGMA application_id = 0x534B4954")
    for format in (None, "jsonl"):
        with pytest.raises(UsageError, match="state"):
            choose(tmp_path / "crawl.db", format=format)


@pytest.mark.parametrize("scheme", ["postgresql", "redis", "amqp", "kafka"])
@pytest.mark.parametrize(
    "password", ["hunter2", "hunter2/x", "hunter2#x", "hunter2?x=", "hunter2 x", "hunter2%zz"]
)
def test_no_label_or_error_shows_a_password(scheme, password):
    try:
        shown = choose(f"{scheme}://me:{password}@127.0.0.1:1/0").label
    except UsageError as error:
        shown = f"{error} {error.hint}"
    assert "hunter2" not in shown


def test_a_server_is_shared_and_labelled_by_its_table():
    chosen = choose("postgres://127.0.0.1:1,127.0.0.1:2/db?user=me@corp&password=hunter2&table=t")
    assert chosen.shared
    assert chosen.label.endswith("password=***&table=t")


def test_a_missing_extra_gives_the_install_line(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(MissingExtraError) as refusal:
        choose(tmp_path / "a.parquet")
    assert refusal.value.hint == "pip install 'pyarrow>=17'"


def test_a_plugin_is_found_by_scheme_or_extension(tmp_path, monkeypatch):
    (tmp_path / "tape_plugin.py").write_text("def make(destination): return destination")
    (tmp_path / "tape-1.dist-info").mkdir()
    (tmp_path / "tape-1.dist-info/METADATA").write_text("Name: tape\nVersion: 1\n")
    points = "[skitter.outputs]\ntape = tape_plugin:make\nbroken = tape_plugin:absent\n"
    (tmp_path / "tape-1.dist-info/entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    assert choose("tape://me:pw@deck").output.target == "tape://me:pw@deck"
    assert choose(tmp_path / "a.tape").output.target == str(tmp_path / "a.tape")
    with pytest.raises(UsageError, match="does not load"):
        choose("broken://deck")


def test_no_client_is_imported_until_it_is_needed():
    program = "import sys, skitter._io.outputs.registry, skitter._io.inputs.queues; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pyarrow", "psycopg", "redis", "pika", "confluent_kafka"} & set(loaded)
