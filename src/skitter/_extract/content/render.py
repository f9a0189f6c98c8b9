"""A subtree as Markdown and as text."""

from __future__ import annotations

import re
from typing import NamedTuple

from turbohtml import Element, Markdown, PlainText, Text

from skitter._extract.content.addresses import Addresses
from skitter._extract.content.formulas import FORMULA
from skitter._extract.content.nodes import HEADINGS
from skitter._extract.content.notation import CONVERTERS
from skitter._extract.content.tables import regularise_tables

_MARKDOWN = Markdown(tables=Markdown.Tables(cell_blocks="text"), converters=CONVERTERS)
_TEXT = PlainText(layout="strict", bullet="")
_BLANK_PARAGRAPH = re.compile(r"\n\n(?:&#160;)+(?=\n\n|\Z)")
_EMPHASIS_TAG = re.compile(r"<(?<!\\<)/?(strong|em|del|s)>")
_LONE_BREAK = re.compile(r"(\n[ >]*)\\(?=\n)")
_PERMALINK_MARKS = frozenset({"", "#", "¶", "§", "🔗", "\u200b"})
_LINK_SEAM = re.compile(r".?\w\|\w")
_LABEL_SEAM = re.compile(r".\w\|[A-Z$€£¥]|.[a-z]\|\d")
# A number or a one-letter variable. The letters a, e and o end ordinals, as in French and Spanish.
_EXPONENT = re.compile(r"[-+\u2212(]?\d|[-+\u2212(]?(?![aeo])[a-zA-Z]\b")


class Content(NamedTuple):
    """`text` is `markdown` without the markup."""

    markdown: str
    text: str


def render(root: Element, base_url: str, *, text: bool) -> Content:
    """`root` is any part of a normalised page. Unless `text` is asked for, its white space is the source's."""
    regularise_tables(root)
    _separate_labels(root)
    addresses = Addresses(base_url)
    _resolve_images(root, addresses)
    _resolve_links(root, addresses)
    for formula in root.select(f"{FORMULA}[display]"):
        formula.wrap(Element("div"))
    markdown = root.to_markdown(_MARKDOWN)
    _mark_exponents(root)
    words = root.text
    markdown = _tidy(markdown, words)
    if text:
        _drop_text_markup(root)
        words = root.to_text(_TEXT)
    return Content(markdown, words)


def _tidy(markdown: str, text: str) -> str:
    """Undo the renderer's escapes into HTML. A sign that the text holds too may be in code, and is left."""
    if "&#160;" in markdown and "&#160;" not in text:
        markdown = _BLANK_PARAGRAPH.sub("", markdown).replace("&#160;", "\xa0")
    if "<" in markdown and not _EMPHASIS_TAG.search(text):
        markdown = _EMPHASIS_TAG.sub(lambda tag: "~~" if tag[1] in ("del", "s") else "", markdown)
    if "\\" in markdown and "\\" not in text:
        markdown = _LONE_BREAK.sub(r"\1", f"\n{markdown}")
    return markdown.strip("\n")


def _separate_labels(root: Element) -> None:
    """Put a space between neighbours that only a style sheet keeps apart."""
    for right in root.select(":is(a,span,label,time,strong,b,del,s) + :is(a,span,label,time,strong,ins)"):
        left = right.previous_sibling
        if isinstance(left, Element):
            seam = f"{left.text[-2:]}|{next(right.strings, '')[:1]}"
            are_links = left.tag == right.tag == "a"
            if (_LINK_SEAM if are_links else _LABEL_SEAM).fullmatch(seam) and not right.closest("code"):
                right.insert_before(Text(" "))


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


def _resolve_images(root: Element, addresses: Addresses) -> None:
    for image in list(root.iter_elements("img")):
        url = (source := image.attr("src")) and addresses[source]
        if url and image.attr("width") not in ("0", "1"):
            image.attrs["src"] = url
            image.attrs.pop("title", None)
        else:
            image.extract()


def _resolve_links(root: Element, addresses: Addresses) -> None:
    for link in list(root.iter_elements("a")):
        href = link.attr("href")
        if href is None:
            link.unwrap()
            continue
        text = link.text.strip()
        if text in _PERMALINK_MARKS and (not text or "#" in href) and not link.find("img"):
            link.replace_with(Text(" " if link.text.isspace() else ""))
        elif url := addresses[href]:
            attributes = link.attrs
            attributes["href"] = url
            if "title" in attributes:
                del attributes["title"]
        else:
            link.unwrap()
    # A link around a whole card would flatten it to one line, so the heading takes the link.
    for heading in root.select("a[href] :is(h1,h2,h3,h4,h5,h6,pre,table)"):
        if card := heading.closest("a[href]"):
            if heading.tag in HEADINGS and heading.text.strip():
                heading.wrap_children(Element("a", {"href": card.attr("href")}))
            card.tag = "div"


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
