"""What comes into scope where a seed lands."""

from __future__ import annotations

from skitter._model.records import Seed, Visit
from skitter._model.urls import origin_of
from skitter._store.database import Database


def landings(db: Database, visits: list[Visit]) -> tuple[list[Seed], list[str]]:
    """A seed's landing place, and the whole site of a seed that is a sitemap; and the URLs that seeds redirected to."""
    claims, moved = [], []
    for visit in visits:
        task, parsed = visit.task, visit.parsed
        if task.seed and parsed and (task.hops or parsed.sitemaps is not None):
            url = task.url if parsed.sitemaps is None else origin_of(task.url) + "/"
            claims.append(Seed(url, named=False))
            if task.hops:
                moved.append(task.url)
    return claims, moved
