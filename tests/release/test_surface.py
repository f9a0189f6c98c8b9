import re
import subprocess
import sys
from pathlib import Path

import pytest

import skitter
from release.surface import promises

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def test_the_public_names_flags_and_fields_are_as_pinned():
    """The file may gain, never lose: python tests/release/surface.py > tests/release/surface.txt"""
    assert sorted(promises()) == Path(__file__).with_name("surface.txt").read_text().splitlines()


def test_every_public_name_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in skitter.__all__ if not re.search(rf"[`.]{name}\b", manual)] == []


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()
    unlinked = [page.name for page in PAGES if f"]({page.relative_to(ROOT)})" not in readme]
    assert unlinked == ["README.md"]


def test_the_changelog_opens_with_this_version():
    assert (
        re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[0] == skitter.__version__
    )


def test_the_reference_is_current():
    printed = subprocess.check_output([sys.executable, ROOT / "scripts" / "reference"], text=True)
    assert printed == (ROOT / "docs" / "settings.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_manual_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_importing_skitter_and_asking_for_help_load_nothing_heavy():
    code = "import sys, skitter._cli.main as m; m.run(['--help']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr
    assert "skitter._cli.main" in loaded
    assert {"asyncio", "pycurl", "sqlite3", "turbohtml", "msgspec"}.isdisjoint(loaded.split())
