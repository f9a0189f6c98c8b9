"""The fragment that leads to each heading of a page's Markdown, or else to the section that holds it."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from urllib.parse import quote, unquote

from turbohtml import Document, Element, Text

from skitter._extract.chunks import LONGEST_HEADING

# How many elements around a heading are looked at, in each direction.
_NEAR = 6
_LONGEST_ANCHOR = 500
_RANKS = ("h1", "h2", "h3", "h4", "h5", "h6")
_HEADINGS = "h1, h2, h3, h4, h5, h6, [role=heading]"
_ASIDE = "nav, aside, footer, dialog, [role=navigation], [role=complementary], [hidden]"


def fragments_for(tree: Document, titles: Sequence[str]) -> list[str | None]:
    """`titles` are the headings' texts, in order."""
    targets = _targets(tree)
    fragments: list[str | None] = []
    given: set[str] = set()
    # The anchor of the latest heading of each rank above the present one.
    outline: dict[str, str | None] = {}
    for heading in _headings(tree, titles):
        anchor = None
        if heading is not None:
            outline = {tag: name for tag, name in outline.items() if tag < heading.tag}
            anchor = _anchor(heading, targets) or _enclosing(heading, given, targets)
            anchor = anchor or next(reversed(outline.values()), None)
            if heading.tag in _RANKS:
                outline[heading.tag] = anchor
            given.add(anchor or "")
        fragments.append(anchor and quote(anchor, safe="!$&'()*+,/:;=?@"))
    return fragments


def sections_by_anchor(tree: Document, titles: Sequence[str]) -> dict[str, int]:
    """For each anchor from the first heading on, the place in `titles` of the heading that it is under."""
    starts: dict[Element, int] = {}
    for place, heading in enumerate(_headings(tree, titles)):
        if heading is not None:
            starts |= dict.fromkeys((heading, *_around(heading)), place)
    sections: dict[Element, int] = {}
    current = None
    for element in tree.select(f"[id], a[name], {_HEADINGS}"):
        if (current := starts.get(element, current)) is not None:
            sections[element] = current
    return {name: sections[element] for name, element in _targets(tree).items() if element in sections}


def _targets(tree: Document) -> dict[str, Element]:
    targets: dict[str, Element] = {}
    for selector, attribute in (("[id]", "id"), ("a[name]", "name")):
        for element in tree.select(selector):
            targets.setdefault(element.attr(attribute) or "", element)
    return targets


def _headings(tree: Document, titles: Sequence[str]) -> Iterator[Element | None]:
    """The element of each title, if it has one."""
    keys = [_key(title) for title in titles]
    wanted = Counter(keys)
    found: dict[str, list[tuple[int, Element]]] = defaultdict(list)
    for place, element in enumerate(tree.select(_HEADINGS)):
        if (key := next((key for key in _keys(element) if key in wanted), None)) is not None:
            found[key].append((place, element))
    # A menu may repeat the headings of the content.
    queues = {
        key: deque(same if len(same) <= wanted[key] else [h for h in same if not h[1].closest(_ASIDE)])
        for key, same in found.items()
    }
    reached = -1
    for key in keys:
        queue = queues.get(key, deque())
        while len(queue) > wanted[key] and queue[0][0] < reached:
            queue.popleft()
        wanted[key] -= 1
        reached, heading = queue.popleft() if queue else (reached, None)
        yield heading


def _key(text: str) -> str:
    return "".join(filter(str.isalnum, text[: LONGEST_HEADING // 2].casefold()))[:60]


def _keys(heading: Element) -> Iterator[str]:
    """Its text, and then ever less of that, since "edit" or "permalink" at either end is not in the Markdown."""
    strings = [" ".join(text[:LONGEST_HEADING].split()) for text in islice(heading.stripped_strings, 50)]
    yield _key("".join(strings))
    for cut in range(1, min(len(strings), _NEAR)):
        yield from filter(None, (_key("".join(strings[:-cut])), _key("".join(strings[cut:]))))


def _anchor(heading: Element, targets: dict[str, Element]) -> str | None:
    inside = [node for node in islice(heading.descendants, 50) if isinstance(node, Element)]
    names = [
        name
        for element in (heading, *inside, *_around(heading))
        for name in (element.attr("id"), element.attr("name"))
        # A browser goes to the first element with that name.
        if name and len(name) <= _LONGEST_ANCHOR and targets.get(name) == element
    ]
    permalinks = (unquote((element.attr("href") or "").partition("#")[2]) for element in inside)
    return next((name for name in permalinks if name in names), names[0] if names else None)


def _enclosing(heading: Element, given: set[str], targets: dict[str, Element]) -> str | None:
    """The anchor of an earlier heading, if its element holds this one too, as a section holds a note."""
    for element in islice(heading.ancestors, _NEAR):
        name = isinstance(element, Element) and element.attr("id")
        if name and name in given and targets[name] == element:
            return name
    return None


def _around(heading: Element) -> Iterator[Element]:
    """The empty elements just before it, and those that begin with it."""
    element = heading
    for _ in range(_NEAR):
        parent, is_first = element.parent, True
        before: list[Element] = []
        for count, sibling in enumerate(element.previous_siblings):
            has_words = isinstance(sibling, Text) and bool(sibling.data.strip())
            if count > _NEAR or has_words or (isinstance(sibling, Element) and not _is_empty(sibling)):
                is_first = False
                break
            if isinstance(sibling, Element) and sibling.tag in ("a", "span", "div", "p"):
                before.append(sibling)
        if not (is_first and isinstance(parent, Element)) or parent.tag in ("body", "main"):
            yield from before
            return
        yield from (parent, *before) if parent.tag in ("section", "article") else (*before, parent)
        element = parent


def _is_empty(element: Element) -> bool:
    nodes = [*islice(element.descendants, _NEAR)]
    return len(nodes) < _NEAR and not any(isinstance(node, Text) and node.data.strip() for node in nodes)
