"""The kinds of row that Skitter writes, and the fields of each with their types."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum

from skitter._model.errors import UsageError
from skitter._model.wording import suggest


class PageType(StrEnum):
    ARTICLE = "article"
    DOCUMENTATION = "documentation"
    FORUM = "forum"
    PRODUCT = "product"
    LISTING = "listing"
    OTHER = "other"


_PAGE: dict[str, type] = {
    "seq": int,
    "url": str,
    "status": int,
    "content_type": str,
    "fetched_at": str,
    "depth": int,
    "parent": str,
    "title": str,
    "description": str,
    "language": str,
    "canonical": str,
    "markdown": str,
    "digest": str,
    "duplicate_of": str,
}
_PAGE_ON_REQUEST: dict[str, type] = {
    "text": str,
    "html": str,
    "links": list,
    "headers": dict,
    "metadata": dict,
    "headline": str,
    "page_type": str,
    "anchor_text": str,
    "charset": str,
    "elapsed": float,
    "rendered": bool,
    "in_degree": int,
    "rank": float,
    "parent_in_degree": int,
    "reprints": int,
}

DEFAULT_FIELDS: dict[str, dict[str, type]] = {
    "pages": _PAGE,
    "changes": {"change": str, **_PAGE},
    "chunks": {"id": str, "url": str, "link": str, "headings": list, "text": str},
    "urls": {
        "url": str,
        "outcome": str,
        "reason": str,
        "status": int,
        "location": str,
        "depth": int,
        "parent": str,
    },
    "links": {"source": str, "target": str, "text": str, "rel": str},
    "broken": {"source": str, "target": str, "text": str, "status": int, "reason": str},
    "duplicates": {"url": str, "duplicate_of": str, "kind": str, "similarity": float},
    "hosts": {
        "host": str,
        "pages": int,
        "queued": int,
        "failed": int,
        "skipped": int,
        "requests": int,
        "throttled": int,
        "latency": float,
        "delay": float,
        "addresses": list,
        "mirror_of": str,
        "change_rate": float,
        "postponed": str,
    },
}
_ON_REQUEST: dict[str, dict[str, type]] = {
    "pages": _PAGE_ON_REQUEST,
    "changes": {**_PAGE_ON_REQUEST, "diff": str, "key": object, "before": dict, "after": dict},
    "urls": {"detail": str},
}
FIELD_TYPES = {kind: fields | _ON_REQUEST.get(kind, {}) for kind, fields in DEFAULT_FIELDS.items()}

# With --item-key, changes are those of items, unless a field is asked for that only a page's change has.
ITEM_CHANGE_FIELDS = ("change", "key", "before", "after")
_OF_ITEM_CHANGES = frozenset({*ITEM_CHANGE_FIELDS, "url", "seq"})

# Items have the user's own fields, so they are in neither table.
KINDS = ("pages", "items", "chunks", "urls", "links", "broken", "changes", "duplicates", "hosts")

# Each of these rows comes from one page. An output can ask for them, and be kept in step with them.
PAGE_KINDS = ("pages", "items", "chunks")
# The field that tells a row from the others. A row of any other kind is known by its record's id.
KEY_FIELDS = {"pages": "url", "chunks": "id"}

# A page's stored content holds these only if the crawl asked for them. Otherwise they are read from its body.
OPTIONAL_CONTENT_FIELDS = frozenset({"metadata", "headline", "page_type"})

# These need the main content, which is most of the work on a page.
CONTENT_FIELDS = OPTIONAL_CONTENT_FIELDS.union(
    {"description", "language", "canonical", "markdown", "digest", "duplicate_of", "text"}
)

# These depend on every page, so they are known only once a crawl has ended.
WHOLE_CRAWL_FIELDS = frozenset({"in_degree", "rank", "parent_in_degree", "reprints"})


class UnlinkedFields(tuple[str, ...]):
    """The fields of an output whose Markdown is to have no links. Its cursor knows them by their `repr`."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"unlinked{tuple(self)!r}"


def selected_names(select: Iterable[str]) -> tuple[str, ...]:
    """The fields that these `--select` entries give an item."""
    return tuple(entry.partition("=")[0].removesuffix("[]") for entry in select)


def page_fields_among(asked: Iterable[str], selected: Collection[str]) -> tuple[str, ...]:
    """Those fields of an item that come from its page. Every item has a `url` of its own."""
    known = FIELD_TYPES["pages"] if selected else {}
    return tuple(name for name in asked if name in known and name != "url" and name not in selected)


def refuse_unselected(asked: Iterable[str], selected: Collection[str]) -> None:
    """For items that come from selectors alone: a parse function may give any name."""
    known = [*selected, *FIELD_TYPES["pages"]]
    for name in asked if selected else ():
        if name not in known:
            hint = suggest(name, known) or f"add --select {name}=SELECTOR"
            raise UsageError(f"{name!r} in --fields is neither selected nor a field of a page", hint)


def refuse_unselected_key(field: str, selected: Collection[str]) -> None:
    """For items that come from selectors alone."""
    if not selected:
        raise UsageError("--item-key, but this crawl scrapes no items", "add --select or --parse")
    if field not in ("url", *selected):
        hint = suggest(field, selected) or f"add --select {field}=SELECTOR, or pass --item-key none"
        raise UsageError(f"--item-key {field} is not among the selected fields: {', '.join(selected)}", hint)


def are_item_changes(fields: Collection[str], item_key: str | None) -> bool:
    """Whether changes with these fields are those of items, and not of pages."""
    of_pages = [name for name in fields if name not in _OF_ITEM_CHANGES]
    own = next((name for name in fields if name in ITEM_CHANGE_FIELDS[1:]), None)
    if own and not item_key:
        raise UsageError(f"changes have the field {own!r} only with --item-key", "give refresh that option")
    if own and of_pages:
        raise UsageError(
            f"with --item-key, changes are those of items, which have no {of_pages[0]!r}",
            f"for the changes of pages, name only their fields, as in --fields change,url,{of_pages[0]}",
        )
    return bool(item_key) and not of_pages


def choose_fields(kind: str, asked: Sequence[str], item_key: str | None = None) -> tuple[str, ...] | None:
    """The fields to write, in order, or None when each row brings its own."""
    if kind == "changes" and item_key and not asked:
        return ITEM_CHANGE_FIELDS
    known = FIELD_TYPES.get(kind)
    if known is None:
        return tuple(asked) or None
    for name in asked:
        if name not in known:
            hint = suggest(name, known) or f"choose from {', '.join(known)}"
            raise UsageError(f"{kind} have no field {name!r}", hint)
    return tuple(dict.fromkeys(asked or DEFAULT_FIELDS[kind]))
