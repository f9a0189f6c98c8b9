"""`plan`: what a crawl of a given size takes, from stated inputs, a measured crawl or both."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from skitter._engine.costs import usable_cores
from skitter._rules.capacity import PAGES_A_HOST, Plan, Workload, estimate
from skitter._rules.settings import Settings, layered
from skitter._store.reader import Reader
from skitter._views.measurements import measure
from skitter._views.states import open_crawl


def plan(
    pages: int,
    stated: Mapping[str, Any],
    settings: Settings,
    machines: int = 1,
    deadline: float | None = None,
) -> tuple[Plan, list[str]]:
    """The plan, and the names of the inputs that were measured. What is `stated` beats the rest."""
    work = Workload(pages=pages, hosts=max(1, pages // PAGES_A_HOST), cores=usable_cores())
    measured: list[str] = []
    if settings.state:
        with closing(open_crawl(settings.state, settings.name)) as db:
            reader = Reader(db)
            work, measured = measure(reader, work)
            settings = layered(Settings(**reader.facts().settings), settings)
    if "hosts" in stated:
        # Further hosts are taken to bring addresses of their own.
        work = replace(work, crowding=work.crowding * min(1, work.hosts / stated["hosts"]))
    if "page_size" in stated:
        work = replace(work, stored=None)
    work = replace(work, **stated)
    return estimate(work, settings, machines, deadline), [name for name in measured if name not in stated]
