"""Patterns that must match alike on every Python that Skitter supports."""

import re

from support.needs import ROOT

# Before 3.11.5, a possessive group keeps what its last, failed try had read, and Debian 12 has 3.11.2.
# A last branch that always fails puts the place back. An atomic group would take memory for each repeat.
POSSESSIVE_GROUP = re.compile(r"(?<!\\)(?<!\|\(\?!\))\)(?:[*+?]|\{[\d,]+\})\+(?![,;])")


def test_every_possessive_group_ends_with_a_branch_that_fails():
    assert POSSESSIVE_GROUP.search("(?:ab?c)*+") and not POSSESSIVE_GROUP.search("(?:ab?c|(?!))*+")
    assert re.match("(?:ab?c|(?!))*+", "aca")[0] == "ac"
    lines = (line for file in (ROOT / "src").rglob("*.py") for line in file.read_text("utf-8").splitlines())
    assert [line for line in lines if POSSESSIVE_GROUP.search(line)] == []
