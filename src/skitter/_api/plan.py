"""`plan`: what a crawl of a given size takes, from stated inputs, a measured crawl or both."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from typing import Any

from skitter._analysis.capacity import DAY, PAGES_A_HOST, Plan, Workload, estimate
from skitter._analysis.measurements import measure
from skitter._analysis.states import open_crawl
from skitter._api.configure import configure
from skitter._model.errors import UsageError
from skitter._model.machine import usable_cores
from skitter._settings import values
from skitter._settings.settings import Settings, layered
from skitter._store.reader import Reader

_SMALLEST = 1e-9


def plan(
    pages: float | str,
    *,
    days: float | str | None = None,
    machines: int | str | None = None,
    hosts: float | str | None = None,
    page_size: float | str | None = None,
    latency: float | str | timedelta | None = None,
    cpu: float | str | timedelta | None = None,
    cores: int | str | None = None,
    outputs: int | str | None = None,
    database_cores: int | str | None = None,
    database_connections: int | str | None = None,
    write_rate: float | str | None = None,
    bodies_at: str | os.PathLike[str] | None = None,
    pack_rate: float | str | None = None,
    settings: Settings | None = None,
    **options: Any,
) -> Plan:
    """The time that `pages` take on so many `machines`, or the machines that they need to finish in `days`.

    With `state=`, the inputs that are not given are measured from that crawl. Nothing is fetched.
    """
    size = _read("pages", values.count, pages)
    if size is None:
        raise UsageError("plan needs the size of the crawl", "pass --pages, as in --pages 1e9")
    if days is not None and machines is not None:
        raise UsageError("--days is not allowed with --machines", "give one, and the plan finds the other")
    allowed, fleet = _read("days", values.number, days), _read("machines", values.count, machines)
    inputs = {
        "hosts": _read("hosts", values.count, hosts),
        "page_size": _read("page-size", values.size, page_size),
        "latency": _read("latency", values.duration, latency),
        "cpu": _read("cpu", values.duration, cpu),
        "cores": _read("cores", values.count, cores),
        "outputs": _read("outputs", values.count, outputs, least=0),
        "database_cores": _read("database-cores", values.count, database_cores),
        "database_connections": _read("database-connections", values.count, database_connections),
        "write_rate": _read("write-rate", values.size, write_rate),
        "pack_rate": _read("pack-rate", values.size, pack_rate),
    }
    stated = {name: value for name, value in inputs.items() if value is not None}
    if stated.get("hosts", 0) > size:
        raise UsageError("--hosts is more than --pages", "count only the hosts that give a page")
    work, settings, measured = _starting_point(size, configure(settings, options))
    work = _overridden(work, stated)
    if bodies_at is not None or settings.bodies_at:
        work = replace(work, bodies_at=_place(settings.bodies_at if bodies_at is None else bodies_at))
    if work.most_workers < 1:
        raise UsageError(
            f"{work.database_connections} connections to the database are too few for one worker and its outputs",
            "raise --database-connections, or lower --outputs",
        )
    made = estimate(work, settings, fleet or 1, allowed and allowed * DAY)
    return replace(made, measured=tuple(name for name in measured if name not in stated))


def _read(flag: str, read: values.Reader, value: object, least: float = _SMALLEST) -> Any:
    if value is None:
        return None
    try:
        amount = read(value)
    except ValueError as error:
        raise UsageError(f"--{flag}: {error}") from None
    if amount < least:
        raise UsageError(f"--{flag}: must be more than 0")
    return amount


def _place(value: object) -> str | None:
    """Only its kind matters: nothing is opened there."""
    if not isinstance(value, str | os.PathLike) or not value:
        raise UsageError("--bodies-at: expected a folder, s3://BUCKET/PREFIX or none")
    return None if value == "none" else os.fsdecode(value)


def _starting_point(pages: int, settings: Settings) -> tuple[Workload, Settings, list[str]]:
    work = Workload(pages=pages, hosts=max(1, pages // PAGES_A_HOST), cores=usable_cores())
    if not settings.state:
        return work, settings, []
    with closing(open_crawl(settings.state, settings.name)) as db:
        reader = Reader(db)
        work, measured = measure(reader, work)
        return work, layered(Settings(**reader.facts().settings), settings), measured


def _overridden(work: Workload, stated: dict[str, Any]) -> Workload:
    if "hosts" in stated:
        # Further hosts are taken to bring addresses of their own.
        work = replace(work, crowding=work.crowding * min(1, work.hosts / stated["hosts"]))
    if "page_size" in stated:
        work = replace(work, stored=None, packed=None)
    return replace(work, **stated)
