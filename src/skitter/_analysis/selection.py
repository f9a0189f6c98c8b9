"""What is asked of a stored crawl, and whether the crawl can give it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import TypeAlias

from skitter._model.errors import UsageError
from skitter._model.fields import (
    CONTENT_FIELDS,
    OPTIONAL_CONTENT_FIELDS,
    page_fields_among,
    refuse_unselected,
    refuse_unselected_key,
    selected_names,
)
from skitter._model.packing import unpack
from skitter._model.records import Content
from skitter._settings import values
from skitter._settings.settings import Settings
from skitter._store.reader import Reader

Moment: TypeAlias = str | date | timedelta

_DOCUMENTS = ("pages", "changes")
KINDS_BY_OPTION = {
    "since": (*_DOCUMENTS, "chunks"),
    "unique": ("pages", "chunks"),
    "strip_template": (*_DOCUMENTS, "chunks"),
    "whole_page": (*_DOCUMENTS, "chunks", "duplicates"),
    "chunk_size": ("chunks",),
    "links": (*_DOCUMENTS, "chunks", "items"),
    "save_files": (*_DOCUMENTS, "chunks", "items"),
    "fragments": ("broken",),
    "accept": ("broken",),
    "each": ("items",),
    "select": ("items",),
    "parse": ("items",),
    "item_key": ("items", "changes"),
}
_KEEP_BODIES = "crawl again with --fresh and without --no-bodies"


@dataclass(frozen=True)
class Selection:
    """Which rows, and in what form. An option that is None takes the crawl's own setting."""

    after: int = 0
    since: float | None = None
    unique: bool = False
    strip_template: bool = False
    whole_page: bool | None = None
    fragments: bool | None = None
    accept: tuple[str, ...] | None = None
    # Holds selectors or a parse function to run on the stored pages, in place of the stored items.
    scraping: Settings | None = None
    chunk_size: int | None = None
    item_key: str | None = None


def moment_of(value: Moment | None, now: float) -> float | None:
    """RFC 3339, a date, or a duration before `now`. A time with no zone is in UTC, like every field."""
    if value is None:
        return None
    text = str(value).strip()
    with suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d", text):
            moment = datetime.fromisoformat(text.upper())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        # A bare number could be a year, a Unix time or seconds ago.
        if isinstance(value, timedelta) or text[-1:].isalpha():
            return now - values.duration(value if isinstance(value, timedelta) else text.removesuffix(" ago"))
    raise UsageError(
        f"--since: {text!r} is not a time", "write 2030-01-31T09:00:00Z, 2030-01-31, or 7d for a week ago"
    )


def refuse_misfits(kind: str, options: Mapping[str, object]) -> None:
    for name, kinds in KINDS_BY_OPTION.items():
        if options.get(name) and kind not in kinds:
            flag = "--" + name.replace("_", "-")
            raise UsageError(
                f"{flag} does not apply to {kind}", f"leave it out, or export {' or '.join(kinds)}"
            )


def selected_in(reader: Reader, selection: Selection) -> tuple[str, ...]:
    """The names that selectors give the items."""
    scraping = selection.scraping
    return selected_names(scraping.select if scraping else reader.facts().settings.get("select", ()))


def refuse_unkept(
    reader: Reader, kind: str, fields: Collection[str], selection: Selection, warc: bool = False
) -> None:
    """Say so when something would come out empty because it was not selected, or the bodies were not stored."""
    facts = reader.facts()
    asked = set(fields if kind in _DOCUMENTS else ())
    if kind == "chunks":
        asked = {"markdown"}
    if kind == "items":
        selected = selected_in(reader, selection)
        if not (selection.scraping.parse if selection.scraping else "parse" in facts.withheld):
            refuse_unselected(fields, selected)
            if selection.item_key and not (selection.scraping and selection.scraping.parse):
                refuse_unselected_key(selection.item_key, selected)
        asked = set(page_fields_among(fields, selected))
    if facts.settings.get("bodies", True) and not reader.has_page("body IS NULL"):
        return
    lacks_content = reader.has_page("body IS NULL AND content IS NULL")
    lost = asked & ({"html"} | (CONTENT_FIELDS | {"reprints"} if lacks_content else set()))
    lost |= {name for name in asked & OPTIONAL_CONTENT_FIELDS if _lacks(reader, name)}
    options = {
        "--save-files" if kind == "files" else "WARC": warc,
        "--parse": selection.scraping and selection.scraping.parse,
        "--select": selection.scraping,
        "--whole-page": selection.whole_page not in (None, bool(facts.settings.get("whole_page"))),
        "--fragments": selection.fragments and not facts.checks_links,
        "--unique": lacks_content and selection.unique,
        "finding duplicates": lacks_content and kind == "duplicates",
    }
    if needy := next((name for name, is_given in options.items() if is_given), None):
        raise UsageError(f"{needy} needs the bodies, which --no-bodies did not keep", _KEEP_BODIES)
    if lost:
        raise UsageError(
            f"{', '.join(sorted(lost))} cannot be worked out without the bodies, which --no-bodies did not keep",
            f"choose other --fields, or {_KEEP_BODIES}",
        )


def _lacks(reader: Reader, field: str) -> bool:
    sql = """SELECT content FROM pages WHERE superseded = 0 AND content_type = 'text/html' AND body IS NULL
        ORDER BY seq LIMIT 1"""
    return any(
        not content or getattr(unpack(content, Content), field) is None for (content,) in reader.db.query(sql)
    )
