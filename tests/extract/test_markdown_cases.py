import tomllib

import pytest
import turbohtml

from skitter._extract.content import read_content
from support.needs import ROOT, absent

FILE = ROOT.parent / "shared" / "data" / "markdown_cases.toml"
CASES = tomllib.loads(FILE.read_text("utf-8"))["case"] if FILE.exists() else []
PROMOTED = '<meta property="og:title" content="Kettles">'
DATED = '<meta property="article:published_time" content="2024-05-01">'
PARAGRAPH = f"<p>{'A kettle heats water for tea, and it switches itself off when the water boils. ' * 4}</p>"


def test_the_cases_are_there():
    assert CASES or absent("the test set ../shared/data/markdown_cases.toml")


# Without such tags, a page is too plain for the model to be asked about each block.
@pytest.mark.parametrize("head", ["", PROMOTED, DATED], ids=["plain", "promoted", "dated"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, head):
    story = PARAGRAPH * (3 if head else 1)
    page = f"<title>Kettles</title>{head}<article><h1>Kettles</h1>{story}{case['html']}{story}</article>"
    markdown = rest = read_content(turbohtml.parse(page), "https://example.com/kettles").markdown
    for wanted in case["has"]:
        assert wanted in rest, markdown
        rest = rest[rest.index(wanted) + len(wanted) :]
    assert not [unwanted for unwanted in case["lacks"] if unwanted in markdown], markdown
