"""Lists in a page's tree: where one stands, what its rows share, and whether it is the content or lies beside it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from turbohtml import Element

DIGITS = re.compile(r"\d+")
_SIDE_TAGS = frozenset({"aside", "nav", "header", "footer"})
_SIDE_NAMES = frozenset({"sidebar", "facets", "filters", "pagination", "pager", "breadcrumb", "breadcrumbs"})
_MOST_COLUMNS = 4
# A list that is so many times larger than the others is the content, wherever it stands.
_DOMINANT = 4


class Ancestor(NamedTuple):
    tag: str
    id: str
    classes: str
    # Among the siblings that are alike in the rest.
    place: int = 0


TreePath = tuple[Ancestor, ...]
RowList = tuple[TreePath, list[Element]]
Kind = tuple[TreePath, tuple[str, ...]]


def main_lists(lists: list[RowList], body: Element, has_grown: bool) -> set[TreePath]:
    """Of the `lists` that `body` no longer holds, those that are not menus or counts beside the content."""
    sizes = {path: sum(len(row.html) for row in rows) for path, rows in lists}
    inner = [size for path, size in sizes.items() if not is_at_the_side(path)]
    if not lists or (has_grown and not inner):
        return set()
    least = _DOMINANT * max(inner, default=0)
    central = [(path, rows) for path, rows in lists if not is_at_the_side(path) or sizes[path] > least]
    largest, (first, *_) = max(central, key=lambda each: sizes[each[0]])
    return {
        path
        for path, rows in central
        if kind_of(path, rows[0]) == kind_of(largest, first) or not _is_recounted(rows, follow(body, path))
    }


def are_columns(siblings: list[Element]) -> bool:
    """The parts of a grid layout are alike outside, and rows are alike inside too."""
    if len(siblings) > _MOST_COLUMNS:
        return False
    insides = [{shape_of(part) for part in each.select("*")} for each in siblings]
    pairs = [*combinations(insides, 2)]
    return bool(pairs) and all(2 * len(one & other) < max(len(one), len(other)) for one, other in pairs)


def is_at_the_side(path: TreePath) -> bool:
    names = (name for step in path for name in f"{step.id} {step.classes}".lower().split())
    return not (_SIDE_TAGS.isdisjoint(step.tag for step in path) and _SIDE_NAMES.isdisjoint(names))


def _is_recounted(rows: list[Element], parent: Element | None) -> bool:
    """Whether the rows are all still there, with other numbers."""

    def words(row: Element) -> str:
        return DIGITS.sub("", row.text)

    return {*map(words, rows)} <= {*map(words, children_of(parent))}


def kind_of(path: TreePath, row: Element) -> Kind:
    return tuple(step._replace(id="", place=0) for step in path), shape_of(row)


def shape_of(row: Element) -> tuple[str, ...]:
    """What rows share, and the columns of a layout do not. Numbers and stripes differ from row to row."""
    classes = [name for name in (row.attr("class") or "").split() if name not in ("odd", "even")]
    kind = DIGITS.sub("", classes[0]) if classes else ""
    return row.tag, kind, *(child.tag for child in children_of(row)[-1:] if row.tag == "div" and not kind)


def children_of(parent: Element | None) -> list[Element]:
    return [] if parent is None else [child for child in parent.children if isinstance(child, Element)]


def steps_in(parent: Element) -> Iterator[tuple[Element, Ancestor]]:
    places: Counter[Ancestor] = Counter()
    for child in children_of(parent):
        kind = Ancestor(child.tag, child.attr("id") or "", child.attr("class") or "")
        yield child, kind._replace(place=places[kind])
        places[kind] += 1


def follow(element: Element, path: TreePath, makes: bool = False) -> Element | None:
    """`makes` adds the ancestors that are gone, so that a selector finds the rows as it would have."""
    for step in path:
        child = next((child for child, own in steps_in(element) if own == step), None)
        if child is None:
            if not makes:
                return None
            child = Element(step.tag, {k: v for k, v in (("id", step.id), ("class", step.classes)) if v})
            put_first(element, child)
        element = child
    return element


def put_first(parent: Element, row: Element) -> None:
    """Before the first of its kind, but after a table's heading."""
    shape = shape_of(row)
    for child in parent.children:
        is_alike = isinstance(child, Element) and shape_of(child) == shape
        if is_alike and not child.matches("tr:not(:has(td))"):
            child.insert_before(row)
            return
    parent.append(row)
