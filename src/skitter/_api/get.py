"""`get`: one page, with no crawl and no state."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Sequence
from typing import Any

from skitter._api.configure import configure
from skitter._extract.page import Page, page_of
from skitter._io.inputs.credentials import gather_secrets
from skitter._job.fetching import fetch
from skitter._job.validation import check_rendering, check_scraping
from skitter._model.errors import FetchError, UsageError
from skitter._model.fields import choose_fields
from skitter._model.reasons import Reason, told
from skitter._model.records import Visit
from skitter._model.text import redact
from skitter._settings.settings import SETTINGS, Settings, given, layered

_GROUPS = ("Pace", "Identity", "Requests", "Rendering", "Limits")
_OTHERS = ("fields", "whole_page", "each", "select", "extractor", "media", "key_file", "links")


def get(url: str, *, settings: Settings | None = None, **options: Any) -> Page:
    """Fetch one page or document. Raises `FetchError` if the URL gives none. `options` are settings."""
    own = configure(settings, options)
    for name in given(Settings(**options)).keys() - {"config"}:
        if name in ("each", "select"):
            raise UsageError(
                f"get takes no {name}=", "use css(), xpath() or jmespath() on the page that it returns"
            )
        if not _applies(name):
            raise UsageError(f"get takes no {name}=", "that is a setting of crawl")
    refuse_local(options.get("links"))
    visits: list[Visit] = []
    own = layered(own, Settings(each=None, select=(), next=None))
    get_all([url], own, choose_fields("pages", own.fields) or (), lambda _, visit: visits.append(visit))
    return page_or_error(visits[0], own)


def refuse_local(links: str | None) -> None:
    """For what this call was given. In a config file it is meant for a crawl."""
    if links == "local":
        raise UsageError("--links local needs a folder, which get does not write", "use --links keep or none")


def get_all(
    urls: Sequence[str], own: Settings, fields: Collection[str], deliver: Callable[[int, Visit], None]
) -> None:
    """A config file may hold any setting. Those of a crawl are left out."""
    settings = Settings(**{name: value for name, value in given(own).items() if _applies(name)})
    # One request has no other to keep its distance from, but for robots.txt. A Crawl-delay still holds.
    is_single = len(urls) == 1 and settings.render == "never"
    defaults = Settings(ignore_noindex=True, ignore_nofollow=True, **{"delay": 0} if is_single else {})
    settings = layered(defaults, settings, Settings(sitemaps=False))
    check_scraping(settings)
    check_rendering(settings)
    work = fetch(urls, settings, gather_secrets(settings), fields, deliver)
    if not _has_running_loop():
        asyncio.run(work)
        return
    from concurrent.futures import ThreadPoolExecutor

    # As in a notebook.
    with ThreadPoolExecutor(1, "skitter-engine") as thread:
        thread.submit(asyncio.run, work).result()


def page_or_error(visit: Visit, settings: Settings) -> Page:
    if visit.parsed and visit.parsed.document:
        page = page_of(visit, settings.whole_page)
        if settings.links == "none":
            from skitter._analysis.unlinking import unlinked

            return unlinked(page)
        return page
    url, reason = visit.task.url, visit.reason or Reason.UNSUPPORTED
    message = redact(told(url, reason, visit.status, visit.detail))
    raise FetchError(message, reason.hint_for(visit.detail) or None, url, reason.value, visit.status)


def _applies(name: str) -> bool:
    return name in _OTHERS or SETTINGS[name].group in _GROUPS


def _has_running_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False
