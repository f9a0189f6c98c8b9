"""The same page gives the same content, however Skitter was built and whichever fields are asked for."""

import gzip
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import turbohtml

import skitter
from skitter._extract.content import read_content
from skitter._policy.changes import digest_of
from support.needs import need_compiled, need_data, need_site, pages_of

URL = "https://example.com/a/page"
READ = f"""
import pickle, sys, turbohtml
from skitter._extract.content import blocks, read_content
assert blocks.__file__.endswith(".py")
pages = pickle.load(sys.stdin.buffer)
pickle.dump([tuple(read_content(turbohtml.parse(page), {URL!r})) for page in pages], sys.stdout.buffer)
"""


@pytest.fixture(scope="module")
def pages():
    sets = (need_data(name) / "html" for name in ("extract_zyte", "extract_wcxb_dev", "extract_magic"))
    found = [gzip.decompress(file.read_bytes()) for folder in sets for file in sorted(folder.iterdir())[::20]]
    for site in ("postgresql-doc-15", "python3.11-doc", "openjdk-17-doc"):
        found += [file.read_bytes() for file in pages_of(need_site(site))[::25]]
    return [page.decode(errors="replace") for page in found]


def test_pure_python_agrees_with_the_compiled_modules(pages, tmp_path):
    need_compiled()
    shutil.copytree(
        Path(skitter.__file__).parent, tmp_path / "skitter", ignore=shutil.ignore_patterns("*.so")
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONHASHSEED": "7"}
    pure = subprocess.check_output([sys.executable, "-c", READ], input=pickle.dumps(pages), env=environment)
    for page, content in zip(pages, pickle.loads(pure), strict=True):
        assert read_content(turbohtml.parse(page), URL) == content


def test_the_digest_does_not_depend_on_whether_text_is_asked_for(pages):
    for page in pages:
        asked, unasked = (read_content(turbohtml.parse(page), URL, text=text) for text in (True, False))
        assert asked.markdown == unasked.markdown
        assert digest_of(asked.text) == digest_of(unasked.text)
