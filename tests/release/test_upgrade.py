"""A refresh after an upgrade reports what the site changed, and no more. The files in finished/ are never changed."""

import gzip
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

import skitter
from release.finished_crawls import FINISHED, NAMES, SITE, crawl, serve
from skitter._model.editions import is_outdated
from skitter._model.packing import unpack
from skitter._model.records import Content
from skitter._store.connect import connect
from skitter._store.database import Access

pytestmark = pytest.mark.parametrize(
    "release", [*sorted(f.name for f in FINISHED.iterdir()), "another model"]
)

ANOTHER_MODEL = """
_read = read_content
def read_content(*arguments, **options):
    found = _read(*arguments, **options)
    return found._replace(markdown=found.markdown.replace("tea", "**tea**"))
"""


def store(release, flag, state, proxy):
    if release == "another model":
        package = shutil.copytree(Path(skitter.__file__).parent, Path("other", "skitter"))
        with open(package / "_extract" / "content" / "__init__.py", "a") as source:
            source.write(ANOTHER_MODEL)
        crawl(sys.executable, state, proxy, flag, env=os.environ | {"PYTHONPATH": os.path.abspath("other")})
    else:
        Path("old.skitter").write_bytes(
            gzip.decompress((FINISHED / release / f"{flag[2:]}.sqlite.gz").read_bytes())
        )
        skitter.copy("old.skitter", state)


def refresh(state, proxy):
    """The lines that each changed page lost and gained, and the summary's notes."""
    run = skitter.refresh(state=state, proxy=proxy.origin, fields="url,diff")
    diffs = {page.url.removeprefix(SITE): page.diff.splitlines()[2:] for page in run}
    return {name: [x for x in lines if x[0] in "+-"] for name, lines in diffs.items()}, run.summary.notes


def outdated_pages(state):
    """Those that another edition of the extractor read."""
    with closing(connect(state, "default", Access.READ)) as db:
        rows = db.query("SELECT url, content_type, content FROM pages")
    return {url.removeprefix(SITE) for url, kind, blob in rows if is_outdated(unpack(blob, Content), kind)}


DEARER = ["-A tin costs 5 crowns.", "+A tin costs 7 crowns."]


def test_with_bodies_only_real_changes_are_reported(release, state, web):
    store(release, "--bodies", state, web)
    serve(web, token=2, edited=["edited"], retitled=["retitled"])
    renamed = ["-Title: retitled", "+Title: retitled, renamed"]
    assert refresh(state, web) == ({"edited": DEARER, "retitled": renamed}, ())
    assert web.seen(SITE + "tagged")[-1].status == 304
    serve(web, token=3, edited=["edited", "tagged", "token"], retitled=["retitled"])
    assert refresh(state, web) == ({"tagged": DEARER, "token": DEARER}, ())


def test_without_bodies_the_first_visit_sets_a_baseline_and_says_so(release, state, web):
    store(release, "--no-bodies", state, web)
    outdated = outdated_pages(state)
    # A model for HTML has no say in how a feed is read. The latest release may read both as this code does.
    known = {"8155593": set(NAMES), "another model": set(NAMES) - {"feed"}}
    if release in known:
        assert outdated == known[release]
    serve(web, token=2, edited=["edited"], retitled=["retitled"])
    changes, notes = refresh(state, web)
    assert set(changes) == {"retitled"} | ({"edited"} - outdated)
    baselines = len(outdated - {"retitled"})
    assert [(note.split()[0], "a new baseline" in note) for note in notes] == [(str(baselines), True)] * bool(
        baselines
    )
    assert refresh(state, web) == ({}, ())
    assert web.seen(SITE + "tagged")[-1].status == 304
    serve(web, token=3, edited=["edited", "tagged", "token"], retitled=["retitled"])
    assert refresh(state, web) == ({"tagged": DEARER, "token": DEARER}, ())
