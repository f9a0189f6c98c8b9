"""What a page's buttons, forms and badges say. Extraction drops them, but "Sold out" is news to a refresh."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Document, Element, Node, Text

from skitter._extract.visible_text import BLOCKS


def _classes(words: str) -> str:
    return ",".join(f"[class*={word} i]" for word in words.split())


_NAMED = _classes("btn button badge ribbon stock availab sold actions")
# Extraction takes a list of links in an article for navigation, but a numbered one is a ranking.
_RANKING = ":is(main,article) ol:not(aside *,[class*=crumb]):has(> li > a:only-child)"
_ROLES = "[role=button],[role=status],[itemprop=availability],.cta"
_CANDIDATE = f"form,button,input,select,{_ROLES},{_NAMED},{_RANKING}"
_UNSEEN = (
    "script,style,template,svg,noscript,textarea,datalist,[hidden],[type=hidden i],.hidden,.d-none,"
    "[style*='display:none' i],[style*='display: none' i],[style*='left:-' i],[style*='left: -' i],"
    f"[id*=captcha i],[for*=captcha i],[name*=captcha i],{_classes('captcha honeypot')}"
)
# What belongs to the site and not to the page. An <aside> may hold a shop's buy box, and so is not here.
_FURNITURE = (
    "nav,dialog,[role=navigation],[role=banner],[role=contentinfo],[role=search],[role=dialog],"
    ":is(header,footer,#header,#footer,.header,.footer):not(:is(main,article,section,form,li) *),"
    ".navbar,.related,.upsells,.recommendations,.minicart,.mini-cart,.ad,.ads,.advert"
)
_PASSED_OVER = f"{_UNSEEN},{_FURNITURE}"
_CONTROLS = frozenset({"button", "option", "label", "select"})
_DISABLED = "[disabled],[aria-disabled=true],.disabled"
_LABELLED_INPUTS = frozenset({"submit", "button", "reset"})
# A counter, or a sum that is set to keep robots out.
_NOISE = re.compile(r"^\W{0,3}\d{1,9}\+?[)\]]?$|\b\d\d?\s?[-+\xd7*]\s?\d\d?\s?[=?]")
# A box with more text than this is part of the layout, whatever its class, and not a label.
_LONGEST_LABEL = 200


def read_controls(tree: Document) -> list[str]:
    """A line for each label. Those in an unordered list come last and sorted, each with its item's name."""
    body = tree.find("body")
    ordered: list[str] = []
    unordered: list[str] = []
    read: set[Node] = set()
    names: dict[Element, str] = {}
    for element in body.select(_CANDIDATE) if body else ():
        if element in read or element.closest(_PASSED_OVER) or not _is_label(element):
            continue
        for holder, line in _lines(element, read):
            if item := holder.closest("ul > li"):
                if item not in names:
                    names[item] = _name_of(item)
                unordered.append(line if line == names[item] else f"{names[item]}: {line}")
            else:
                ordered.append(line)
    return ordered + sorted(unordered)


def _is_label(element: Element) -> bool:
    """A form that wraps a whole page is not read, but the controls in it are."""
    if element.tag in _CONTROLS or element.tag == "ol":
        return True
    if element.tag == "form":
        return element.select_one("h1,main,article,nav") is None
    texts = list(islice(element.strings, _LONGEST_LABEL))
    return len(texts) < _LONGEST_LABEL and sum(len(text.strip()) for text in texts) <= _LONGEST_LABEL


def _name_of(item: Element) -> str:
    title = item.select_one("h1,h2,h3,h4,h5,h6") or item
    return next((" ".join(text.split())[:80] for text in title.strings if text.strip()), "")


def _lines(root: Element, read: set[Node]) -> Iterator[tuple[Element, str]]:
    """Each line under `root`, with the element that holds it. Adds the elements that it passes to `read`."""
    pending: list[tuple[Node | None, Element]] = [(None, root), (root, root)]
    words: list[str] = []
    holder = root
    while pending:
        node, parent = pending.pop()
        if isinstance(node, Text):
            words.append(node.data)
            holder = parent
        elif node is None:
            line = " ".join("".join(words).split())
            if line and (holder.tag == "option" or not _NOISE.search(line)):
                yield holder, line
            words = []
        elif isinstance(node, Element):
            read.add(node)
            if node.matches(_PASSED_OVER):
                continue
            is_line = node.tag in BLOCKS or node.tag in _CONTROLS or node.tag == "input"
            steps: list[Node | None] = [*node.children, Text(_attributes(node, is_root=node == root))]
            pending += [(step, node) for step in reversed([None, *steps, None] if is_line else steps)]


def _attributes(element: Element, is_root: bool) -> str:
    """What an element says other than by its text."""
    said = ""
    if element.tag == "input":
        kind, value = (element.attr("type") or "").lower(), element.attr("value") or ""
        # A field that is there to be typed in may be filled with today's date, or with a token.
        if (
            kind in _LABELLED_INPUTS
            or element.matches("[readonly],[disabled]")
            or not re.search(r"\d", value)
        ):
            said = element.attr("alt") or value
    elif element.tag == "img":
        said = element.attr("alt") or ""
    elif element.attr("itemprop") == "availability":
        said = f" {element.attr('href') or element.attr('content') or ''}"
    elif element.tag == "a" and is_root and (href := element.attr("href")):
        said = f" [link]({href.strip()})"
    elif element.tag == "button" and not element.text.strip():
        said = element.attr("aria-label") or element.attr("title") or ""
    return f"{said} (disabled)" if element.matches(_DISABLED) else said
