"""JSON Lines, JSON, CSV and TSV, to files and to streams."""

import contextlib
import csv
import datetime
import gzip
import io
import json
import os
import re
import resource
import subprocess
import sys
import tty
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skitter._model.errors import OutputError, OutputUnavailableError


def lines(data):
    return [json.loads(line) for line in data.decode().splitlines()]


def table(data, delimiter=","):
    return list(csv.DictReader(io.StringIO(data.decode(), newline=""), delimiter=delimiter))


READERS = {
    "jsonl": lines,
    "jsonl.gz": lambda data: lines(gzip.decompress(data)),
    "jsonl.zst": lambda data: lines(zstandard.open(io.BytesIO(data)).read()),
    "json": json.loads,
    "csv": table,
    "tsv": lambda data: table(data, "\t"),
}
ROWS = [{"url": f"u{n}", "text": f'line "{n}",\r\n\t中文\u2028\x85'} for n in range(4)]
each_format = pytest.mark.parametrize("format", READERS)


@each_format
def test_a_kill_at_any_byte_leaves_each_record_once(feed, tmp_path, format):
    path = tmp_path / f"a.{format}"
    first, second = feed.items(*ROWS[:2]), feed.items(*ROWS[2:])
    _, (bookmark, _) = feed.send(feed.output(path), first, second)
    whole = path.read_bytes()
    for size in range(bookmark["offset"], len(whole) + 1):
        path.write_bytes(whole[:size])
        assert feed.send(feed.output(path), second, after=json.loads(json.dumps(bookmark)))[0]
        assert READERS[format](path.read_bytes()) == ROWS


@each_format
@pytest.mark.parametrize("damage", ["deleted", "shortened", "zeroed", "other fields"])
def test_a_file_that_no_longer_matches_is_rebuilt(feed, tmp_path, format, damage):
    path = tmp_path / f"a.{format}"
    _, (bookmark,) = feed.send(feed.output(path), feed.items(*ROWS))
    if damage == "deleted":
        path.unlink()
    elif damage == "shortened":
        path.write_bytes(path.read_bytes()[:20])
    elif damage == "zeroed":
        path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    fields = ["text", "url"] if damage == "other fields" else None
    assert not feed.send(feed.output(path, fields=fields), feed.items(*ROWS), after=bookmark)[0]
    assert READERS[format](path.read_bytes()) == ROWS


@each_format
def test_a_file_deleted_during_the_crawl_is_rebuilt(feed, tmp_path, format):
    path = tmp_path / f"a.{format}"
    output = feed.output(path)
    output.open(None)
    bookmark = output.write(feed.items(*ROWS[:2]))
    path.unlink()
    with pytest.raises(OutputUnavailableError):
        output.write(feed.items(*ROWS[2:]))
    output.close()
    assert not feed.send(output, feed.items(*ROWS), after=bookmark)[0]
    assert READERS[format](path.read_bytes()) == ROWS


@each_format
def test_no_records_make_a_valid_file(feed, tmp_path, format):
    path = tmp_path / f"a.{format}"
    _, (bookmark,) = feed.send(feed.output(path, "pages"), [])
    assert READERS[format](path.read_bytes()) == []
    feed.send(feed.output(path, "pages"), feed.pages(1), after=bookmark)
    assert len(READERS[format](path.read_bytes())) == 1


@each_format
def test_a_second_writer_is_refused_and_harms_nothing(feed, tmp_path, format):
    path = tmp_path / f"a.{format}"
    first = feed.output(path)
    first.open(None)
    first.write(feed.items({"a": "1"}))
    first.write(feed.items({"a": "2", "late": "x"}))
    with pytest.raises(OutputError, match="another crawl"):
        feed.send(feed.output(path))
    first.close()
    assert [row["a"] for row in READERS[format](path.read_bytes())] == ["1", "2"]


def test_a_full_disk_is_fatal_and_leaves_no_torn_line(feed, tmp_path):
    path = tmp_path / "a.jsonl"
    output = feed.output(path)
    output.open(None)
    output.write(feed.items(*ROWS))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, limits[1]))
    try:
        with pytest.raises(OutputError, match="too large"):
            output.write(feed.items({"text": "x" * 3_000_000}))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert lines(path.read_bytes()) == ROWS


def test_any_value_becomes_valid_json(feed, tmp_path):
    row = {"a": "\ud800", None: float("nan"), "b": {1}, "c": datetime.date(2020, 1, 2), "d": 2**70, "e": 1j}
    feed.send(feed.output(tmp_path / "a.jsonl"), feed.items(row))
    assert lines((tmp_path / "a.jsonl").read_bytes()) == [
        {"a": "\ufffd", "null": None, "b": [1], "c": "2020-01-02", "d": 2**70, "e": "1j"}
    ]


