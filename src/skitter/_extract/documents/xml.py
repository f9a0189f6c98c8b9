"""XML of any vocabulary, read with no DTD and so with no entity expansion."""

from __future__ import annotations

import re
from html.entities import html5
from xml.etree.ElementTree import Element, TreeBuilder, tostring

from skitter._extract.charsets import decode_text
from skitter._extract.documents.markup import escape, one_line
from skitter._extract.xml_reader import Handlers, read_xml, without_forbidden
from skitter._model.extraction import Extracted, Source
from skitter._model.media_types import root_element

_MAX_DEPTH = 200
_LOOSE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#\d+;|#x[0-9a-fA-F]+;)(\w+;)?", re.DOTALL)


def extract(source: Source) -> Extracted:
    root = parse_xml(source.body, source.charset)
    lines: list[str] = []
    _gather(root, lines)
    return Extracted(
        "\n\n".join(map(escape, lines)),
        "\n".join(lines),
        title=text_of(root.find(".//title")) or None,
        language=root.get("xml:lang"),
        metadata={"root": root.tag},
    )


def parse_xml(body: bytes, charset: str | None) -> Element:
    """Each tag's prefix moves to the attribute ":prefix". HTML's entities and bare ampersands pass."""
    text = without_forbidden(decode_text(body, charset))
    data = _LOOSE_AMPERSAND.sub(_repair, text).encode()
    builder = TreeBuilder()

    def start(tag: str, attributes: dict[str, str]) -> None:
        prefix, _, name = tag.rpartition(":")
        builder.start(name, attributes | {":prefix": prefix} if prefix else attributes)

    read_xml(
        [data[root_element(data)[1] :]],
        Handlers(start, lambda tag: builder.end(tag.rpartition(":")[2]), builder.data),
        max_depth=_MAX_DEPTH,
        too_deep=f"XML nested more than {_MAX_DEPTH} deep",
    )
    return builder.close()


def without_namespaces(body: bytes, charset: str | None) -> str:
    """The document, well-formed and with bare names, so that a selector need not declare anything."""
    root = parse_xml(body, charset)
    for element in root.iter():
        attributes = element.attrib
        bare = {
            name.rpartition(":")[2]: value
            for name, value in attributes.items()
            if name.partition(":")[0] not in ("", "xmlns")
        }
        element.attrib = {name: attributes.get(name, value) for name, value in bare.items()}
    return tostring(root, encoding="unicode")


def text_of(element: Element | None) -> str:
    return "" if element is None else one_line("".join(element.itertext()))


def _repair(match: re.Match[str]) -> str:
    section, name = match.groups("")
    if name in html5:
        return "".join(f"&#{ord(character)};" for character in html5[name])
    return section or f"&amp;{name}"


def _gather(element: Element, lines: list[str]) -> None:
    """One line for each element that holds text. Markup in the middle of a sentence does not break it."""
    own_text = (element.text or "").strip() or any((child.tail or "").strip() for child in element)
    if own_text:
        lines.append(text_of(element))
    else:
        for child in element:
            _gather(child, lines)
