"""A page's own title, without the name of its site. docs/metadata.md explains the steps."""

from __future__ import annotations

import re
from html import unescape
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from turbohtml import Element, Text

from skitter._extract.head import first_line, meta_tags
from skitter._extract.json_ld import read_json_ld, things_in

if TYPE_CHECKING:
    from turbohtml import Document

_HEADINGS = ("h1", "h2", "h3")
_LONGEST = 300
_MOST_HEADINGS = 100
_MOST_NODES = 200
# The share of its pairs of letters that an <h1> and a title have in common if they say the same.
_ALIKE = 0.6

# Chinese and Japanese put no spaces around a separator.
_SEPARATOR = re.compile(
    r"\s+(?:[-–—·•»«›/~>]|--|::)\s+|\s*[|｜]\s*|(?<=[^\x00-\u2e7f])[-_–—]+|[-_–—]+(?=[^\x00-\u2e7f])"
)
_NOT_LETTERS = re.compile(r"[\W_]+")
_SITE_TAGS = ("og:site_name", "application-name", "apple-mobile-web-app-title")
_NOT_TEXT = "script, style, svg, button, template, [hidden], .headerlink, .sr-only, .visually-hidden"
_OF_THE_SITE = "nav, footer, dialog, [role=dialog], [class*=logo i]:not(html, body), .site-title, #site-title"


class Headline(NamedTuple):
    text: str | None
    # Where the page shows it, if it does.
    heading: Element | None = None


def headline_of(tree: Document, url: str) -> str | None:
    """Does not change the tree."""
    return find_headline(tree, url).text


def find_headline(tree: Document, url: str) -> Headline:
    tags = meta_tags(tree)
    headings = [
        (heading, text)
        for tag in _HEADINGS
        for heading in tree.select(tag)[:_MOST_HEADINGS]
        if (text := _text_of(heading)) and _key(text)
    ]
    site = _site_names(tags, url) | {_key(text) for heading, text in headings if _leads_home(heading)}
    titles = _titles(tree, tags)
    site |= _banners(tree, titles, headings)
    headings = [(heading, text) for heading, text in headings if _key(text) not in site]
    own = [title for title in (_without_site(title, site) for title in titles) if title]
    by_key = {_key(title): title for title in own}
    for heading, text in headings:
        if title := by_key.get(_key(text)):
            # Capitals throughout are a matter of style.
            return Headline(title if text.isupper() else text, heading)
    main = [Headline(text, h) for h, text in headings if h.tag == "h1" and not h.closest(_OF_THE_SITE)]
    # Publishing tools make the end of the URL from the headline.
    clues = [*own, unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2][:_LONGEST])]
    scores = [max(_likeness(h1.text or "", clue) for clue in clues) for h1 in main]
    if main and (max(scores) >= _ALIKE or not own):
        return main[scores.index(max(scores))]
    return Headline(first_line([*own, *titles]), main[0].heading if main else None)


def _titles(tree: Document, tags: dict[str, str]) -> list[str]:
    """What the page calls itself, with the forms that are least often padded first."""
    title = tree.select_one("title:not(svg *)")
    declared = [
        *(thing.get("headline") for thing in things_in(read_json_ld(tree))),
        tags.get("og:title"),
        title.text if title else None,
        tags.get("twitter:title"),
    ]
    lines = (first_line([unescape(text[:_LONGEST])]) for text in declared[-8:] if isinstance(text, str))
    return [line for line in lines if line]


def _site_names(tags: dict[str, str], url: str) -> set[str]:
    labels = url.partition("://")[2].partition("/")[0].partition(":")[0].removeprefix("www.").split(".")
    domains = ("".join(labels[start:end]) for start in (0, 1) for end in (-2, -1, None))
    return {_key(name) for name in (*domains, *(tags.get(tag, "") for tag in _SITE_TAGS))} - {"", labels[-1]}


def _banners(tree: Document, titles: list[str], headings: list[tuple[Element, str]]) -> set[str]:
    """In "Chapter - Book", the book's name is the part that the page shows first, above the chapter's."""
    texts = dict(headings)
    shown = [_key(texts[heading]) for heading in tree.iter_elements(_HEADINGS) if heading in texts]
    parts = ([_key(title[start:end]) for start, end in _parts(title)] for title in titles)
    ends = ((keys[0], keys[-1]) for keys in parts if keys and keys[0] in shown)
    return {last for first, last in ends if last in shown[: shown.index(first)]}


def _without_site(title: str, site: set[str]) -> str:
    """Drops the parts at either end that name the site. If none does, a short last part is dropped."""
    spans = _parts(title)
    kept = [(start, end) for start, end in spans if _key(title[start:end]) not in site]
    if len(kept) == len(spans) > 1 and len(title) < 2 * kept[-1][0]:
        kept.pop()
    if not kept:
        return ""
    return title[kept[0][0] : kept[-1][1]].partition(" | ")[0]


def _parts(title: str) -> list[tuple[int, int]]:
    # In "Array< T > Reference", the ">" closes a bracket.
    separators = [
        match
        for match in _SEPARATOR.finditer(title)
        if ">" not in match[0] or title.count("<", 0, match.start()) <= title.count(">", 0, match.start())
    ]
    edges = [0, *(edge for match in separators for edge in match.span()), len(title)]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


def _key(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()


def _likeness(one: str, other: str) -> float:
    """By pairs of letters, since not every script puts spaces between words."""
    first, second = ({key[at : at + 2] for at in range(len(key))} for key in (_key(one), _key(other)))
    return 2 * len(first & second) / (len(first) + len(second))


def _leads_home(heading: Element) -> bool:
    link = heading.closest("a[href]") or heading.select_one("a[href]")
    return bool(link and re.fullmatch(r"(?:(?:https?:)?//[^/]+)?/?(?<=.)", link.attr("href") or ""))


def _text_of(heading: Element) -> str | None:
    """What a reader sees of it, or None if that is too long for a title."""
    pieces: list[str] = []
    pending = list(reversed(heading.children))
    for _ in range(_MOST_NODES):
        if not pending:
            text = first_line(["".join(pieces).replace("\xad", "").strip().rstrip("¶\u200b")])
            return text if text and len(text) <= _LONGEST else None
        node = pending.pop()
        if isinstance(node, Text):
            pieces.append(node.data)
        elif isinstance(node, Element) and not node.matches(_NOT_TEXT):
            is_mark = node.tag == "a" and (node.attr("href") or "").startswith("#") and not _key(node.text)
            gap = [Text(" ")] if node.tag in ("br", "div", "p") else []
            pending += [] if is_mark else [*gap, *reversed(node.children), *gap]
    return None
