"""The requests that are answered at once: one page, or a site's URLs. Each raises `ApiError`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from skitter._engine.shared import SharedEngine
from skitter._engine.stats import Stats
from skitter._io.inputs.credentials import gather_secrets
from skitter._job.fetching import fetch
from skitter._model.records import Visit
from skitter._service.errors import ApiError
from skitter._service.options import scrape_work
from skitter._service.work import Place


async def scrape(body: Mapping[str, Any], engine: SharedEngine, place: Place, stats: Stats) -> bytes:
    """The document, in JSON. It may be cancelled."""
    work, visits = scrape_work(body, engine.settings, place), list[Visit]()
    secrets = gather_secrets(work.settings)
    await fetch(work.seeds, work.settings, secrets, (), lambda _, visit: visits.append(visit), engine, stats)
    if not (visits[0].parsed and visits[0].parsed.items):
        raise ApiError(500, str(visits[0].reason), "SCRAPE_SITE_ERROR")
    return visits[0].parsed.items[0]


async def map_site(
    body: Mapping[str, Any], engine: SharedEngine, place: Place, stats: Stats
) -> list[dict[str, str]]:
    """The reply's `links`. It may be cancelled."""
    raise ApiError(400, "not built yet")
