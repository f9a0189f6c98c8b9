"""A subtree as Markdown and as text."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

from turbohtml import Element, Markdown, PlainText, Text

from skitter._extract.content.escapes import close_gaps, tidy
from skitter._extract.content.formulas import FORMULA
from skitter._extract.content.inline import INLINE_TAGS, prepare_inline
from skitter._extract.content.media import EMBEDDED
from skitter._extract.content.nodes import HEADINGS, elements_in, spell_exponent
from skitter._extract.content.notation import CONVERTERS, break_long_lines, escape_dollars, set_apart
from skitter._extract.content.tables import regularise


class _Options(Markdown):
    """The library flattens its options on every call, which takes a tenth as long as writing a page."""

    @cached_property
    def _flat(self) -> dict[str, Any]:
        return super()._unpack()

    def _unpack(self) -> dict[str, Any]:
        return self._flat.copy()


_TABLES = Markdown.Tables(cell_blocks="text")
_MARKDOWN = _Options(tables=_TABLES)
# Any converter slows the writer on every element, so only a page that needs one gets them.
_WITH_NOTATION = _Options(tables=_TABLES, converters=CONVERTERS)
_TEXT = PlainText(layout="strict", bullet="")
_CARD_PARTS = (*HEADINGS, "table", "pre")
_PREPARED = (*_CARD_PARTS, *CONVERTERS, *INLINE_TAGS)


class Content(NamedTuple):
    """`text` is `markdown` without the markup, or if that was not asked for, its words with any spacing."""

    markdown: str
    text: str


def render(root: Element, base_url: str, *, text: bool, has_embeds: bool = True) -> Content:
    """Consumes `root`, which is any part of a normalised page."""
    # The writer takes only the text of inline code, so its links and labels need no work.
    root.strip_tags("code a,code span")
    parts: dict[str, list[Element]] = {}
    for element in prepare_inline(list(root.iter_elements(_PREPARED, True)), base_url):
        parts.setdefault(element.tag, []).append(element)
    copies = _prepare_blocks(root, parts)
    if parts.keys().isdisjoint(CONVERTERS):
        markdown = root.to_markdown(_MARKDOWN)
    else:
        markdown = close_gaps(root.to_markdown(_WITH_NOTATION))
    markdown = tidy(markdown, root, [*parts.get("pre", ()), *parts.get(FORMULA, ())])
    for copy in copies:
        copy.extract()
    if has_embeds:
        root.remove(f".{EMBEDDED} > *")
    _mark_exponents(parts.get("sup", []))
    if not text:
        return Content(markdown, root.text)
    _drop_text_markup(root)
    return Content(markdown, root.to_text(_TEXT))


def _prepare_blocks(root: Element, parts: dict[str, list[Element]]) -> list[Element]:
    """Returns what it added for the Markdown alone."""
    if FORMULA in parts:
        for formula in parts[FORMULA]:
            set_apart(formula)
        escape_dollars(root)
    for raised in parts.get("sup", ()):
        if raised.closest("code,kbd,samp,tt"):
            spell_exponent(raised)
    for tag in ("sup", "sub"):
        if tag in parts:
            break_long_lines(parts[tag])
    for tag in _CARD_PARTS:
        for block in parts.get(tag, ()):
            if card := block.closest("a"):
                _open_card(card, block)
    for tag in HEADINGS:
        for heading in parts.get(tag, ()):
            _unlist_section(heading)
    return [copy for table in parts.get("table", ()) if table.tag == "table" for copy in regularise(table)]


def _open_card(card: Element, block: Element) -> None:
    """A link around a whole card would flatten it to one line, so the heading takes the link."""
    if block.tag in HEADINGS and block.text.strip():
        block.wrap_children(Element("a", {"href": card.attr("href")}))
    card.tag = "div"


def _unlist_section(heading: Element) -> None:
    """Javadoc holds a page's sections in lists, which would put a bullet before each heading."""
    section = heading.parent
    item = section.parent if isinstance(section, Element) and section.tag == "section" else None
    holder = item.parent if isinstance(item, Element) and item.tag == "li" else None
    if isinstance(holder, Element) and holder.tag == "ul":
        for part in (holder, *elements_in(holder)):
            if part.tag in ("ul", "li"):
                part.tag = "div"


def _mark_exponents(exponents: list[Element]) -> None:
    """Without a sign between them, 2<sup>32</sup> would read as 232."""
    for raised in exponents:
        base = raised.previous_sibling
        digits = base.data if isinstance(base, Text) else base.text if isinstance(base, Element) else ""
        if raised.tag == "sup" and digits[-1:].isdecimal():
            spell_exponent(raised)


def _drop_text_markup(root: Element) -> None:
    """Leave nothing that the text renderer would number, indent or pad."""
    for element in list(
        root.iter_elements(("ol", "blockquote", "table", "tr", "td", "th"), include_self=True)
    ):
        tag = element.tag
        if tag in ("td", "th"):
            element.tag = "span"
            element.append(Text(" "))
        else:
            element.tag = "ul" if tag in ("ol", "table") else "li" if tag == "tr" else "div"
