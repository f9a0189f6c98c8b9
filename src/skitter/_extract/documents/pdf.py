"""PDF. PDFium gives the text, links and properties; anydoc finds the headings, lists and tables."""

from __future__ import annotations

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import anydoc
import pypdfium2
from pypdfium2 import raw

from skitter._extract.documents import pdf_bidi
from skitter._extract.documents.markup import escape, one_line
from skitter._model.extraction import Extracted, Link, Source
from skitter._model.reasons import PageError, Reason

_PROPERTIES = {"Author": "author", "Keywords": "keywords", "Producer": "producer"}
_DATES = {"CreationDate": "created", "ModDate": "modified"}
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(?:(Z)|([+-]\d\d)'?(\d\d))?)?")
# PDFium marks a hyphen that only breaks a line.
_SOFT_HYPHEN = re.compile("[\x02\ufffe](?:\r\n)?")
_MIN_KEPT = 0.9
# A line in type this much larger than its page's is a heading.
_HEADING_SIZE = 1.25


def extract(source: Source) -> Extracted:
    try:
        document = pypdfium2.PdfDocument(source.body)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise PageError(Reason.ENCRYPTED, "the PDF needs a password") from None
        raise PageError(Reason.DAMAGED, f"the PDF cannot be read: {error}") from None
    pages: list[str] = []
    links: list[Link] = []
    headings: dict[tuple[int, str], int] = {}
    with closing(document):
        for number, page in enumerate(document):
            with closing(page):
                words = page.get_textpage()
                text = words.get_text_range()
                if share := pdf_bidi.right_to_left_share(text):
                    lines = pdf_bidi.lines_in_reading_order(words, is_right_to_left=share > 0.5)
                    text = "\r\n".join(line.text for line in lines)
                    headings |= {(number, _unnumbered(title)): level for title, level in _headings(lines)}
                pages.append(_clean(text))
                links += _links(document, page, words)
        outline = _outline(document)
        info = {key: _property(document, key) for key in ("Title", "Subject", *_PROPERTIES, *_DATES)}
    text = "\n\n".join(filter(None, pages))
    metadata = {name: info[key] for key, name in _PROPERTIES.items()}
    metadata |= {name: _iso_date(info[key]) for key, name in _DATES.items()}
    return Extracted(
        _structured(source.body, text) or _outlined(pages, outline or headings),
        text,
        title=info["Title"] or one_line(text.partition("\n")[0])[:200] or None,
        description=info["Subject"] or None,
        links=links,
        metadata={"pages": len(pages), **{name: value for name, value in metadata.items() if value}},
    )


def _structured(body: bytes, text: str) -> str | None:
    """anydoc's Markdown, unless it loses or scrambles text, or refuses, as it does if a page looks like a scan."""
    try:
        # "hosted" would upload the file to a third party.
        markdown = anydoc.to_markdown_bytes(body, "pdf", ocr="reject")
    except anydoc.ConvertError:
        return None
    if pdf_bidi.RIGHT_TO_LEFT.search(text):
        markdown = pdf_bidi.with_phrases_of(text, markdown)
        if not pdf_bidi.keeps_lines_of(text, markdown):
            return None
    letters = Counter({letter: count for letter, count in Counter(text).items() if letter.isalpha()})
    kept = (letters & Counter(markdown)).total()
    return markdown.strip() if kept >= _MIN_KEPT * letters.total() else None


def _outline(document: Any) -> dict[tuple[int, str], int]:
    """The level of each bookmark, by page and title."""
    levels = {}
    with suppress(UnicodeDecodeError):
        for bookmark in document.get_toc():
            if (place := bookmark.get_dest()) and (title := _unnumbered(bookmark.get_title())):
                levels[place.get_index(), title] = min(bookmark.level + 1, 6)
    return levels


def _headings(lines: list[pdf_bidi.Line]) -> list[tuple[str, int]]:
    """The lines in large type, each with its level."""
    usual = max(lines, key=lambda line: len(line.text)).font_size if lines else 0
    large = [line for line in lines if line.font_size > _HEADING_SIZE * usual]
    sizes = sorted({round(line.font_size) for line in large}, reverse=True)
    return [(line.text, min(sizes.index(round(line.font_size)) + 1, 6)) for line in large]


def _outlined(pages: list[str], outline: dict[tuple[int, str], int]) -> str:
    """The plain text as Markdown, where a line that `outline` names is a heading."""
    blocks = []
    for number, page in enumerate(pages):
        lines = []
        for line in page.split("\n"):
            level = outline.pop((number, _unnumbered(line)), None)
            lines.append(f"\n{'#' * level} {escape(line)}\n" if level else escape(line))
        blocks.append("\n".join(lines).strip())
    return "\n\n".join(filter(None, blocks))


def _unnumbered(title: str) -> str:
    return "".join(title.split()).lstrip("0123456789.").casefold()


def _links(document: Any, page: Any, words: Any) -> Iterator[Link]:
    position, link, box = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if not action or raw.FPDFAction_GetType(action) != raw.PDFACTION_URI:
            continue
        size = raw.FPDFAction_GetURIPath(document, action, None, 0)
        buffer = ctypes.create_string_buffer(size)
        raw.FPDFAction_GetURIPath(document, action, buffer, size)
        raw.FPDFLink_GetAnnotRect(link, box)
        bottom, top = sorted((box.bottom, box.top))
        if url := buffer.value.decode(errors="replace").strip():
            yield Link(url, one_line(_clean(words.get_text_bounded(box.left, bottom, box.right, top))))


def _property(document: Any, key: str) -> str:
    try:
        return one_line(document.get_metadata_value(key))
    except UnicodeDecodeError:
        return ""


def _clean(text: str) -> str:
    return _SOFT_HYPHEN.sub("", text).replace("\r\n", "\n").strip()


def _iso_date(date: str) -> str:
    match = _DATE.match(date)
    if not match:
        return ""
    year, month, day, hour, minute, second, utc, zone_hours, zone_minutes = match.groups()
    zone = f"{zone_hours}:{zone_minutes}" if zone_hours else utc or ""
    return f"{year}-{month}-{day}" + (f"T{hour}:{minute}:{second}{zone}" if hour else "")
