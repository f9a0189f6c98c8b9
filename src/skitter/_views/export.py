"""The rows of each kind, and writing them to an output in one go."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from skitter._extract.page import Page
from skitter._outputs.registry import Chosen
from skitter._rules.delivery import Record
from skitter._rules.settings import Settings
from skitter._rules.urls import resolve
from skitter._store.reader import Reader
from skitter._views.log import item_row, page_record
from skitter._views.pages import Pages

_BATCH = 200


@dataclass(frozen=True)
class Selection:
    """Which rows, and in what form."""

    after: int = 0
    since: float = 0.0
    unique: bool = False
    strip_template: bool = False
    whole_page: bool | None = None
    # Holds selectors to run on the stored pages, in place of the stored items.
    scraping: Settings | None = None


def pages_of(reader: Reader, kind: str, fields: Sequence[str] | None, selection: Selection) -> Iterator[Page]:
    """Pages or changes."""
    pages = Pages(reader, fields, selection.whole_page)
    return (
        pages.changes(selection.after, selection.since)
        if kind == "changes"
        else pages.current(selection.after)
    )


def rows_of(reader: Reader, kind: str, selection: Selection) -> Iterator[dict[str, Any]]:
    """Any other kind, with every field."""
    if kind == "items":
        return (item_row(item, None) for _, item in reader.items(selection.after))
    if kind == "urls":
        return (row._asdict() for row in reader.urls())
    return _links(reader)


def _links(reader: Reader) -> Iterator[dict[str, Any]]:
    pages, routes = Pages(reader, ()), reader.facts().settings.get("render", "never") != "never"
    for _, source, seq, link_set in reader.link_sets():
        links = pages.links(seq, link_set.details)
        # A jump within the page is no link between pages.
        between = (link for link in links if not link.url.startswith(source + "#") or routes)
        for target, text, rel in dict.fromkeys((resolve(url, url, routes), *rest) for url, *rest in between):
            yield {"source": source, "target": target, "text": text, "rel": rel}


def export(reader: Reader, kind: str, chosen: Chosen, selection: Selection) -> int:
    """Returns the number of rows."""
    records, written = _records(reader, kind, chosen, selection), 0
    # Read before opening, so that a refusal does not cost the file that was there.
    batch = list(islice(records, _BATCH))
    try:
        chosen.output.open(None)
        while batch:
            chosen.output.write(batch)
            written += len(batch)
            batch = list(islice(records, _BATCH))
    except BaseException:
        with suppress(Exception):
            chosen.output.close()
        raise
    chosen.output.close()
    return written


def _records(reader: Reader, kind: str, chosen: Chosen, selection: Selection) -> Iterator[Record]:
    prefix, fields = f"{reader.uid()}-{kind}-", chosen.fields
    if kind in ("pages", "changes"):
        for page in pages_of(reader, kind, None if chosen.needs_exchange else fields, selection):
            yield page_record(page, f"{prefix}{page.seq}", fields or (), chosen.needs_exchange)
    else:
        for number, row in enumerate(rows_of(reader, kind, selection), 1):
            yield Record(f"{prefix}{number}", {name: row.get(name) for name in fields} if fields else row)
