"""The one XML parser, for sitemaps, documents and streams. No entity is ever fetched or expanded."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from html.entities import html5
from typing import Any, NamedTuple
from xml.parsers import expat

from skitter._model.reasons import PageError, Reason

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Handlers(NamedTuple):
    """What to call for a start tag with its attributes, for an end tag, and for text."""

    start: Callable[[str, dict[str, str]], object]
    end: Callable[[str], object]
    text: Callable[[str], object]


class MalformedXmlError(Exception):
    def __init__(self, cause: str, line: int, column: int) -> None:
        super().__init__(cause)
        self.line, self.column = line, column


class DeclaredEntityError(Exception):
    """Its argument is the entity's name."""


class XmlReader:
    """Takes XML in pieces. With `streaming`, it is raw: it may have a DOCTYPE, come slowly and never end."""

    def __init__(self, handlers: Handlers, *, streaming: bool = False) -> None:
        self.fed = 0
        self._doctype_start: int | None = None
        # The table of interned names would grow for as long as a stream lasts.
        self._parser = parser = expat.ParserCreate(intern=None if streaming else {})
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = handlers
        if streaming:
            parser.specified_attributes = True
            parser.StartDoctypeDeclHandler = self._start_doctype
            parser.EndDoctypeDeclHandler = self._end_doctype
            parser.EntityDeclHandler = _refuse_entity
            parser.SkippedEntityHandler = lambda name, _: handlers.text(html5.get(f"{name};", f"&{name};"))
            if hasattr(parser, "SetReparseDeferralEnabled"):
                # Otherwise a complete element may wait for bytes that a slow stream sends much later.
                parser.SetReparseDeferralEnabled(False)

    @property
    def position(self) -> int:
        """The byte at which the current tag, text, comment or DOCTYPE begins."""
        return max(0, self._parser.CurrentByteIndex) if self._doctype_start is None else self._doctype_start

    def feed(self, data: bytes, last: bool = False) -> None:
        self.fed += len(data)
        try:
            self._parser.Parse(data, last)
        except expat.ExpatError as error:
            raise MalformedXmlError(
                str(expat.ErrorString(error.code)), error.lineno, error.offset + 1
            ) from None

    def _start_doctype(self, *_: Any) -> None:
        self._doctype_start = self._parser.CurrentByteIndex

    def _end_doctype(self) -> None:
        self._doctype_start = None


def read_xml(
    pieces: Iterable[bytes],
    handlers: Handlers,
    *,
    max_depth: int,
    too_deep: str,
    max_token: int | None = None,
) -> None:
    """Read a fetched document from its root element on. The caller has escaped its entity references."""
    depth, closed = 0, False

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > max_depth:
            raise PageError(Reason.DAMAGED, too_deep)
        handlers.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth, closed
        depth -= 1
        closed = not depth
        handlers.end(tag)

    reader = XmlReader(Handlers(start, end, handlers.text))
    try:
        for piece in pieces:
            reader.feed(piece)
            if max_token and reader.fed - reader.position > max_token:
                raise PageError(Reason.DAMAGED, f"a tag or comment of more than {max_token >> 20} MB")
        reader.feed(b"", last=True)
    except MalformedXmlError as error:
        # Whatever follows the root element, such as a cache's footer, does no harm.
        if not closed:
            raise PageError(Reason.DAMAGED, f"damaged XML ({error})") from None


def without_forbidden(text: str) -> str:
    """`text` without the control characters that XML forbids, and that generated files often hold."""
    return _FORBIDDEN.sub("", text)


def _refuse_entity(name: str, *_: Any) -> None:
    raise DeclaredEntityError(name)
