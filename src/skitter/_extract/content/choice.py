"""Choosing the element that holds the content, and clearing it of what is not."""

from __future__ import annotations

import re
from itertools import islice

from turbohtml import Element
from turbohtml.clean import collapse_whitespace_node

from skitter._extract.content.article import article_around, densest, trim_article
from skitter._extract.content.clutter import drop_clutter, drop_nav_and_footer
from skitter._extract.content.edges import drop_footer_lines, drop_leading_links, drop_suggestions
from skitter._extract.content.genre import Genre
from skitter._extract.content.measures import HEADINGS, exceeds, plain_size, size
from skitter._extract.content.names import Clutter, find_clutter
from skitter._extract.content.prose import Prose

_HOME_LINK = 'a:is([href="/"],[rel~=home])'
_NOT_LETTERS = re.compile(r"\W+")
# The share of a page's prose that the article must hold before the rest is given up.
_ARTICLE_SHARE = {Genre.ARTICLE: 0.15, Genre.PERHAPS_ARTICLE: 0.4, Genre.OTHER: 0.7}
# With less prose than this and no declared article, nothing shows which part of a page matters.
_SUBSTANTIAL = 800


def choose_content(body: Element, genre: Genre, page_title: str) -> Element:
    main = _landmark(body)
    title = _title(body, main, page_title)
    is_article = genre in (Genre.ARTICLE, Genre.PERHAPS_ARTICLE)
    # Some articles stand outside <main>, along with their title.
    root = body if main is None or (is_article and title and main not in title.ancestors) else main
    drop_nav_and_footer(root, title)
    suspects = find_clutter(root)
    drop_clutter(root, suspects, title, genre)
    drop_suggestions(root)
    if is_article or root == body:
        title = title or next(root.iter_elements(HEADINGS), None)
        root = _narrow(root, main, genre, suspects, title)
    if title and root in title.ancestors:
        drop_leading_links(root, title)
    elif title and title not in (root, *root.ancestors) and not root.find("h1"):
        root.insert(0, title)
    drop_footer_lines(root)
    return root


def _narrow(
    scope: Element,
    main: Element | None,
    genre: Genre,
    suspects: dict[Element, Clutter],
    title: Element | None,
) -> Element:
    collapse_whitespace_node(scope)
    prose = Prose(scope)
    total = prose.of(scope)
    is_declared = genre in (Genre.ARTICLE, Genre.PERHAPS_ARTICLE)
    if total < (200 if is_declared else _SUBSTANTIAL):
        return main or scope
    core = densest(prose, suspects, title)
    if is_declared or (genre is Genre.OTHER and not scope.select_one("pre,dl,th")):
        article = article_around(core, prose)
        if prose.of(article) > max(200, _ARTICLE_SHARE[genre] * total) and (is_declared or article != scope):
            trim_article(article, prose, suspects)
            return article
    if main:
        return main
    around_title = set(title.ancestors) if title else set(prose.lineage(core))
    holders = [e for e in prose.lineage(core) if prose.of(e) >= 0.85 * total and e in around_title]
    # Tables and short lists are not prose, so all text outside links has a say too.
    enough = 0.7 * plain_size(scope)
    return next((e for e in holders[:8] if e == scope or plain_size(e) > enough), scope)


def _landmark(body: Element) -> Element | None:
    """<main>, unless it is next to empty."""
    mains = body.select("main,[role=main]")[:8]
    if not mains:
        return None
    main = max(mains, key=size) if len(mains) > 1 else mains[0]
    if exceeds(main, 500) or (main.find("h1") and main.find("p")):
        return main
    return main if size(main) > 0.15 * plain_size(body) else None


def _title(body: Element, main: Element | None, page_title: str) -> Element | None:
    """The heading that <title> repeats, or else the first <h1> that is not the site's name."""
    page_title = _letters(page_title)
    best, best_score = None, 0.0
    for heading in islice(body.iter_elements(HEADINGS[:3]), 40):
        is_top = heading.tag == "h1"
        text = _letters(heading.text)
        repeated = len(text) / len(page_title) if text and text in page_title else 0
        if not ((is_top and text) or repeated > 0.4):
            continue
        in_main = main is not None and main in heading.ancestors
        if heading.closest("nav,footer,aside,dialog") or (not in_main and heading.select_one(_HOME_LINK)):
            continue
        if main and not in_main and repeated < 0.5 and heading.closest("body > header, [role=banner]"):
            continue
        score = repeated + 0.3 * is_top + 0.5 * in_main
        if score > best_score:
            best, best_score = heading, score
    return best


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text.strip()[:300]).lower()
