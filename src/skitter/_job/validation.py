"""Refusing, before the first request, settings that the browser or the parsers could not work with."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from skitter._model.errors import UsageError
from skitter._settings.settings import Settings, given


def check_rendering(settings: Settings) -> None:
    if settings.render == "never":
        # An explicit `never` turns them off, which is the way out for a state that remembers them.
        for name in ("wait_for", "scroll", "screenshots"):
            if getattr(settings, name) and "render" not in given(settings):
                raise UsageError(f"--{name.replace('_', '-')} needs a browser", "add --render auto or always")
        return
    from skitter._browser.program import find_chromium

    find_chromium(settings.browser)
    _check_steps(settings)
    if settings.on_page:
        _check_on_page(settings.on_page)
    if settings.screenshots:
        from skitter._io.outputs.paths import check_folder

        check_folder(os.path.abspath(os.path.expanduser(settings.screenshots)))


def _check_steps(settings: Settings) -> None:
    from skitter._extract.scripted import check_selector
    from skitter._policy.render_policy import own_steps

    if settings.wait_for:
        check_selector(settings.wait_for)
    for selector in settings.click:
        check_selector(selector, "--click")
    for step in own_steps(settings):
        name = f"--steps: step {step.number}"
        if step.selector:
            check_selector(step.selector, name)
        if step.type == "scrape":
            raise UsageError(
                f"{name}: only the service can return a scrape", "a page is read after its steps"
            )
        if step.type in ("screenshot", "pdf") and not settings.screenshots:
            raise UsageError(f"{name}: the {step.type} has nowhere to go", "add --screenshots FOLDER")


def _check_on_page(named: Callable[..., Any] | str) -> None:
    import inspect

    from skitter._extract.scraping import loaded

    function = loaded(named)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise UsageError("--on-page: a function that yields would never run", "yield items from --parse")


def check_scraping(settings: Settings) -> None:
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
    if settings.select or settings.each or settings.next:
        from skitter._extract.scraping import pager_for, scraper_for

        scraper_for(settings)
        pager_for(settings)
