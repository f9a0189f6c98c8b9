import pytest

from skitter._extract.markdown_links import without_links

LINK = "[a](http://x/)"


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (f"see {LINK}, <http://x/y>", "see a, http://x/y"),
        ("[![alt](http://x/i.png)](http://x/)", "alt"),
        (r"[`b[0]` \] c](http://x/f\(int\)) d", r"`b[0]` \] c d"),
        ('[a](<http://x/a b> "title") [b](http://x/f(int))', "a b"),
        (f"a ` b\n\n{LINK} `c`", "a ` b\n\na `c`"),
        (f"- one\n\n    {LINK}", "- one\n\n    a"),
        ("[1. First](http://x/)", r"1\. First"),
        ("- [1. First](http://x/)\n\n> 2. [# b](http://x/)", "- 1\\. First\n\n> 2. \\# b"),
        (f"{LINK} - [1. First](http://x/)", "a - 1. First"),
        (f"```\n{LINK}\n```\n{LINK}", f"```\n{LINK}\n```\na"),
    ],
)
def test_a_link_becomes_its_text(markdown, expected):
    assert without_links(markdown, "http://x/") == expected


@pytest.mark.parametrize(
    "markdown",
    [
        f"`{LINK}`",
        f"`` ` {LINK} ``",
        f"> - ````\n>   ```\n>   {LINK}\n>   ````",
        f"text\n\n    {LINK}",
        f"\\{LINK}",
        "$f[i](x)$",
        "[" * 50_000 + "](" * 50_000,
    ],
    ids=range(7),
)
def test_code_and_other_text_stay(markdown):
    assert without_links(markdown, "http://x/") == markdown
