"""A crawl stored by any release opens whole, and goes on. The files in formats/ are never changed."""

import json
import shutil

import pytest

import skitter
from release.sample_crawl import FORMATS, SCRAPING, SEED, SITE, contents, serve
from skitter._store.schema import FORMAT


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_crawl_opens_whole_and_resumes(version, state):
    folder = FORMATS / str(version)
    if state.startswith("postgresql:"):
        import psycopg

        with psycopg.connect(state) as connection:
            connection.execute((folder / "state.sql").read_text())
    else:
        shutil.copy(folder / "state.sqlite", state)
    expected, found = json.loads((folder / "contents.json").read_text()), contents(state)
    assert found["html"] == expected.pop("html")
    for kind, rows in expected.items():
        # A later release may add fields.
        assert [{name: row[name] for name in rows[0]} for row in found[kind]] == rows, kind
    assert expected["changes"] and expected["items"]

    with serve(SITE) as (options, asked):
        assert skitter.crawl(state=state, max_pages=None, **options).run().complete
        assert asked and not {page["url"] for page in expected["pages"]} & set(asked)
        skitter.crawl(SEED, state="anew.skitter", sitemaps=False, **SCRAPING, **options).run()
    resumed, anew = contents(state), contents("anew.skitter")
    for kind in ("pages", "items"):
        assert sorted(row["url"] for row in resumed[kind]) == sorted(row["url"] for row in anew[kind])
