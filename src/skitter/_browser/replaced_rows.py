"""Keeping the rows that a pager takes off the page, and putting them back before those that it shows last."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from enum import Enum, auto
from urllib.parse import urljoin

from turbohtml import Document, Element, Text, parse

from skitter._browser.row_lists import (
    DIGITS,
    Ancestor,
    Kind,
    RowList,
    TreePath,
    are_columns,
    children_of,
    follow,
    is_at_the_side,
    kind_of,
    main_lists,
    put_first,
    shape_of,
    steps_in,
)
from skitter._extract.json_documents import Readable
from skitter._extract.queries import Query
from skitter._extract.scraper import EACH, compile_selector, run_query
from skitter._extract.scripted import buttons_in

_UNSHOWN = "script, style, template"
_ELLIPSES = ("…", "...")


class Change(Enum):
    ROWS = auto()
    # Text was replaced, and is lost.
    TEXT = auto()
    # The page is again as it was at some earlier time.
    BACK = auto()
    # It is the same, or has only grown.
    NO_LOSS = auto()


class ReplacedRows:
    """A row is one of several similar siblings. It is lost if words or links that only it had are gone."""

    def __init__(self, buttons: Sequence[str], each: str | None = None) -> None:
        # Of the rows that are kept, in characters.
        self.size = 0
        self._buttons = ["button", *buttons]
        self._each = compile_selector(each, EACH, within=False) if each and buttons else None
        self._html = self._url = ""
        self._body = Element("body")
        self._leaves: Counter[str] = Counter()
        self._states: set[int] = set()
        self._kept: list[tuple[TreePath, list[tuple[int, Element]]]] = []
        self._paths: set[TreePath] = set()
        self._kinds: set[Kind] = set()
        self._prints: set[int] = set()
        # The scripts with JSON that went with the rows, by their text.
        self._scripts: dict[str, Element] = {}

    def compare(self, html: str, url: str) -> Change:
        """With the page as it was last given."""
        if html == self._html:
            return Change.NO_LOSS
        body = _body_of(html)
        leaves = Counter(_leaves_of(body))
        state, kept = hash(tuple(leaves.items())), len(self._kept)
        missing = self._missing(body, leaves)
        if missing:
            # On a page that grew, a row may only have had its age or its stock brought up to date.
            has_grown = leaves.total() > self._leaves.total()
            share = 0.5 if has_grown else 0.1
            # Only the second search knows a lone row by a list of its kind that stands further down.
            for _ in range(2):
                lists = self._main([*self._lost(self._body, (), body, missing, share)], body, has_grown)
                self._kinds.update(kind_of(path, row) for path, rows in lists for row in rows)
            for path, rows in lists:
                self._keep(path, rows)
            if lists:
                self._keep_scripts()
        if state in self._states:
            change = Change.NO_LOSS if leaves == self._leaves else Change.BACK
        elif len(self._kept) > kept:
            change = Change.ROWS
        elif _is_replacement(self._leaves, leaves, missing):
            change = Change.TEXT
        else:
            change = Change.NO_LOSS
        self._states.add(state)
        self._html, self._url, self._body, self._leaves = html, url, body, leaves
        return change

    def restored(self, html: str) -> str:
        document = parse(html)
        body = document.select_one("body")
        if body is None:
            return html
        shown = {_print_of(row) for path in self._paths for row in children_of(follow(body, path))}
        for path, rows in reversed(self._kept):
            parent = follow(body, path, makes=True)
            assert parent is not None
            for fingerprint, row in reversed(rows):
                if fingerprint not in shown:
                    put_first(parent, row)
        self._restore_scripts(document)
        return document.html

    def _keep_scripts(self) -> None:
        """The next document of a pager has its own JSON-LD or `__NEXT_DATA__`."""
        for script, _ in Readable(parse(self._html), self._url).scripts:
            if script.text not in self._scripts:
                self._scripts[script.text] = deepcopy(script)
                self.size += len(script.text)

    def _restore_scripts(self, document: Document) -> None:
        shown = {script.text for script in document.select("script")}
        head = document.select_one("head")
        assert head is not None
        first = head.select_one("script")
        for script in (script for text, script in self._scripts.items() if text not in shown):
            if first is None:
                head.append(script)
            else:
                first.insert_before(script)

    def _main(self, lists: list[RowList], body: Element, has_grown: bool) -> list[RowList]:
        """Whatever --each selects from is kept, however it looks."""
        found = run_query(self._each, self._body, EACH) if lists and isinstance(self._each, Query) else []
        items = {node for node in found if isinstance(node, Element)}
        main = main_lists(lists, body, has_grown)
        return [
            (path, rows) for path, rows in lists if path in main or any(_holds(row, items) for row in rows)
        ]

    def _missing(self, body: Element, leaves: Counter[str]) -> set[str]:
        """Neither a button's label nor a text that was cut short, and is now whole, counts."""
        missing = set(self._leaves - leaves)
        if missing:
            buttons = (each for selector in self._buttons for each in buttons_in(self._body, selector))
            missing -= {leaf for button in buttons for leaf in _leaves_of(button)}
        cut = [leaf for leaf in missing if leaf.endswith(_ELLIPSES)]
        text = " ".join(body.text.split()) if cut else ""
        return missing - {leaf for leaf in cut if leaf.rstrip("…. ") in text}

    def _lost(
        self, parent: Element, path: TreePath, body: Element, missing: set[str], share: float
    ) -> Iterator[RowList]:
        """The outermost lists that lost rows. A row is lost with this `share` of what only it had."""
        touched = [(row, step) for row, step in steps_in(parent) if not missing.isdisjoint(_leaves_of(row))]
        lost = [row for row, _ in touched if self._share_in(row, missing) >= share]
        # Two paragraphs that go with all that is around them are a banner rather than a list.
        is_known = path in self._paths or any(kind_of(path, row) in self._kinds for row in lost)
        least = 1 if is_known else 3 if lost[1:] and follow(body, path) is None else 2
        shapes = Counter(map(shape_of, lost))

        def within(children: list[tuple[Element, Ancestor]]) -> Iterator[RowList]:
            for child, step in children:
                yield from self._lost(child, (*path, step), body, missing, share)

        if max(shapes.values(), default=0) < least:
            yield from within(touched)
        elif are_columns(lost) and (inner := [*within(touched)]):
            yield from inner
        else:
            menus = {
                row: step for row, step in touched if is_at_the_side((step,)) and shapes[shape_of(row)] < 2
            }
            if rows := [row for row in lost if row not in menus]:
                yield path, rows
            yield from within([*menus.items()])

    def _share_in(self, row: Element, missing: set[str]) -> float:
        own = [leaf for leaf in _leaves_of(row) if self._leaves[leaf] == 1 or leaf in missing]
        return sum(len(leaf) for leaf in own if leaf in missing) / sum(map(len, own))

    def _keep(self, path: TreePath, rows: list[Element]) -> None:
        prints = [_print_of(row) for row in rows]
        news = [
            (each, deepcopy(row)) for each, row in zip(prints, rows, strict=True) if each not in self._prints
        ]
        root = self._body.parent
        base = root.select_one("base[href]") if root is not None else None
        base_url = (base.attr("href") if base is not None else None) or self._url
        for _, row in news:
            self.size += len(row.html)
            _pin_links(row, base_url)
        self._prints.update(prints)
        self._paths.add(path)
        self._kept.append((path, news))


