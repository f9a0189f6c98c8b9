"""What a run writes, where, and so which fields its parsers must compute."""

from __future__ import annotations

import os
from collections.abc import Sequence

from skitter._io.outputs.registry import choose_output
from skitter._job.opening import Mode
from skitter._model.delivery import Destination
from skitter._model.errors import OutputUnavailableError, UsageError
from skitter._model.fields import (
    DEFAULT_FIELDS,
    WHOLE_CRAWL_FIELDS,
    choose_fields,
    page_fields_among,
    refuse_unselected,
    selected_names,
)
from skitter._settings.settings import Settings, given
from skitter._store.reader import Reader


class Targets:
    def __init__(self, mode: Mode, settings: Settings, own_fields: Sequence[str]) -> None:
        scrapes = bool(settings.select or settings.each or settings.parse)
        self.kind = {Mode.REFRESH: "changes", Mode.CHECK: "broken"}.get(mode) or (
            "items" if scrapes else "pages"
        )
        asked = own_fields or (settings.fields if mode is Mode.CRAWL else ())
        self.fields = choose_fields(self.kind, asked)
        outputs = [
            choose_output(Destination(t, self.kind, self.fields), settings.format) for t in settings.output
        ]
        if len({chosen.label for chosen in outputs}) < len(outputs):
            raise UsageError("the same output is named twice")
        self.labels = [chosen.label for chosen in outputs]
        if not settings.bodies and any(chosen.needs_exchange for chosen in outputs):
            raise UsageError("WARC needs the bodies", "leave out --no-bodies")
        of_page = self.fields or ()
        if self.kind == "items":
            selected = selected_names(settings.select)
            refuse_unselected(() if settings.parse else own_fields, selected)
            of_page = page_fields_among(of_page, selected)
        self.is_log = self.kind != "broken" and WHOLE_CRAWL_FIELDS.isdisjoint(of_page)
        self.followed, self._at_end = (outputs, []) if self.is_log else ([], outputs)
        wanted = [chosen.fields or () for chosen in outputs] + [self.fields or ()]
        self.computed = (
            {name for fields in wanted for name in fields}
            if self.kind in ("pages", "changes")
            else set(of_page)
        )
        if self.kind == "changes" or (settings.render != "never" and self.kind == "pages"):
            self.computed |= set(DEFAULT_FIELDS["pages"])
        _check_scraping(settings)
        _check_rendering(settings)

    def write_at_end(self, reader: Reader, floor: int) -> list[str]:
        """Write the outputs that depend on the whole crawl. Returns what could not be delivered."""
        if not self._at_end:
            return []
        from skitter._analysis.export import Selection, export

        undelivered = []
        for chosen in self._at_end:
            try:
                export(reader, self.kind, chosen, Selection(after=floor))
            except OutputUnavailableError as error:
                undelivered.append(str(error))
        return undelivered


def _check_rendering(settings: Settings) -> None:
    if settings.render == "never":
        # An explicit `never` turns them off, which is the way out for a state that remembers them.
        for name in ("wait_for", "scroll", "screenshots"):
            if getattr(settings, name) and "render" not in given(settings):
                raise UsageError(f"--{name.replace('_', '-')} needs a browser", "add --render auto or always")
        return
    from skitter._browser.program import find_chromium

    find_chromium(settings.browser)
    if settings.wait_for:
        from skitter._extract.scripted import check_selector

        check_selector(settings.wait_for)
    if settings.screenshots:
        from skitter._io.outputs.paths import check_folder

        check_folder(os.path.abspath(os.path.expanduser(settings.screenshots)))


def _check_scraping(settings: Settings) -> None:
    """A bad selector or function is refused here, not in a parser process after the first request."""
    functions = [f for f in (settings.parse, *settings.extractor.values()) if isinstance(f, str)]
    if functions or settings.extractor:
        from skitter._extract.extractors import Extractors
        from skitter._extract.user_code import load_function

        loaded = {name: load_function(name) for name in functions}
        Extractors({kind: loaded[f] if isinstance(f, str) else f for kind, f in settings.extractor.items()})
    if settings.require or settings.type:
        from skitter._extract.page_filter import PageFilter

        PageFilter(settings)
    if settings.select or settings.each:
        from skitter._extract.parser import scraper_for

        scraper_for(settings)
