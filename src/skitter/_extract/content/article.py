"""Narrowing a page to its article: the densest run of paragraphs, and whatever continues it."""

from __future__ import annotations

import re
from itertools import pairwise

from turbohtml import Element

from skitter._extract.content.clutter import is_running_text, outermost
from skitter._extract.content.measures import HEADINGS, link_share, size
from skitter._extract.content.names import Clutter
from skitter._extract.content.prose import Prose

_BODY_NAME = re.compile(r"(?i)(?:article|entry|post|story)[-_]{0,2}(?:body|content|text)")
_LINKED_HEADING = "h1, :is(h2,h3,h4) > a[href]:not([href^='#'])"
_LABEL = re.compile(
    r"(?i)\W*(?:advert(?:isement)?s?|sponsored|anzeige|publicidad|publicité|广告|広告|comments?|"
    r"(?:share|like) this\b.{0,30}|(?:story|article) continues.{0,30}|loading)\W*"
)
_STRUCTURE = ("pre", "table", "blockquote")
_FARTHEST_CLIMB = 12


def densest(prose: Prose, suspects: dict[Element, Clutter], title: Element | None) -> Element:
    """The element with the most paragraphs close under it. Being near the title, or named, counts double."""
    beside_title = next((e for e in title.ancestors if prose.of(e) > 600), None) if title else None
    near, named, suspect = set(), set(), set()
    for child, parent in prose.parents.items():
        if child == beside_title or parent in near:
            near.add(child)
        if prose.of(child) > 200 and _is_named_body(child):
            named.add(child)
        elif suspects.get(child, Clutter.NONE) >= Clutter.FOLDED or parent in suspect:
            suspect.add(child)
        elif parent in named:
            named.add(child)
    scores: dict[Element, float] = {}
    for element, amount in prose.direct.items():
        trust = (1 + (element in near)) * (1 + (element in named)) * (0.25 if element in suspect else 1)
        for weight in (1, 0.5, 0.35):
            scores[element] = scores.get(element, 0) + amount * trust * weight
            if element == prose.root:
                break
            element = prose.parents[element]
    return max(scores, key=scores.__getitem__, default=prose.root)


def _is_named_body(element: Element) -> bool:
    return (
        _BODY_NAME.search(f"{element.attr('class')} {element.attr('id')} {element.attr('itemprop')}")
        is not None
    )


def article_around(core: Element, prose: Prose) -> Element:
    """The highest ancestor of `core` that adds more of the article, rather than more of the site."""
    root = core
    parts = [core, *(part for part in core.children if isinstance(part, Element) and prose.of(part))]
    styles = {_style(part) for part in parts if part.attr("class")}
    for child, parent in pairwise(prose.lineage(core)[:_FARTHEST_CLIMB]):
        more = prose.direct.get(parent, 0)
        for sibling in parent.children:
            if not isinstance(sibling, Element) or sibling == child:
                continue
            if sibling.select_one("pre") or sibling.matches("pre, table:has(th)"):
                more += prose.of(root)
            elif prose.of(sibling) and _continues(sibling, child, core, styles):
                more += 2 * prose.of(sibling)
        if more > 0.15 * prose.of(root):
            root = parent
    return root


def _style(element: Element) -> tuple[str, str | None]:
    return element.tag, element.attr("class")


def _continues(sibling: Element, child: Element, core: Element, styles: set[tuple[str, str | None]]) -> bool:
    """Whether `sibling` is built like the text found so far, and is not the teaser of another page."""
    if sibling.tag == "article" or sibling.select_one(_LINKED_HEADING):
        return False
    if sibling.tag == child.tag == "section":
        return True
    if _style(sibling) == _style(child) and (child.attr("class") or child == core):
        return True
    return _style(sibling) in styles or (
        _style(core) in styles
        and any(_style(part) == _style(core) for part in sibling.iter_elements(core.tag))
    )


def trim_article(root: Element, prose: Prose, suspects: dict[Element, Clutter]) -> None:
    """Remove bylines, captions, labels and lists of links. Pictures stay."""
    limit = 0.2 * prose.of(root)
    trimmings = [
        element
        for element, kind in suspects.items()
        if kind in (Clutter.TRIMMING, Clutter.BANNER)
        and prose.of(element) < limit
        and root in element.ancestors
        and not is_running_text(element, kind)
        and not _holds_structure(element)
    ]
    for element in outermost(trimmings):
        if element.tag == "figure" or "caption" in (element.attr("class") or ""):
            element.insert_before(*element.iter_elements("img"))
        element.extract()
    # A round-up is mostly links.
    _drop_filler(root, prose, keep_links=link_share(root) > 0.4)


def _holds_structure(element: Element) -> bool:
    if next(element.iter_elements(_STRUCTURE), None):
        return True
    return element.tag != "figure" and element.find("h2") is not None and element.find("h1") is None


def _drop_filler(root: Element, prose: Prose, *, keep_links: bool) -> None:
    pending = [(root, 0)]
    while pending:
        parent, depth = pending.pop()
        for block in list(parent.children):
            if not isinstance(block, Element) or block.tag in _STRUCTURE or block.tag == "li":
                continue
            amount = prose.of(block)
            if amount < 100 and block.tag in ("div", "section", "ul", "ol", "p", "center", *HEADINGS[2:]):
                is_label = size(block) < 50 and not block.find("img") and _LABEL.fullmatch(block.text.strip())
                if is_label or (not keep_links and _is_link_list(block)):
                    block.extract()
                    continue
            if depth < _FARTHEST_CLIMB and block.tag != "p":
                pending.append((block, depth + 1))


def _is_link_list(block: Element) -> bool:
    if not block.find("a") or link_share(block) <= 0.8 or next(block.iter_elements(_STRUCTURE), None):
        return False
    # A heading that links to itself, or to its subject, is still a heading.
    heading = next(block.iter_elements(HEADINGS, include_self=True), None)
    return heading is None or size(heading) < size(block)
