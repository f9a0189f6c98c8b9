import os
import subprocess
import sys
from datetime import date

import pytest

from skitter._extract.extractors import Extractors
from skitter._model.errors import UsageError
from skitter._model.extraction import Extracted, Link, Source
from skitter._model.reasons import PageError, Reason

SOURCE = Source("https://example.com/x", "text/csv", b"a,b")


def exact(source):
    return Extracted("exact", links=["/next"], metadata={"on": date(2020, 1, 2)})


def family(source):
    return Extracted("family")


def test_the_most_specific_user_extractor_wins():
    extractors = Extractors({"text/*": family, "Text/CSV": exact, "a/b": "os.path:join"})
    assert extractors.find("text/csv") is exact
    assert extractors.find("text/plain") is extractors.find_plugin("text/plain") is family
    assert extractors.find("a/b") is os.path.join
    assert extractors.find("application/ld+json") is extractors.find("application/json") is not None
    assert extractors.find_plugin("application/json") is extractors.find("application/zip") is None


def test_a_result_is_made_safe_to_store():
    result = Extractors({}).run(exact, SOURCE)
    assert (result.links, result.metadata) == ([Link("/next")], {"on": "2020-01-02"})


@pytest.mark.parametrize(
    "plugin",
    [
        lambda source: 1 / 0,
        lambda source: sys.exit(1),
        lambda source: "text",
        lambda source: Extracted(b"bytes"),
        lambda source: Extracted(links=[Link(None)]),
        lambda source: Extracted(metadata={"x": object()}),
    ],
)
def test_a_faulty_plugin_fails_its_page(plugin):
    with pytest.raises(PageError, match="text/csv") as caught:
        Extractors({}).run(plugin, SOURCE)
    assert caught.value.reason is Reason.USER_CODE


@pytest.mark.parametrize("user", [{"csv": exact}, {"a/b": "no_such_module:f"}, {"a/b": "os:sep"}, {"a/b": 3}])
def test_a_bad_plugin_is_refused(user):
    with pytest.raises(UsageError):
        Extractors(user)


def test_entry_points_come_between_the_user_and_the_built_ins(tmp_path):
    info = tmp_path / "plug-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: plug\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[skitter.extractors]\ntext/csv = json:dumps\na/b = gone:f\n")
    script = """
from skitter._extract.extractors import Extractors
print(Extractors({}).find("text/csv").__name__, Extractors({"text/*": len}).find("text/csv").__name__)
try:
    Extractors({}).find("a/b")(None)
except Exception as error:
    print(error.reason)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["dumps", "len", "user_code"], done.stderr