AWKWARD = st.text(',;"\r\n\t a', max_size=5).map(lambda text: f"x{text}")


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(AWKWARD, AWKWARD, max_size=3), max_size=6))
def test_late_columns_read_back_equal_across_runs(feed, tmp_path, rows):
    path, bookmark = tmp_path / "a.csv", None
    rows = [*rows, {"last": "x"}]
    for row in rows:
        _, (bookmark,) = feed.send(feed.output(path), feed.items(row), after=bookmark)
    columns = {name for row in rows for name in row}
    assert table(path.read_bytes()) == [{name: row.get(name, "") for name in columns} for row in rows]


def test_a_kill_around_a_csv_rewrite_is_repaired(feed, tmp_path):
    path = tmp_path / "a.csv"
    _, (bookmark,) = feed.send(feed.output(path), feed.items({"a": 1}))
    killed = f"""
import os
from skitter._io.outputs.registry import *
from skitter._model.delivery import *
os.replace = lambda *paths: os._exit(9)
output = choose_output(Destination({str(path)!r}, "items")).output
output.open({bookmark!r})
output.write([Record("2", dict(b=2))])
"""
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9
    assert feed.send(feed.output(path), feed.items({"b": 2}), after=bookmark)[0]
    assert list(tmp_path.iterdir()) == [path]
    assert not feed.send(feed.output(path), feed.items({"a": 1}, {"b": 2}), after=bookmark)[0]
    assert path.read_bytes() == b"a,b\r\n1,\r\n,2\r\n"


def test_formulas_stay_text_and_numbers_stay_numbers(feed, tmp_path):
    values = ["=1+1", "+x", "-2+3", "@a", " =1", "\t1", -5, -0.5, "-7", True, None, ["=a"]]
    feed.send(feed.output(tmp_path / "a.csv"), feed.items(*({"=name": value} for value in values)))
    cells = [row["'=name"] for row in table((tmp_path / "a.csv").read_bytes())]
    assert cells == ["'=1+1", "'+x", "'-2+3", "'@a", "' =1", "'\t1", "-5", "-0.5", "-7", "true", "", '["=a"]']


def test_more_columns_than_a_spreadsheet_has_are_refused(feed, tmp_path):
    with pytest.raises(OutputError, match="16,384"):
        feed.send(feed.output(tmp_path / "a.csv"), feed.items(dict.fromkeys(map(str, range(20_000)))))


@pytest.mark.parametrize("format", ["jsonl", "json", "csv"])
def test_a_replaced_stdout_gets_everything_on_every_run(feed, format):
    output = feed.output("-", format=format)
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        resumed, _ = feed.send(output, feed.items({"a": "1"}), feed.items({"b": "2"}), after={})
    assert not resumed
    assert [row.get("b") or None for row in READERS[format](stdout.getvalue().encode())] == [None, "2"]


@pytest.mark.parametrize("format", ["jsonl", "json", "csv", "tsv"])
def test_a_terminal_gets_no_control_code(feed, format):
    screen, device = os.openpty()
    tty.setraw(device)
    with open(device, "w") as terminal, contextlib.redirect_stdout(terminal):
        feed.send(feed.output("-", format=format), feed.items({"\x1b[2J": "\x9b31m\x7f\x07\u202eend"}))
        shown = b""
        while b"end" not in shown:
            shown += os.read(screen, 1000)
    os.close(screen)
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", shown.decode().replace("\r\n", "\n"))


def test_a_closed_pipe_is_left_to_the_caller(feed):
    reader, writer = os.pipe()
    os.close(reader)
    pipe = io.TextIOWrapper(io.FileIO(writer, "w"))
    with pipe, contextlib.redirect_stdout(pipe), pytest.raises(BrokenPipeError):
        feed.send(feed.output("-"), feed.items(*ROWS))


def test_a_fifo_is_written_as_a_stream(feed, tmp_path):
    os.mkfifo(tmp_path / "a.csv")
    with ThreadPoolExecutor() as pool:
        read = pool.submit((tmp_path / "a.csv").read_bytes)
        feed.send(feed.output(tmp_path / "a.csv"), feed.items(*ROWS))
        assert table(read.result()) == ROWS


def test_an_inherited_descriptor_is_appended_to(feed, tmp_path):
    with open(tmp_path / "log", "ab", buffering=0) as log:
        log.write(b"{}\n")
        feed.send(feed.output(f"/dev/fd/{log.fileno()}"), feed.items(*ROWS))
    assert lines((tmp_path / "log").read_bytes()) == [{}, *ROWS]
