"""When a page was published, given what it declares and what it shows its readers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import TYPE_CHECKING

from turbohtml import Element, Text

from skitter._extract.dates import day_in, moment_of
from skitter._extract.headline import find_headline

if TYPE_CHECKING:
    from turbohtml import Document, Node

# How far from the headline a byline may be, in characters of text.
_AFTER, _BEFORE = 600, 100
_MOST_NODES = 3000
# A date in a longer text is part of a sentence.
_LONGEST_LINE = 100
# A linked heading that is longer names another story, and not an author.
_LONGEST_NAME = 25

_IN_URL = re.compile(r"/((?:19|20)\d\d[-/]\d\d?[-/]\d\d?)(?:[-/_.]|$)")
_UNSEEN = "script, style, nav, aside, footer:not(article *), select, template"
_OTHER_STORY = ":is(h2, h3, h4) a[href]:not([href*='#']), a[href]:not([href*='#']) :is(h2, h3, h4)"
_TEXT = "//body//text()[not(parent::script or parent::style)]"
_LABELLED = re.compile(r"\b(?:[Pp]ublished|[Pp]osted)(?: [Oo]n)?:? (?=(.{8,20}))")
# A forum shows when each author became a member.
_MEMBER_SINCE = re.compile(r"\b(?:joined|join date|registered|since)\b", re.IGNORECASE)


def date_published(tree: Document, url: str, declared: str | None, month_first: bool) -> str | None:
    """`month_first` says how to read 03/04/2024."""
    headline = _headline_node(tree, url)
    byline = _byline_date(headline, month_first)
    if not declared:
        in_url = _IN_URL.search(url.partition("?")[0])
        return (in_url and day_in(in_url[1])) or byline or _labelled_date(tree, month_first)
    # Site builders declare the day of their last build. A day apart may be one moment in two time zones.
    is_earlier = byline and (date.fromisoformat(declared[:10]) - date.fromisoformat(byline[:10])).days > 1
    return byline if is_earlier and byline == _byline_date(headline, not month_first) else declared


def _headline_node(tree: Document, url: str) -> Node | None:
    text, heading = find_headline(tree, url)
    if heading or not text or (body := tree.find("body")) is None:
        return heading
    shown = (node for node in body.descendants if isinstance(node, Text) and node.data.strip() == text)
    return next((node for node in shown if _is_seen(node)), None)


def _byline_date(headline: Node | None, month_first: bool) -> str | None:
    if headline is None:
        return None
    after = _first_date(headline.following, _AFTER, month_first)
    return after or _first_date(headline.preceding, _BEFORE, month_first)


def _first_date(nodes: Iterator[Node], reach: int, month_first: bool) -> str | None:
    label = ""
    for node in islice(nodes, _MOST_NODES):
        found = None
        if isinstance(node, Element):
            if node.matches(_OTHER_STORY) and len(node.text.strip()) > _LONGEST_NAME:
                break
            if node.tag == "time" and _is_seen(node):
                found = moment_of(node.attr("datetime") or node.text, month_first)
        elif isinstance(node, Text) and (text := node.data.strip()) and _is_seen(node):
            found = day_in(text, month_first) if len(text) <= _LONGEST_LINE else None
            label = f"{label[-12:]} {text}"
            reach -= len(text)
        if found and not _MEMBER_SINCE.search(label):
            return found
        if found:
            label = ""
        if reach < 0:
            break
    return None


def _is_seen(node: Node) -> bool:
    return node.parent is not None and node.parent.closest(_UNSEEN) is None


def _labelled_date(tree: Document, month_first: bool) -> str | None:
    """The date after "Published" or "Posted", unless the page has several, as a listing does."""
    body = tree.find("body")
    whole = "" if body is None else body.text
    if "ublished" not in whole and "osted" not in whole:
        return None
    text = " ".join(" ".join(map(str, tree.xpath_iter(_TEXT))).split())
    days = {day_in(match[1], month_first) for match in _LABELLED.finditer(text)} - {None}
    return days.pop() if len(days) == 1 else None
