"""The requests that are answered at once: one page, or a site's URLs. Each raises `ApiError`."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from math import ceil
from typing import Any, NamedTuple

from skitter._engine.parser_pool import plan_for
from skitter._engine.shared import SharedEngine
from skitter._engine.stats import Stats
from skitter._io.inputs.credentials import gather_secrets
from skitter._job.fetching import fetch, run_in_memory
from skitter._model.reasons import Reason, told
from skitter._model.records import Visit
from skitter._model.text import redact
from skitter._model.urls import host_of
from skitter._service.errors import ApiError
from skitter._service.failures import code_for
from skitter._service.fields import MapFields, read_fields
from skitter._service.options import map_work, scrape_work
from skitter._service.site_map import SiteMap
from skitter._service.work import Workspace

_FORBIDDEN = (Reason.ROBOTS, Reason.PRIVATE_ADDRESS, Reason.EXCLUDED)


class MapResult(NamedTuple):
    links: list[dict[str, str]]
    # Why there may be more, unless that is the limit that the caller set.
    warning: str | None


async def scrape(body: Mapping[str, Any], engine: SharedEngine, workspace: Workspace, stats: Stats) -> bytes:
    """The document, in JSON. It may be cancelled."""
    work, visits = scrape_work(body, engine.settings, workspace), list[Visit]()
    secrets = gather_secrets(work.settings)
    _refuse_paused(work.seeds[0], engine, work.settings.timeout)
    with suppress(TimeoutError):
        async with asyncio.timeout(work.settings.timeout):
            await fetch(
                work.seeds, work.settings, secrets, (), lambda _, visit: visits.append(visit), engine, stats
            )
    if not visits:
        _refuse_paused(work.seeds[0], engine)
        raise _too_slow(work.seeds[0], work.settings.timeout)
    if not (visits[0].parsed and visits[0].parsed.items):
        raise _failure(visits[0])
    return visits[0].parsed.items[0]


async def map_site(body: Mapping[str, Any], engine: SharedEngine, stats: Stats) -> MapResult:
    """It may be cancelled."""
    asked = read_fields(body, MapFields)
    (seed,), _, settings, _ = map_work(asked, engine.settings)
    _refuse_paused(seed, engine, settings.timeout)
    most_pages = engine.settings.max_pages or engine.settings.max_host_pages
    site = SiteMap(seed, asked, settings, most_pages)
    plan = plan_for(settings, (), checks_links=False)
    with suppress(TimeoutError):
        async with asyncio.timeout(settings.timeout) as timer:
            await run_in_memory(site.exchange, settings, gather_secrets(settings), plan, None, engine, stats)
    if site.failure and (site.failure.reason in _FORBIDDEN or site.is_empty):
        raise _failure(site.failure)
    if site.is_empty and not site.has_start:
        _refuse_paused(seed, engine)
        raise _too_slow(seed, settings.timeout)
    links = await asyncio.to_thread(site.links)
    if site.is_full:
        return MapResult(links, None)
    if timer.expired():
        ways_out = "raise timeout, map a folder of the site, or crawl it"
        return MapResult(links, f"Time ran out, so there may be more: {ways_out}.")
    if most_pages and site.is_cut_by_page_limit:
        cause = f"The server's page limit of {most_pages:,} was reached"
        return MapResult(links, f"{cause}, so there may be more: map a folder of the site.")
    return MapResult(links, None)


def _refuse_paused(url: str, engine: SharedEngine, patience: float = 0.0) -> None:
    if (seconds := engine.turns.pause_left(host_of(url))) > patience:
        reason = Reason.RATE_LIMITED
        message = f"{redact(url)}: {reason.meaning}, which lasts {ceil(seconds):,} s more [{reason.value}]."
        raise ApiError(500, message, code_for(reason), {"reason": reason.value})


def _too_slow(url: str, seconds: float) -> ApiError:
    message = f"{url} gave no page within {seconds * 1000:.0f} ms. Raise the timeout, or try again later."
    return ApiError(408, message, code_for(Reason.TIMEOUT))


def _failure(visit: Visit) -> ApiError:
    reason = visit.reason or (Reason.HTTP_STATUS if (visit.status or 0) >= 400 else Reason.UNSUPPORTED)
    message = f"{redact(told(visit.task.url, reason, visit.status, visit.detail))} [{reason.value}]."
    details = {"reason": reason.value}
    if reason is Reason.PRIVATE_ADDRESS:
        message += " The server was not started with --allow-private."
    if reason in _FORBIDDEN:
        return ApiError(403, message, details=details)
    return ApiError(
        408 if reason is Reason.TIMEOUT else 500, message, code_for(reason, visit.detail), details
    )