def _is_replacement(before: Counter[str], after: Counter[str], missing: set[str]) -> bool:
    """As opposed to growth, beside which a counter or a clock has moved on."""
    gained, lost = after - before, [leaf for leaf in missing if any(map(str.isalpha, leaf))]
    if after.total() > before.total():
        forms = {DIGITS.sub("", leaf) for leaf in gained}
        lost = [leaf for leaf in lost if DIGITS.sub("", leaf) not in forms]
    return bool(gained) and 2 * sum(map(len, lost)) >= sum(map(len, gained))


def _holds(row: Element, elements: set[Element]) -> bool:
    return bool(elements) and not elements.isdisjoint([row, *row.select("*")])


def _body_of(html: str) -> Element:
    document = parse(html)
    for element in document.select(_UNSHOWN):
        if element.tag != "script" or "json" not in (element.attr("type") or ""):
            element.extract()
    body = document.select_one("body")
    return Element("body") if body is None else body


def _leaves_of(element: Element) -> Iterator[str]:
    """Its texts, and the addresses in it."""
    for node in (element, *element.descendants):
        if isinstance(node, Text):
            leaf = " ".join(node.data.split())
        else:
            leaf = (node.attr("href") or node.attr("src") or "") if isinstance(node, Element) else ""
        if leaf:
            yield leaf


def _print_of(row: Element) -> int:
    return hash(tuple(_leaves_of(row)))


def _pin_links(row: Element, base_url: str) -> None:
    """A relative link goes by the address of the page that it stood on, which a pager may change."""
    for element in (row, *row.select("[href], [src]")):
        for name in ("href", "src"):
            value = element.attr(name)
            if value and not value.startswith(("/", "#")):
                try:
                    element.attrs[name] = urljoin(base_url, value)
                except ValueError:
                    continue
