"""Word, PowerPoint, Excel, OpenDocument, RTF and EPUB."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

import anydoc

from skitter._extract.documents.markup import one_line
from skitter._extract.documents.xml import parse_xml
from skitter._model.extraction import Extracted, Link, Source
from skitter._model.reasons import PageError, Reason

MAX_UNPACKED = 256 * 1024 * 1024
_CELLS = ("xl/worksheets/", "xl/sharedStrings")
# The converter takes some seventy times this in memory.
_LARGE_SHEETS = 16 * 1024 * 1024
_MAX_PROPERTIES = 1024 * 1024

# The elements of each package's Dublin Core part, and our names for them.
_PROPERTIES = {
    "title": "title",
    "description": "description",
    "language": "language",
    "initial-creator": "author",
    "creator": "author",
    "subject": "subject",
    "keywords": "keywords",
    "created": "created",
    "creation-date": "created",
    "modified": "modified",
}


def extract(source: Source) -> Extracted:
    body = source.body
    properties = _package_properties(body) if body.startswith(b"PK") else {}
    if _has_large_sheet(body):
        from skitter._extract.documents.large_sheets import markdown_and_text

        return _extracted(*markdown_and_text(body), properties, _Reader())
    try:
        # "hosted" would upload the file to a third party.
        markdown = anydoc.to_markdown_bytes(body, ocr="reject")
        document = anydoc.to_document(body)
    except anydoc.EncryptedError:
        raise PageError(Reason.ENCRYPTED, "the document needs a password") from None
    except anydoc.ResourceLimitError as error:
        raise PageError(Reason.TOO_LARGE, f"the document passes a fixed limit: {error}") from None
    except anydoc.ConvertError as error:
        raise _unreadable(body, error) from None
    reader = _Reader()
    blocks = [*document.blocks, *(block for note in document.notes for block in note.blocks)]
    text = "\n".join(reader.lines(blocks))
    return _extracted(markdown, text, properties, reader)


def _has_large_sheet(body: bytes) -> bool:
    if not body.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(body)) as package:
        return (
            sum(part.file_size for part in package.infolist() if part.filename.startswith(_CELLS))
            > _LARGE_SHEETS
        )


def _extracted(markdown: str, text: str, properties: dict[str, str], reader: _Reader) -> Extracted:
    return Extracted(
        markdown.strip(),
        text,
        title=properties.pop("title", None) or reader.first_heading,
        description=properties.pop("description", None),
        language=properties.pop("language", None),
        links=reader.links,
        metadata=properties,
    )


def extract_container(source: Source) -> Extracted:
    """An OLE file of no known kind. A password turns any docx, pptx or xlsx into one."""
    if _is_locked(source.body):
        raise PageError(Reason.ENCRYPTED, "the document needs a password")
    raise PageError(Reason.UNSUPPORTED, "an OLE file that is not a readable doc, ppt or xls")


def _is_locked(body: bytes) -> bool:
    return "EncryptedPackage".encode("utf-16-le") in body


def _unreadable(body: bytes, error: Exception) -> PageError:
    if _is_locked(body):
        return PageError(Reason.ENCRYPTED, "the document needs a password")
    return PageError(Reason.DAMAGED, f"the document cannot be read: {error}")


def _package_properties(body: bytes) -> dict[str, str]:
    """Also refuses a bomb or a locked archive, before anything is unpacked."""
    with zipfile.ZipFile(io.BytesIO(body)) as package:
        parts = package.infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED:
            raise PageError(Reason.TOO_LARGE, f"unpacks to more than {MAX_UNPACKED >> 20} MB, a fixed limit")
        if any(part.flag_bits & 1 for part in parts):
            raise PageError(Reason.ENCRYPTED, "the archive needs a password")
        for part in parts:
            if part.filename in ("docProps/core.xml", "meta.xml") or part.filename.endswith(".opf"):
                try:
                    with package.open(part) as file:
                        return _properties(parse_xml(file.read(_MAX_PROPERTIES), None))
                except (PageError, zipfile.BadZipFile):
                    break  # The text is worth having without its properties.
    return {}


def _properties(root: Element) -> dict[str, str]:
    found: dict[str, str] = {}
    for tag, name in _PROPERTIES.items():
        if value := one_line(root.findtext(f".//{tag}")):
            found.setdefault(name, value)
    return found


class _Reader:
    """Walks a document for its bare text, noting links and the first heading on the way."""

    def __init__(self) -> None:
        self.links: list[Link] = []
        self.first_heading: str | None = None

    def lines(self, blocks: Iterable[anydoc.Block]) -> Iterator[str]:
        for block in blocks:
            if line := (block.text or self.inline(block.content or ())).strip():
                if block.kind == "heading":
                    self.first_heading = self.first_heading or one_line(line)
                yield line
            yield from self.lines(block.blocks or ())
            if listing := block.list:
                for item in listing.items:
                    yield from self.lines(item.blocks)
            if table := block.table:
                for row in table.grid:
                    cells = (" ".join(self.lines(cell.blocks)) if (cell := s.cell) else "" for s in row)
                    if line := "\t".join(cells).rstrip():
                        yield line

    def inline(self, content: Iterable[anydoc.Inline]) -> str:
        parts = []
        for inline in content:
            text = "\n" if inline.kind == "line_break" else inline.text or self.inline(inline.content or ())
            # A relative target names a file on the author's disk or inside the package, not on the site.
            if (target := inline.target) and target.kind == "external":
                self.links.append(Link(target.value, one_line(text)))
            parts.append(text)
        return "".join(parts)
