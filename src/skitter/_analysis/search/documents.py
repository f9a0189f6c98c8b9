"""A stored page as the index holds it."""

from __future__ import annotations

from typing import NamedTuple

from xxhash import xxh3_64_digest

from skitter._analysis.search.forms import regular
from skitter._analysis.search.plain_text import plain_text
from skitter._analysis.search.words import BREAK, fold
from skitter._extract.page import Page, stored_content
from skitter._model.packing import pack, unpack
from skitter._model.records import PageRow
from skitter._policy.changes import digest_of

_URL_BITS = 44
_DEEPEST = (1 << 18) - 1


class Entry(NamedTuple):
    """A row of the index's `pages`."""

    # FTS5 gives matches in the order of this, which puts shallow pages first.
    id: int
    seq: int
    url_id: int
    fetched_at: float
    version: bytes
    digest: bytes | None
    url: str
    title: str | None
    # The headings and the text, compressed: for snippets, and because FTS5 needs a page's words to forget it.
    packed: bytes


class Document(NamedTuple):
    entry: Entry
    # The title, headings and text, folded.
    columns: tuple[str, str, str]


class Source(NamedTuple):
    row: PageRow
    whole_page: bool
    # A title and Markdown to use in place of the row's.
    given: tuple[str | None, str] | None = None


def document_of(source: Source) -> Document:
    row = source.row
    title, markdown = source.given or (row.title, _markdown(row, source.whole_page))
    headings, text = plain_text(markdown)
    entry = Entry(
        min(row.depth, _DEEPEST) << _URL_BITS | row.url_id,
        row.seq,
        row.url_id,
        row.fetched_at,
        version_of(row.title, row.place or row.content or row.body),
        digest_of(text),
        row.url,
        title,
        pack((headings, text)),
    )
    return Document(entry, _columns(title, headings, text))


def columns_of(entry: Entry) -> tuple[str, str, str]:
    return _columns(entry.title, *unpack(entry.packed, tuple[str, str]))


def _columns(title: str | None, headings: str, text: str) -> tuple[str, str, str]:
    # Headings stand apart in the page, so no phrase may run from one into the next.
    headings = fold(headings).replace("\n", f" {BREAK} ")
    return regular(fold(title or "")), regular(headings), regular(fold(text))


def text_of(entry: Entry) -> str:
    return unpack(entry.packed, tuple[str, str])[1]


def depth_of(page_id: int) -> int:
    return page_id >> _URL_BITS


def version_of(title: str | None, stored: bytes | None) -> bytes:
    """A refresh rewrites a row, and logs no change, if only a time stamp or the like differs. This shows it."""
    return xxh3_64_digest((title or "").encode() + (stored or b""))


def _markdown(row: PageRow, whole_page: bool) -> str:
    if row.content_type == "text/html":
        return Page(row, whole_page).markdown
    content = stored_content(row, whole_page)
    return content.markdown if content else ""
