"""A subtree as Markdown and as text."""

from __future__ import annotations

import re
from typing import NamedTuple

from turbohtml import Element, Markdown, PlainText, Text

from skitter._extract.content.addresses import Addresses
from skitter._extract.content.escapes import tidy
from skitter._extract.content.formulas import FORMULA
from skitter._extract.content.inline import open_card, resolve_image, resolve_link, separate_label
from skitter._extract.content.media import EMBEDDED
from skitter._extract.content.nodes import HEADINGS
from skitter._extract.content.notation import CONVERTERS, escape_dollars, set_apart
from skitter._extract.content.tables import regularise

_MARKDOWN = Markdown(tables=Markdown.Tables(cell_blocks="text"), converters=CONVERTERS)
_TEXT = PlainText(layout="strict", bullet="")
_LABELS = frozenset({"span", "label", "time", "strong", "ins"})
_PREPARED = ("a", "img", "table", "pre", FORMULA, *HEADINGS, *_LABELS)
# A number or a one-letter variable. The letters a, e and o end ordinals, as in French and Spanish.
_EXPONENT = re.compile(r"[-+\u2212(]?\d|[-+\u2212(]?(?![aeo])[a-zA-Z]\b")


class Content(NamedTuple):
    """`text` is `markdown` without the markup, or "" if it was not asked for."""

    markdown: str
    text: str


def render(root: Element, base_url: str, *, text: bool) -> Content:
    """Consumes `root`, which is any part of a normalised page."""
    copies = _prepare(root, Addresses(base_url))
    markdown = tidy(root.to_markdown(_MARKDOWN), root)
    if not text:
        return Content(markdown, "")
    for copy in copies:
        copy.extract()
    root.remove(f".{EMBEDDED} > *")
    _mark_exponents(root)
    _drop_text_markup(root)
    return Content(markdown, root.to_text(_TEXT))


def _prepare(root: Element, addresses: Addresses) -> list[Element]:
    """One pass over what the writer needs help with. Returns what it added for the Markdown alone."""
    links: list[Element] = []
    blocks: list[Element] = []
    tables: list[Element] = []
    has_formulas = False
    # The writer takes only the text of inline code, so its links and labels need no work.
    root.strip_tags("code :is(a,span)")
    for element in list(root.iter_elements(_PREPARED, True)):
        tag: str = element.tag
        if tag == "a":
            separate_label(element)
            links.append(element)
        elif tag in _LABELS:
            separate_label(element)
        elif tag == "img":
            resolve_image(element, addresses)
        elif tag == FORMULA:
            set_apart(element)
            has_formulas = True
        else:
            blocks.append(element)
            if tag == "table":
                tables.append(element)
    if has_formulas:
        escape_dollars(root)
    for link in links:
        resolve_link(link, addresses)
    for block in blocks:
        open_card(block)
    return [copy for table in tables if table.tag == "table" for copy in regularise(table)]


def _mark_exponents(root: Element) -> None:
    """Without a sign between them, 2<sup>32</sup> would read as 232."""
    for raised in list(root.iter_elements("sup")):
        base = raised.previous_sibling
        digits = base.data if isinstance(base, Text) else base.text if isinstance(base, Element) else ""
        if digits[-1:].isdecimal() and _EXPONENT.match(exponent := raised.text.strip()):
            is_sum = not exponent.startswith("(") and re.search(r".[-+\u2212*/ ]", exponent)
            raised.insert_before(Text("^(" if is_sum else "^"))
            if is_sum:
                raised.append(Text(")"))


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
