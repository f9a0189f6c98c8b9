"""Removing suspects (elements whose tag, class or id suggests clutter), unless they hold the content."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from turbohtml import Element, Text

from skitter._extract.content.genre import Genre
from skitter._extract.content.measures import HEADINGS, exceeds, link_share, linked_size, plain_size, size
from skitter._extract.content.names import Clutter

_INLINE = frozenset({"span", "a", "b", "i", "em", "strong", "small", "time", "abbr", "cite", "tt"})
_LABEL = 60
_PARAGRAPH = 200
# Measuring a suspect's text can cost as much as measuring the page. Past this many times that, the rest stay.
_WEIGHING_BUDGET = 24


def drop_nav_and_footer(scope: Element, title: Element | None) -> None:
    """Remove <nav> and <footer>. Going first, this spares reading the names of all that they hold."""
    around_title = set(title.ancestors) if title else set()
    bars = [
        bar
        for bar in scope.iter_elements(("nav", "footer"))
        if bar not in around_title and not bar.matches("blockquote > footer")
    ]
    if bars:
        _drop_chrome(scope, outermost(bars), title)


def drop_clutter(
    scope: Element, suspects: dict[Element, Clutter], title: Element | None, genre: Genre
) -> None:
    """Remove suspects from `scope`, but never `title`."""
    if not suspects:
        return
    around_title = {title, *title.ancestors} if title else set()
    chrome, comments = [], []
    twins: dict[tuple[str, str | None], list[Element]] = defaultdict(list)
    for element, kind in suspects.items():
        if kind is Clutter.TRIMMING or element == title or is_running_text(element, kind):
            continue
        if kind is Clutter.CHROME and element not in around_title:
            chrome.append(element)
        elif kind is Clutter.COMMENTS:
            if element not in around_title:
                comments.append(element)
        elif kind is not Clutter.BANNER or (
            scope.tag == "body" and not element.closest("article,section,li")
        ):
            twins[element.tag, element.attr("class") or element.attr("id")].append(element)
    if chrome:
        _drop_chrome(scope, outermost(chrome), title)
    if comments and genre is not Genre.THREAD:
        _drop_comments(scope, outermost(comments), genre)
    if twins:
        _drop_minor(scope, twins.values(), suspects, title)


def is_running_text(element: Element, kind: Clutter) -> bool:
    """Whether this is a piece of code, of a sentence or of a table of data, where a class is only a style."""
    tag = element.tag
    if tag in _INLINE:
        if element.closest("pre,code"):
            return True
        neighbours = (element.previous_sibling, element.next_sibling)
        in_sentence = any(isinstance(node, Text) and len(node.data) > 12 for node in neighbours)
        return in_sentence and kind not in (Clutter.UNSEEN, Clutter.FOLDED, Clutter.CHROME)
    if tag in ("td", "th", "tr"):
        return _has_header_row(element.closest("table"))
    if tag in HEADINGS or tag in ("pre", "code", "dt"):
        return kind not in (Clutter.UNSEEN, Clutter.CHROME)
    return False


def _has_header_row(table: Element | None) -> bool:
    cells = islice(table.iter_elements(("td", "th")), 2) if table else ()
    return any(cell.tag == "th" for cell in cells)


def outermost(elements: list[Element]) -> list[Element]:
    """Those of `elements` that lie in no other."""
    members = set(elements)
    return [element for element in elements if members.isdisjoint(element.ancestors)]


def _drop_chrome(scope: Element, chrome: list[Element], title: Element | None) -> None:
    largest = max(chrome, key=size)
    for element in chrome:
        if element != largest:
            element.extract()
    amount = size(largest)
    known = amount + (size(title) if title and scope in title.ancestors else 0)
    if not exceeds(scope, known + amount // 9):
        # An index may be nothing but a <nav>, and an unclosed one swallows the whole page.
        is_index = largest.tag != "footer" and link_share(largest) > 0.5 and not exceeds(scope, known)
        if is_index or plain_size(largest) > max(1000, linked_size(largest)):
            return
    largest.extract()


def _drop_comments(scope: Element, comments: list[Element], genre: Genre) -> None:
    """Comments go from under an article. Elsewhere they stay if they are most of the page."""
    said = sum(plain_size(element) for element in comments if element.closest("body"))
    rest = plain_size(scope) - said
    under_post = genre is Genre.ARTICLE or scope.select_one("#respond,.hentry,.h-entry")
    if rest > (min(said, _PARAGRAPH) if under_post else said):
        for element in comments:
            element.extract()


def _drop_minor(
    scope: Element, groups: Iterable[list[Element]], suspects: dict[Element, Clutter], title: Element | None
) -> None:
    """Suspects of one class are weighed together: twenty cards named "promo" may be the whole page."""
    around_title = set(title.ancestors) if title else set()
    whole = size(scope)
    budget = _WEIGHING_BUDGET * whole + 100_000
    plain = None
    for group in groups:
        doomed = []
        amount = 0
        for element in group:
            if budget > 0 and element.closest("body"):
                own = size(element)
                budget -= own
                if _looks_the_part(element, suspects[element], own):
                    doomed.append(element)
                    amount += own
        if amount > 0.1 * whole:
            plain = plain_size(scope) if plain is None else plain
            share = 0.35 if around_title.isdisjoint(doomed) else 0.2
            rest = whole - amount - (size(title) if title and around_title.isdisjoint(doomed) else 0)
            # On a page of two sentences an advert can outweigh the content, so it takes a paragraph.
            if rest <= 0 or sum(map(plain_size, doomed)) > max(share * plain, _PARAGRAPH):
                continue
        for element in doomed:
            if title and element in around_title:
                element.insert_before(title)
            element.extract()


def _looks_the_part(element: Element, kind: Clutter, own: int) -> bool:
    if kind is Clutter.BANNER:
        return element.matches("body > header, [role=banner]") or link_share(element) > 0.3
    if kind is Clutter.MENU:
        return link_share(element) > 0.3
    return kind is not Clutter.FOLDED or own < _LABEL
