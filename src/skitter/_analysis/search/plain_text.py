"""Markdown as the text that a reader sees. Every pattern takes linear time."""

from __future__ import annotations

import re

_FENCE = re.compile(r"[ >]*+(?:(?:[-*+]|\d+\.) +)?(`{3,}+(?!.*`)|~{3,})")
_HEADING = re.compile(r"#{1,6} +")
_LINE_START = re.compile(r"(?:[ >]|[-*+] |(?!))*+")
_RULE = re.compile(r"[-|: ]*+$")
_INLINE = re.compile(
    r"""(?=[\\`!\[*~<|])(?:
      \\(?P<escaped>[!-/:-@\[-`{-~])
    | (?P<ticks>`{1,3}+)(?P<code>.{1,500}?)(?P=ticks)
    | !?\[(?P<label>(?:\\.|[^\[\]\\]|\[[^\[\]]*+\]|(?!)){0,2000}+)\]\((?:<[^<>]*+>|(?:\\.|[^()\\]|\([^()]*+\)|(?!))*+)\)
    | (?P<gap><br>|\|)
    | (?P<stars>(?<=\s)\*++(?=\s)|(?<=\d)\*++(?=\d))
    | \*++ | ~~ | </?su[bp]>
    )""",
    re.VERBOSE,
)


def plain_text(markdown: str) -> tuple[str, str]:
    """The headings, and the whole text. Link targets and markup are left out."""
    headings, lines, fence = [], [], ""
    for line in markdown.split("\n"):
        found = _FENCE.match(line)
        if fence:
            if found and found[1].startswith(fence):
                fence = ""
            else:
                lines.append(line)
        elif found:
            fence = found[1]
        elif not _RULE.match(line):
            line = _LINE_START.sub("", line, 1)
            heading = _HEADING.match(line)
            lines.append(_INLINE.sub(_shown, line[heading.end() :] if heading else line))
            if heading:
                headings.append(lines[-1])
    return "\n".join(headings), "\n".join(lines)


def _shown(found: re.Match[str]) -> str:
    if found["label"]:
        return _INLINE.sub(_shown, found["label"])
    return " " if found["gap"] else found["escaped"] or found["code"] or found["stars"] or ""
