"""What a run writes, where, and so which fields its parsers must compute."""

from __future__ import annotations

from collections.abc import Sequence

from skitter._analysis.selection import Selection, refuse_unkept
from skitter._extract.page_filter import media_families
from skitter._io.outputs.options import Options
from skitter._io.outputs.paths import is_stream
from skitter._io.outputs.registry import (
    ChosenOutput,
    files_output,
    names_llms,
    options_of,
    output_for,
    refuse_local_links,
    refuse_repeats,
)
from skitter._job.opening import Mode
from skitter._job.validation import check_rendering, check_scraping
from skitter._model.errors import OutputUnavailableError, UsageError
from skitter._model.fields import (
    DEFAULT_FIELDS,
    FIELD_TYPES,
    PAGE_KINDS,
    WHOLE_CRAWL_FIELDS,
    are_item_changes,
    choose_fields,
    page_fields_among,
    refuse_unselected,
    refuse_unselected_key,
    selected_names,
)
from skitter._policy.item_keys import is_endless
from skitter._settings.settings import Settings, given
from skitter._store import revisions
from skitter._store.reader import Reader

# More could not be written in the time that a stop may take.
_MOST_ITEMS_AT_STOP = 20_000


class Targets:
    def __init__(
        self, mode: Mode, settings: Settings, own_fields: Sequence[str], remembered: Sequence[str] = ()
    ) -> None:
        self._mode, self._settings, self._own_fields = mode, settings, own_fields
        self._remembered = remembered if own_fields else settings.fields
        self._selected = selected_names(settings.select)
        scrapes = bool(settings.select or settings.each or settings.parse)
        self._crawled = "items" if scrapes else "pages"
        self.kind = {Mode.REFRESH: "changes", Mode.CHECK: "broken"}.get(mode) or self._crawled
        options = [options_of(target) for target in settings.output]
        kinds = [self._kind_of(own) for own in options]
        # The kind of row that --fields is meant for, if it fits several.
        self._main = self.kind if self.kind in kinds or not kinds else kinds[0]
        self._kinds = {self._main, *kinds}
        self.fields = self._fields_of(self.kind)
        outputs = [
            output_for(own, kind, self._fields_of(kind), settings.format, settings)
            for own, kind in zip(options, kinds, strict=True)
        ]
        refuse_repeats(outputs)
        for chosen in outputs:
            self.is_by_key(chosen.kind, chosen.fields)
        self.labels = [chosen.label for chosen in outputs]
        if not settings.bodies and any(chosen.needs_exchange for chosen in outputs):
            raise UsageError("WARC needs the bodies", "leave out --no-bodies")
        self._outputs, self._files = outputs, files_output(settings)
        self._refuse_misfits()
        self.is_log = self._is_log(self.kind, self.fields) and not self._awaits_best(self.kind)
        self.followed = [chosen for chosen in outputs if self._can_follow(chosen)]
        self._at_end = [chosen for chosen in outputs if not self._can_follow(chosen)]
        self.followed += filter(None, [self._files])
        for chosen in self._at_end:
            if (settings.watch and chosen.sync) or (
                mode is Mode.REFRESH and self._is_extra(chosen) and not (chosen.sync or chosen.is_llms)
            ):
                raise UsageError(
                    f"{', '.join(sorted(WHOLE_CRAWL_FIELDS.intersection(chosen.fields or ())))} depends on every page",
                    f"leave it out of --fields, or write the {chosen.kind} with export",
                )
        wanted = [(self.kind, self.fields), *((chosen.kind, chosen.fields) for chosen in outputs)]
        self.computed = {name for kind, fields in wanted for name in self._of_page(kind, fields)}
        if self.kind == "changes" or (settings.render != "never" and self.kind == "pages"):
            self.computed |= set(DEFAULT_FIELDS["pages"])
        check_scraping(settings)
        if settings.item_key and not settings.parse:
            refuse_unselected_key(settings.item_key, self._selected)
        check_rendering(settings)

    def _refuse_misfits(self) -> None:
        settings = self._settings
        refuse_local_links(settings.links, self._outputs)
        if self._files and self._mode is Mode.CHECK:
            raise UsageError("--save-files does not apply to check", "it is for crawl, refresh and export")
        if self._files and not settings.bodies:
            raise UsageError("--save-files needs the bodies", "leave out --no-bodies")
        if settings.watch and (settings.links == "local" or any(c.is_llms for c in self._outputs)):
            thing = "--links local" if settings.links == "local" else "llms.txt"
            raise UsageError(
                f"{thing} depends on every page, and --watch never ends",
                "use it with export pages, or with a refresh that does not watch",
            )

    def _can_follow(self, chosen: ChosenOutput) -> bool:
        is_final = chosen.at_path is not None or not (chosen.shared or chosen.format)
        if chosen.is_llms or (is_final and self._awaits_best(chosen.kind)):
            return False
        return self._is_log(chosen.kind, chosen.fields)

    def is_by_key(self, kind: str, fields: Sequence[str] | None) -> bool:
        """Whether these rows are items by key, or their changes."""
        key = self._settings.item_key
        return are_item_changes(fields or (), key) if kind == "changes" else kind == "items" and bool(key)

    def _awaits_best(self, kind: str) -> bool:
        """A file cannot take an item back, and the last page of a crawl may have its best version."""
        settings = self._settings
        return (
            kind == "items"
            and bool(settings.item_key)
            and self._mode is Mode.CRAWL
            and not is_endless(settings)
        )

    def _kind_of(self, options: Options) -> str:
        if self._mode is Mode.CHECK and (options.rows or options.sync):
            raise UsageError(
                "?rows= and ?sync= do not apply to check", "they are for crawl, refresh and export"
            )
        if options.rows == "items" and self._crawled != "items":
            raise UsageError(
                "?rows=items, but this crawl scrapes no items", "add --select, --each or --parse"
            )
        if self._mode is not Mode.CHECK and names_llms(options, self._settings.format):
            return options.rows or "pages"
        return options.rows or (self._crawled if options.sync else self.kind)

    def _fields_of(self, kind: str) -> tuple[str, ...] | None:
        """This run's --fields, or else those that the crawl remembers, if they are meant for this kind."""
        own, remembered = self._own_fields, self._remembered
        if own and kind == self._main and not any(self._fits(own, other) for other in self._kinds):
            if kind == "items":
                refuse_unselected(own, self._selected)
            return choose_fields(kind, own)
        if own and self._are_meant(own, kind, self._main):
            return choose_fields(kind, own)
        if (
            not (own and self._mode is Mode.CRAWL)
            and kind in PAGE_KINDS
            and self._are_meant(remembered, kind, self._crawled)
        ):
            return choose_fields(kind, remembered)
        return choose_fields(kind, (), self._settings.item_key)

    def _are_meant(self, fields: Sequence[str], kind: str, main: str) -> bool:
        if kind == main == "items" and not self._own_fields:
            # They may name selectors that the crawl once had.
            return self._fits(fields, kind) or not self._fits(fields, "chunks")
        return self._fits(fields, kind) and (kind == main or not self._fits(fields, main))

    def _fits(self, fields: Sequence[str], kind: str) -> bool:
        if kind != "items":
            return all(name in FIELD_TYPES[kind] for name in fields)
        if self._settings.parse or not self._selected:
            return True
        return all(name in self._selected or name in FIELD_TYPES["pages"] for name in fields)

    def _of_page(self, kind: str, fields: Sequence[str] | None) -> Sequence[str]:
        """The fields of a page that such rows are made from."""
        if kind == "items":
            return page_fields_among(fields or (), self._selected)
        return ("markdown",) if kind == "chunks" else fields or ()

    def _is_log(self, kind: str, fields: Sequence[str] | None) -> bool:
        return kind != "broken" and WHOLE_CRAWL_FIELDS.isdisjoint(self._of_page(kind, fields))

    def _is_extra(self, chosen: ChosenOutput) -> bool:
        return chosen.kind != self.kind or bool(chosen.sync)

    def refuse_unkept(self, reader: Reader) -> None:
        """An output that starts late needs the stored pages to have its fields."""
        if not reader.facts().settings.get("bodies", True) and reader.counts()["last_page"]:
            for chosen in (*self.followed, *self._at_end):
                if chosen is self._files:
                    refuse_unkept(reader, "files", (), Selection(), True)
                elif chosen.sync or chosen.is_llms or (self._is_extra(chosen) and self._mode is Mode.CRAWL):
                    fields = self._of_page(chosen.kind, chosen.fields)
                    refuse_unkept(reader, "pages", fields, Selection())

    def write_at_end(self, reader: Reader, floor: int) -> list[str]:
        """Write the outputs that depend on the whole crawl. Returns what could not be delivered."""
        due = [*self._at_end, *self._with_old_captions(reader)]
        if self._files and self._mode is Mode.REFRESH:
            # The changes leave out the files that were there before, and new bytes with the same text.
            due.append(self._files)
        undelivered = []
        for chosen in due:
            from skitter._analysis.export import export

            try:
                export(reader, chosen.kind, chosen, Selection(after=0 if self._is_extra(chosen) else floor))
            except OutputUnavailableError as error:
                undelivered.append(str(error))
        if self._files:
            from skitter._analysis.files import tell_of_unsaved

            tell_of_unsaved(reader)
        for chosen in self._outputs:
            if chosen.is_folder:
                from skitter._analysis.local_links import settle_links

                settle_links(reader, chosen, given(self._settings).get("links"), self._files)
        return undelivered

    def write_at_stop(self, reader: Reader) -> list[str]:
        """Give the files of a keyed crawl its items so far. Returns the outputs that must wait for its end."""
        from skitter._analysis.export import export

        waiting = []
        for chosen in (chosen for chosen in self._at_end if self._awaits_best(chosen.kind)):
            # What a stream has got cannot be replaced by the run that goes on.
            is_file = chosen.at_path and not is_stream(chosen.label)
            is_quick = chosen.fields is None or not self._of_page(chosen.kind, chosen.fields)
            if is_file and is_quick and reader.counts()["items"] <= _MOST_ITEMS_AT_STOP:
                export(reader, chosen.kind, chosen, Selection())
            else:
                waiting.append(chosen.label)
        return waiting

    def _with_old_captions(self, reader: Reader) -> list[ChosenOutput]:
        """The outputs that may have got a media file before its best text was met, and can be written again."""
        if not media_families(self._settings):
            return []
        from skitter._analysis.pages import Pages

        url_ids = Pages(reader, ()).recaptioned()
        if not url_ids:
            return []
        # Synced outputs and the search index follow these.
        with reader.db.transaction():
            revisions.note(reader.db, url_ids, reader.counts())

        def can_be_rewritten(chosen: ChosenOutput) -> bool:
            if chosen.at_path:
                return not is_stream(chosen.label)
            return chosen.kind == "pages" and chosen.format in ("folder", "sqlite", "postgresql")

        return [
            chosen
            for chosen in self.followed
            if chosen.kind in ("pages", "chunks")
            and not chosen.needs_exchange
            and (chosen.sync or (self._mode is Mode.CRAWL and can_be_rewritten(chosen)))
        ]
