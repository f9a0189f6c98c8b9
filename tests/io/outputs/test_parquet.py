import subprocess
import sys

import pyarrow.parquet
import pytest

from skitter._model.errors import OutputError
from skitter._model.fields import FIELD_TYPES


@pytest.mark.parametrize("kind", [*FIELD_TYPES, "items"])
def test_no_records_make_a_valid_file(feed, tmp_path, kind):
    feed.send(feed.output(tmp_path / "a.parquet", kind))
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet").num_rows == 0


def test_pages_have_their_declared_types(feed, tmp_path):
    row = {"seq": 1, "title": "a\0\ud800", "links": ["x"], "headers": {"a": "b"}, "rank": 1, "status": None}
    feed.send(feed.output(tmp_path / "a.parquet", "pages", list(row)), feed.items(row))
    table = pyarrow.parquet.read_table(tmp_path / "a.parquet")
    assert table.to_pylist() == [row | {"title": "a\ufffd\ufffd", "headers": '{"a":"b"}'}]
    assert [str(table.schema.field(name).type) for name in ("rank", "status")] == ["double", "int64"]


def test_late_and_mixed_fields_lose_nothing(feed, tmp_path):
    first = {"price": 1, "code": 7, "long": 2**60, "tags": ["a"], "huge": 2**70, "odd": ["a"]}
    second = {"price": 1.5, "code": "x", "long": 0.5, "tags": [], "late": True, "odd": [1]}
    feed.send(feed.output(tmp_path / "a.parquet"), feed.items(first), feed.items(second))
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pydict() == {
        "price": [1.0, 1.5],
        "code": ["7", "x"],
        "long": [str(2**60), "0.5"],
        "tags": [["a"], []],
        "huge": [str(2**70), None],
        "odd": ['["a"]', "[1]"],
        "late": [None, True],
    }


def test_a_large_output_is_written_in_groups(feed, tmp_path):
    batch = feed.items({"markdown": "x" * 9_000_000})
    feed.send(feed.output(tmp_path / "a.parquet", "pages"), *[batch] * 4)
    assert pyarrow.parquet.read_metadata(tmp_path / "a.parquet").num_row_groups == 2


def test_kills_keep_the_old_file_and_pile_up_no_drafts(feed, tmp_path):
    path = tmp_path / "a.parquet"
    _, (bookmark,) = feed.send(feed.output(path, "pages"), feed.pages(1))
    killed = f"""
import os
from skitter._io.outputs.registry import *
from skitter._model.delivery import *
output = choose_output(Destination({str(path)!r}, "pages")).output
output.open(None)
output.write([Record("2", dict(markdown="x" * 20_000_000))])
os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9
    assert pyarrow.parquet.read_table(path)["seq"].to_pylist() == [1]
    assert not feed.send(feed.output(path, "pages"), feed.pages(1, 2), after=bookmark)[0]
    assert pyarrow.parquet.read_table(path)["seq"].to_pylist() == [1, 2]
    assert list(tmp_path.iterdir()) == [path]


def test_a_second_writer_is_refused(feed, tmp_path):
    feed.output(tmp_path / "a.parquet").open(None)
    with pytest.raises(OutputError, match="another crawl"):
        feed.send(feed.output(tmp_path / "a.parquet"))
