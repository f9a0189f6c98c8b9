"""Finding and replacing the links in Markdown, in linear time. Code is left as it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

# What quotes and lists put before a block.
_MARGIN = re.compile(r"(?:[ \t>]|[-*+] |\d{1,9}[.)] |(?!))*+")
_FENCE = re.compile(_MARGIN.pattern + r"(`{3,}+(?=[^`]*+$)|~{3,}+)")
_ITEM = re.compile(r"\s*+(?:[-*+]|\d{1,9}[.)])\s")
_TOKEN = re.compile(r"\\.|`++|!?\[|]|\n\s*?\n|<((?:https?|ftp|mailto|tel):[^\s<>]*+)>")
_TICKS = re.compile(r"`++|\n\s*?\n")
_TARGET = re.compile(
    r"""\((?:<((?:[^<>\\\n]|\\.|(?!))*+)>|((?:[^\s()\\]|\\.|\((?:[^\s()\\]|\\.|\([^\s()]*+\)|(?!))*+\)|(?!))*+))
    (?:[ ]++"(?:[^"\\\n]|\\.|(?!)){0,1000}+")?\)""",
    re.VERBOSE,
)
_DEFINITION = re.compile(
    r"^( {0,3}\[(?!\^)[^][\n]++]:[ \t]*+<?)([^\s<>]++)(?=>?[ \t\r]*+(?:$|[\"'(]))", re.MULTILINE
)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ABSOLUTE = ("https://", "http://", "ftp://", "mailto:", "tel:")
_MARKDOWN_FILE = re.compile(r"\.(?:md|markdown)(?:$|\?)", re.IGNORECASE)
_BLOCK_START = re.compile(r"\d{1,9}(?=[.)](?:\s|$))|(?=(?:[-+]|#{1,6})(?:\s|$)|>|~~~)")
_LONGEST_MARGIN = 200


class MarkdownLink(NamedTuple):
    # As Markdown.
    text: str
    url: str
    is_image: bool


def without_links(markdown: str, page_url: str) -> str:
    """A link becomes its text, and an image its description."""
    return replace_links(markdown, page_url, lambda link: link.text)


def replace_links(markdown: str, page_url: str, replace: Callable[[MarkdownLink], str | None]) -> str:
    """`replace` gives a link's new Markdown, or None to keep it."""
    # Extractors write absolute URLs, so `f[i](x)` is a formula or plain text unless the page was Markdown already.
    takes_relative = _MARKDOWN_FILE.search(page_url) is not None
    return "".join(
        text if is_code else _replaced(text, replace, takes_relative) for text, is_code, _ in _runs(markdown)
    )


def replace_definitions(markdown: str, page_url: str, replace: Callable[[str], str | None]) -> str:
    """Replaces the URL in each `[name]: URL`. Only a page that was Markdown already has those."""
    if not _MARKDOWN_FILE.search(page_url):
        return markdown

    def replaced(found: re.Match[str]) -> str:
        return found[1] + (replace(_ESCAPE.sub(r"\1", found[2])) or found[2])

    return "".join(
        text if is_code else _DEFINITION.sub(replaced, text) for text, is_code, _ in _runs(markdown)
    )


def unclosed_fence(markdown: str) -> str:
    """The fence of a code block that runs to the end, if there is one."""
    return [fence for _, _, fence in _runs(markdown)][-1]


def _runs(markdown: str) -> Iterator[tuple[str, bool, str]]:
    """Prose and code in turn, each with the fence that is still open after it."""
    lines: list[str] = []
    fence, was_code, follows_gap, in_list = "", False, True, False
    for line in re.split(r"(?<=\n)", markdown):
        is_indented = line.startswith(("    ", "\t"))
        if fence:
            is_code, bare = True, line.lstrip(" \t>").rstrip()
            if bare.startswith(fence) and not bare.strip(fence[0]):
                fence = ""
        elif opening := _FENCE.match(line):
            is_code, fence = True, opening[1]
        else:
            is_code = is_indented and not in_list and (follows_gap or was_code)
        follows_gap = not line.strip()
        if not follows_gap and not is_indented:
            in_list = bool(_ITEM.match(line)) or (in_list and line.startswith(" "))
        if is_code != was_code:
            yield "".join(lines), was_code, ""
            lines, was_code = [], is_code
        lines.append(line)
    yield "".join(lines), was_code, fence


def _code_spans(text: str) -> dict[int, int]:
    """For the end of each run of backticks, the end of the next one as long in its paragraph."""
    spans: dict[int, int] = {}
    last: dict[int, int] = {}
    for run in _TICKS.finditer(text):
        if run[0][0] != "`":
            last.clear()
            continue
        if len(run[0]) in last:
            spans[last[len(run[0])]] = run.end()
        is_escaped = text[run.start() - 1 : run.start()] == "\\" and len(run[0]) > 1
        last[len(run[0]) - is_escaped] = run.end()
    return spans


def _replaced(text: str, replace: Callable[[MarkdownLink], str | None], takes_relative: bool) -> str:
    spans, at = _code_spans(text), 0
    pieces: list[str] = []
    # The places in `pieces` of the brackets that are open.
    opened: list[int] = []
    while token := _TOKEN.search(text, at):
        if token.start() > at:
            pieces.append(text[at : token.start()])
        mark, at = token[0], token.end()
        if mark[0] == "`":
            at = spans.get(at, at)
            mark = text[token.start() : at]
        elif mark in ("[", "!["):
            # A link holds an image at most, so deeper brackets need not be remembered for ever.
            opened = [*opened[-15:], len(pieces)]
        elif mark[0] == "\n":
            opened = []
        elif token[1]:
            mark = replace(MarkdownLink(re.sub(r"[][*`]", r"\\\g<0>", token[1]), token[1], False)) or mark
        elif mark == "]" and opened:
            start, target = opened.pop(), _TARGET.match(text, at)
            url = _ESCAPE.sub(r"\1", target[1] or target[2] or "") if target else ""
            if target and url and (takes_relative or url.startswith(_ABSOLUTE)):
                mark, at = f"]{target[0]}", target.end()
                new = replace(MarkdownLink("".join(pieces[start + 1 :]), url, pieces[start] == "!["))
                if new is not None:
                    del pieces[start:]
                    mark = _as_prose(new) if _starts_block(pieces) else new
        pieces.append(mark)
    return "".join(pieces) + text[at:]


def _starts_block(pieces: list[str]) -> bool:
    """Whether the last line has nothing but the marks of quotes and lists."""
    _, newline, line = "".join(piece[-_LONGEST_MARGIN:] for piece in pieces[-2:]).rpartition("\n")
    return bool(newline or len(pieces) <= 2) and _MARGIN.fullmatch(line) is not None


def _as_prose(text: str) -> str:
    """At the start of a block, a link's bare text could read as a heading or a list."""
    start = _BLOCK_START.match(text)
    return f"{start[0]}\\{text[start.end() :]}" if start else text
