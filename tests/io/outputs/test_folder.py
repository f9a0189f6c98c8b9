import itertools
import shutil
import unicodedata

import pytest
import yaml

from skitter._io.outputs.folder import page_path
from skitter._model.errors import OutputError


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("https://a.test/", "a.test/index.md"),
        ("https://a.test/guide/intro.html", "a.test/guide/intro.html.md"),
        ("http://127.0.0.1:8000/a/", "127.0.0.1+8000/a/index.md"),
        ("https://a.test/%E4%B8%AD%E6%96%87?page=2", "a.test/中文_page_2~"),
    ],
)
def test_a_path_is_readable(url, path):
    assert page_path(url).startswith(path)


def test_every_url_gets_its_own_file_inside_the_folder(feed, tmp_path):
    origins = ["https://a.test", "http://a.test", "https://a.test:80", "http://[::1]:81", "https://.."]
    pieces = [
        "",
        "a",
        "A",
        "%61",
        "a.md",
        "a.md_",
        "index",
        "..",
        "%2e%2e%2f",
        "%00",
        "?",
        "é" * 300,
        "_",
        "a/" * 400,
    ]
    urls = {f"{origin}/{one}/{two}" for origin, one, two in itertools.product(origins, pieces, pieces)}
    root = tmp_path / "docs"
    feed.send(feed.output(f"{root}/", "pages", ["url"]), feed.items(*({"url": url} for url in urls)))
    files = [str(path.relative_to(root)) for path in tmp_path.rglob("*") if path.is_file()]
    assert len({unicodedata.normalize("NFD", name).casefold() for name in files}) == len(urls)


def test_front_matter_holds_any_title(feed, tmp_path):
    row = {"url": "https://a.test/a", "title": 'no: "x"\n---\n\x1b[2J\x85 中文', "language": "no"}
    feed.send(feed.output(f"{tmp_path}/", "pages", list(row)), feed.items(row | {"markdown": "# A\ud800"}))
    front, _, body = (tmp_path / "a.test/a.md").read_text().partition("\n---\n\n")
    assert (yaml.safe_load(front), body) == (row, "# A\ufffd\n")


def test_it_resumes_and_a_deleted_folder_is_rebuilt(feed, tmp_path):
    output = feed.output(f"{tmp_path}/docs/", "pages")
    _, (bookmark, _) = feed.send(output, feed.pages(1), feed.pages(2))
    assert feed.send(output, feed.pages(2, 3), after=bookmark)[0]
    assert sorted(path.name for path in tmp_path.rglob("*") if path.is_file()) == ["1.md", "2.md", "3.md"]
    shutil.rmtree(tmp_path / "docs")
    assert not feed.send(output, after=bookmark)[0]


def test_a_second_writer_is_refused(feed, tmp_path):
    feed.output(f"{tmp_path}/", "pages").open(None)
    with pytest.raises(OutputError, match="another crawl"):
        feed.send(feed.output(f"{tmp_path}/", "pages"))


def test_a_folder_that_fails_to_open_is_not_left_locked(feed, tmp_path):
    output = feed.output(f"{tmp_path}/site/", "pages")
    (in_the_way := tmp_path / "site" / ".skitter.part").mkdir(parents=True)
    with pytest.raises(OutputError, match="cannot write"):
        feed.send(output, feed.pages(1))
    in_the_way.rmdir()
    assert feed.send(output, feed.pages(1))[1]
