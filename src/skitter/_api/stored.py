"""`open`: reading a stored crawl, with no network. It works while the crawl runs."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, Self, TypeAlias

from skitter._analysis.broken import unchecked_links
from skitter._analysis.explain import Explanation, explain
from skitter._analysis.export import export, pages_of, rows_of
from skitter._analysis.files import tell_of_unsaved
from skitter._analysis.keyed_rows import change_row
from skitter._analysis.local_links import settle_links
from skitter._analysis.pages import EVERY_PART
from skitter._analysis.selection import Moment, Selection, moment_of, refuse_misfits, refuse_unkept
from skitter._analysis.states import only_state, open_crawl
from skitter._analysis.status import Status, status_of
from skitter._analysis.unlinking import unlinked
from skitter._extract.page import Page
from skitter._io.outputs.paths import is_or_was
from skitter._io.outputs.registry import (
    ChosenOutput,
    files_output,
    options_of,
    output_for,
    refuse_local_links,
    refuse_repeats,
)
from skitter._model.errors import PagesFailedError, UsageError
from skitter._model.fields import DEFAULT_FIELDS, KINDS, UnlinkedFields, are_item_changes, choose_fields
from skitter._model.wording import suggest
from skitter._settings import values
from skitter._settings.settings import Settings
from skitter._store import cursors, keyed
from skitter._store.connect import connect
from skitter._store.database import Access
from skitter._store.reader import Reader

Target: TypeAlias = str | os.PathLike[str]
Selectors: TypeAlias = Mapping[str, str] | Sequence[str]
ParseFunction: TypeAlias = Callable[[Page], Any] | str
Statuses: TypeAlias = str | int | Sequence[str | int]


class Stored:
    """A stored crawl. Pages and changes come as `Page`; the other kinds as dicts."""

    def __init__(
        self, state: str | os.PathLike[str] | None, name: str, bodies_at: Target | None = None
    ) -> None:
        moved_to = Settings(bodies_at=bodies_at).bodies_at
        state = os.path.expanduser(state) if state else only_state()
        self._place = state if "://" in state else os.path.abspath(state), name
        self._reader = Reader(open_crawl(state, name), moved_to)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._reader.db.close()

    def status(self) -> Status:
        return status_of(self._reader)

    def explain(self, url: str) -> Explanation:
        """Why a URL was or was not fetched."""
        return explain(self._reader, url)

    def search(
        self, query: str, *, limit: int = 10, progress: Callable[[int, int], object] | None = None
    ) -> list[dict[str, Any]]:
        """The best pages for these words, each with `url`, `title`, `snippet` and `score`.

        The index first catches up with the crawl, and calls `progress` with the pages done and their total.
        """
        from skitter._analysis.search import search

        return search(self._reader, query, limit, progress)

    def pages(
        self,
        *,
        after: int = 0,
        fields: Sequence[str] = (),
        since: Moment | None = None,
        unique: bool = False,
        strip_template: bool = False,
        whole_page: bool | None = None,
        links: str = "keep",
    ) -> Iterator[Page]:
        """The current version of each page, in the order of `seq`. Name `rank` and its like in `fields`."""
        selection = Selection(after, moment_of(since, time.time()), unique, strip_template, whole_page)
        return self._documents("pages", fields, selection, links)

    def changes(
        self,
        *,
        after: int = 0,
        fields: Sequence[str] = (),
        since: Moment | None = None,
        strip_template: bool = False,
        whole_page: bool | None = None,
        links: str = "keep",
    ) -> Iterator[Any]:
        """What refreshes have found, oldest first. Name `diff` in `fields` to get it.

        Each is a `Page` or, if the crawl has an item key, a dict with `change`, `key`, `before` and `after`.
        """
        selection = Selection(after, moment_of(since, time.time()), False, strip_template, whole_page)
        reader, key = self._reader, keyed.item_key_of(self._reader)
        asked = choose_fields("changes", values.names(fields), key) or ()
        if are_item_changes(asked, key):
            return (
                change_row(reader, row, asked) for row in keyed.changes(reader, after, selection.since or 0)
            )
        return self._documents("changes", fields, selection, links)

    def items(
        self,
        *,
        each: str | None = None,
        select: Selectors = (),
        fields: Sequence[str] = (),
        parse: ParseFunction | None = None,
        parse_timeout: str | float | None = None,
        parse_memory: str | int | None = None,
        processes: int | None = None,
    ) -> Iterator[dict[str, Any]]:
        """The stored items; with `select` or `parse`, new ones from the stored pages."""
        scraping = _scraping(
            each, select, parse, parse_timeout=parse_timeout, parse_memory=parse_memory, processes=processes
        )
        return self._rows("items", Selection(scraping=scraping), values.names(fields))

    def chunks(
        self,
        *,
        chunk_size: int | None = None,
        since: Moment | None = None,
        unique: bool = False,
        strip_template: bool = False,
        whole_page: bool | None = None,
        links: str = "keep",
    ) -> Iterator[dict[str, Any]]:
        """Each page's Markdown in pieces, with `id`, `url`, `link`, `headings` and `text`."""
        moment = moment_of(since, time.time())
        selection = Selection(0, moment, unique, strip_template, whole_page, chunk_size=_size(chunk_size))
        return self._rows("chunks", selection, UnlinkedFields() if _drops(links) else ())

    def urls(self) -> Iterator[dict[str, Any]]:
        return self._rows("urls", Selection())

    def links(self) -> Iterator[dict[str, Any]]:
        return self._rows("links", Selection())

    def broken(
        self, *, fragments: bool | None = None, accept: Statuses | None = None
    ) -> Iterator[dict[str, Any]]:
        """`accept` replaces the statuses that the check was told to accept."""
        return self._rows("broken", Selection(fragments=fragments, accept=_ranges(accept)))

    def unchecked(self, *, accept: Statuses | None = None) -> Iterator[dict[str, Any]]:
        """Rows like the broken ones, for unverified targets: walled, rate-limited, disallowed or private."""
        return unchecked_links(self._reader, _ranges(accept))

    def duplicates(self, *, whole_page: bool | None = None) -> Iterator[dict[str, Any]]:
        return self._rows("duplicates", Selection(whole_page=whole_page))

    def hosts(self) -> Iterator[dict[str, Any]]:
        return self._rows("hosts", Selection())

    def export(
        self,
        kind: str,
        output: Target | Sequence[Target] = "-",
        *,
        format: str | None = None,
        fields: Sequence[str] = (),
        since: Moment | None = None,
        unique: bool = False,
        strip_template: bool = False,
        whole_page: bool | None = None,
        fragments: bool | None = None,
        accept: Statuses | None = None,
        each: str | None = None,
        select: Selectors = (),
        chunk_size: int | None = None,
        webhook_secret: str | None = None,
        links: str | None = None,
        save_files: Target | None = None,
        parse: ParseFunction | None = None,
        parse_timeout: str | float | None = None,
        parse_memory: str | int | None = None,
        processes: int | None = None,
        item_key: str | None = None,
    ) -> int:
        """Write one kind of row to each output. Returns how many rows there were."""
        if kind not in KINDS:
            raise UsageError(
                f"there is no kind {kind!r}", suggest(kind, KINDS) or f"choose from {', '.join(KINDS)}"
            )
        options: dict[str, Any] = {
            "unique": unique,
            "strip_template": strip_template,
            "whole_page": whole_page,
            "fragments": fragments,
            "accept": _ranges(accept),
            "chunk_size": _size(chunk_size),
            "item_key": Settings(item_key=item_key).item_key,
        }
        refuse_misfits(kind, options | {"since": since, "each": each, "select": select, "parse": parse})
        refuse_misfits(kind, {"links": links not in (None, "keep"), "save_files": save_files})
        scraping = _scraping(
            each, select, parse, parse_timeout=parse_timeout, parse_memory=parse_memory, processes=processes
        )
        selection = Selection(since=moment_of(since, time.time()), scraping=scraping, **options)
        key = keyed.item_key_of(self._reader)
        if kind == "changes" and selection.item_key not in (None, key):
            raise UsageError(
                f"no refresh has compared items by {item_key}", "give --item-key to refresh first"
            )
        asked = choose_fields(kind, values.names(fields), key)
        settings = Settings(
            output=output, format=format, webhook_secret=webhook_secret, links=links, save_files=save_files
        )
        outputs = [_output(target, kind, asked, settings) for target in settings.output]
        refuse_repeats(outputs)
        refuse_local_links(settings.links, outputs)
        if files := files_output(settings):
            refuse_unkept(self._reader, "files", (), Selection(), True)
        for chosen in outputs:
            if chosen.sync and since is not None:
                raise UsageError("with --since, ?sync=true would delete the older rows", "leave out either")
            refuse_unkept(self._reader, kind, chosen.fields or (), selection, chosen.needs_exchange)
        counts, failure = [], None
        for chosen in outputs:
            try:
                counts.append(self._export(chosen, selection))
            except PagesFailedError as error:
                failure = error
        saved = 0
        if files:
            saved = self._export(files, selection)
            tell_of_unsaved(self._reader)
        for chosen in outputs:
            settle_links(self._reader, chosen, links and settings.links, files)
        if failure:
            raise failure
        return max(counts, default=saved)

    def _export(self, chosen: ChosenOutput, selection: Selection) -> int:
        if chosen.sync != "messages":
            return export(self._reader, chosen.kind, chosen, selection)
        # The state remembers what a queue was sent.
        with closing(connect(*self._place, Access.SHARE)) as writable:
            return export(self._reader, chosen.kind, chosen, selection, writable)

    def _refuse_own_files(self, kind: str, targets: Sequence[str], format: str | None) -> None:
        """For outputs that the user did not name for this export."""
        for target in targets if kind in KINDS else ():
            chosen = _output(target, kind, None, Settings(format=format))
            # A SQLite file only gains a table.
            would_replace = os.path.isdir(chosen.label) or (chosen.at_path and os.path.isfile(chosen.label))
            if would_replace and any(
                is_or_was(chosen.label, path) for path in cursors.paths(self._reader.db)
            ):
                raise UsageError(
                    f"{chosen.label} is the crawl's own output, which a config file or SKITTER_OUTPUT names",
                    "say with -o where the export goes; -o - is stdout",
                )

    def _documents(
        self, kind: str, fields: Sequence[str], selection: Selection, links: str
    ) -> Iterator[Page]:
        asked = values.names(fields)
        wanted = (*EVERY_PART, *(choose_fields(kind, asked) or ()), *(["text"] * selection.strip_template))
        refuse_unkept(self._reader, kind, asked, selection)
        pages = pages_of(self._reader, kind, wanted, selection)
        return map(unlinked, pages) if _drops(links) else pages

    def _rows(self, kind: str, selection: Selection, fields: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
        refuse_unkept(self._reader, kind, fields, selection)
        rows = rows_of(self._reader, kind, selection, fields)
        return ({name: row[name] for name in DEFAULT_FIELDS.get(kind, row)} for row in rows)


def _output(target: str, kind: str, fields: Sequence[str] | None, settings: Settings) -> ChosenOutput:
    options = options_of(target)
    if options.rows not in (None, kind):
        raise UsageError(
            f"an output asks for ?rows={options.rows}, and this exports {kind}", "leave out ?rows="
        )
    return output_for(options, kind, fields, settings.format, settings)


def _drops(links: str) -> bool:
    refuse_local_links(links)
    return Settings(links=links).links == "none"


def _size(chunk_size: int | None) -> int | None:
    return None if chunk_size is None else Settings(chunk_size=chunk_size).chunk_size


def _ranges(accept: Statuses | None) -> tuple[str, ...] | None:
    return None if accept is None else Settings(accept=accept).accept


def _scraping(
    each: str | None, select: Selectors, parse: ParseFunction | None, **limits: Any
) -> Settings | None:
    """A bad selector or function is refused here, before any output is touched."""
    if not (each or select or parse):
        return None
    from skitter._extract.scraping import scraper_for

    given = {name: value for name, value in limits.items() if value is not None}
    settings = Settings(each=each, select=select, parse=parse, **given)
    scraper_for(settings)
    if settings.parse:
        from skitter._analysis.parsing import pickled

        pickled(settings)
    return settings


def open(
    state: str | os.PathLike[str] | None = None, *, name: str = "default", bodies_at: Target | None = None
) -> Stored:
    """Open a SQLite file or a postgresql:// URL; by default, the only crawl in the current folder.

    `bodies_at` says where the crawl's packs are now, if they were moved.
    """
    return Stored(state, name, bodies_at)
