"""How long a crawl takes and what it needs. Each limit would take some time alone, and the longest decides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from skitter._model.urls import SHARDS
from skitter._policy.pacing import Pace
from skitter._policy.sitemap_places import MOST_SITES, wants_sitemaps
from skitter._settings.settings import MOST_PARSERS, Settings

# What a page is taken to cost when no crawl has been measured.
PAGE_SIZE = 30_000
LATENCY = 0.3
CPU_A_PAGE = 0.005
ENGINE_CPU_A_PAGE = 0.0004
PAGES_A_HOST = 1000
STORED_SHARE = 0.3

# Skitter's own costs, in seconds and bytes.
START_UP = 0.4
PARSER_START_UP = 0.2
BUSY_SHARE = 0.9
ROW_BYTES_A_PAGE = 1500
LEAST_ROW_BYTES = 300
BYTES_A_HOST = 300
EMPTY_SQLITE = 140_000
EMPTY_POSTGRES = 400_000
DATABASE_CPU_A_PAGE = 0.0003
# What PostgreSQL stores for a page beyond what SQLite does.
DATABASE_BYTES_A_PAGE = 1000
ENGINE_MEMORY = 150_000_000
PARSER_MEMORY = 60_000_000

DAY = 86400

_ADVICE = {
    "politeness": "the largest or slowest hosts set the time; more machines do not help",
    "address": "many hosts share one address; raise --ip-concurrency if it can take more",
    "rate": "--rate holds for the whole crawl; more machines do not help",
    "database": "commits to PostgreSQL take turns; split the crawl over several databases",
    "cpu": "add cores or machines, or ask for fewer --fields",
    "engine": "an engine uses one core; add workers, which may share a machine",
    "concurrency": "requests wait for a connection; raise --concurrency, or add machines",
    "bandwidth": "raise --max-bandwidth, or add machines",
}


class Site(NamedTuple):
    """A host: the pages fetched from it, those known to wait, and its latency as a multiple of the mean."""

    pages: float = 1
    queued: float = 0
    slowness: float = 1
    crawl_delay: float = 0


@dataclass(frozen=True, kw_only=True)
class Workload:
    """`sites` is a sample of hosts: it is repeated to make `hosts`, and grown to hold `pages`."""

    pages: int
    hosts: int
    cores: int
    page_size: float = PAGE_SIZE
    latency: float = LATENCY
    cpu: float = CPU_A_PAGE
    engine_cpu: float = ENGINE_CPU_A_PAGE
    requests_a_page: float = 1.0
    # Bytes for a page in SQLite, with its share of links and other URLs.
    stored: float | None = None
    # The share of the requests that go to the busiest address.
    crowding: float = 0.0
    on_postgres: bool = False
    sites: Sequence[Site] = (Site(),)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """In seconds and bytes. Connections and memory are for each machine, the rest for the whole crawl."""

    pages: int
    machines: int
    seconds: float
    meets_deadline: bool | None
    bottleneck: str
    advice: str
    pages_per_second: float
    transfer: int
    bandwidth: int
    disk: int
    connections: int
    memory: int
    database_cores: float
    database_bytes_per_second: int
    limits: dict[str, float]
    inputs: dict[str, float]
    # The names of the inputs that came from a stored crawl.
    measured: tuple[str, ...] = ()


def opening_requests(settings: Settings, hosts: float = 1) -> int:
    """What a host costs however few its pages: robots.txt, and up to three guesses at a sitemap."""
    sitemaps = wants_sitemaps(settings)
    guesses = 3 if settings.sitemaps or hosts <= MOST_SITES else 1
    return guesses * sitemaps + int(sitemaps or not settings.ignore_robots)


def estimate(work: Workload, settings: Settings, machines: int = 1, deadline: float | None = None) -> Plan:
    """With a `deadline`, the fewest machines that meet it, or failing that the fewest that come closest."""
    requests = work.pages * work.requests_a_page + work.hosts * opening_requests(settings, work.hosts)
    transfer = work.pages * work.page_size
    parsers = min(work.cores, MOST_PARSERS)
    per_address = max(settings.ip_concurrency, settings.host_concurrency)
    fixed = {"politeness": _polite_time(work, settings), "rate": requests / (settings.rate or float("inf"))}
    divisible = {
        "cpu": work.pages * work.cpu / min(work.cores, parsers + 1) / BUSY_SHARE,
        "engine": work.pages * min(work.engine_cpu, work.cpu) / BUSY_SHARE,
        "concurrency": requests * work.latency / settings.concurrency,
        "address": requests * work.crowding * work.latency / per_address,
        "bandwidth": transfer / (settings.max_bandwidth or float("inf")),
    }
    database = work.pages * DATABASE_CPU_A_PAGE
    # A host belongs to one shard, and a shard to one worker.
    useful = min(work.hosts, SHARDS)
    if deadline is not None:
        allowed = max(deadline - START_UP, database, *fixed.values())
        machines = max(1, min(useful, ceil(max(divisible.values()) / allowed)))
    shared, busy = work.on_postgres or machines > 1, min(machines, useful)
    limits = fixed | {name: time / busy for name, time in divisible.items()} | {"database": database * shared}
    bottleneck = max(limits, key=limits.__getitem__)
    seconds = START_UP + limits[bottleneck]
    stored = ROW_BYTES_A_PAGE + STORED_SHARE * work.page_size if work.stored is None else work.stored
    disk = work.pages * (stored + DATABASE_BYTES_A_PAGE * shared) + work.hosts * BYTES_A_HOST
    connections = max(1, ceil(requests * work.latency / seconds / busy))
    advice = _ADVICE[bottleneck]
    if bottleneck in divisible and machines >= useful:
        advice = f"{advice}; but each host stays with one machine, so these keep at most {useful} busy"
    return Plan(
        pages=work.pages,
        machines=machines,
        seconds=seconds,
        meets_deadline=None if deadline is None else seconds <= deadline,
        bottleneck=bottleneck,
        advice=advice,
        pages_per_second=work.pages / seconds,
        transfer=round(transfer),
        bandwidth=round(transfer / seconds),
        disk=round(disk + (EMPTY_POSTGRES if shared else EMPTY_SQLITE)),
        connections=connections,
        memory=round(ENGINE_MEMORY + parsers * PARSER_MEMORY + connections * work.page_size),
        database_cores=limits["database"] / seconds,
        database_bytes_per_second=round(shared * disk / seconds),
        limits={name: limits[name] for name in sorted(limits, key=lambda n: -limits[n]) if limits[name]},
        inputs={name: getattr(work, name) for name in ("hosts", "cores", "page_size", "latency", "cpu")}
        | {"delay": settings.delay, "requests_a_page": work.requests_a_page},
    )


def _polite_time(work: Workload, settings: Settings) -> float:
    """Hosts are crawled side by side, each at its own pace, and drop out as they run out of pages."""
    wanted = work.pages * len(work.sites) / work.hosts
    gaps = [_gap(site, work.latency, settings) for site in work.sites]
    hosts = [
        (size * gap * work.requests_a_page, size, gap)
        for size, gap in zip(_sizes(work.sites, wanted), gaps, strict=True)
        if size
    ]
    rate, now, opening = sum(size / ends for ends, size, _ in hosts), 0.0, 0.0
    for ends, size, gap in sorted(hosts):
        opening = gap * opening_requests(settings, work.hosts)
        if (ends - now) * rate >= wanted:
            return opening + now + wanted / rate
        wanted -= (ends - now) * rate
        rate, now = rate - size / ends, ends
    return opening + now


def _sizes(sites: Sequence[Site], wanted: float) -> list[float]:
    """If some hosts still have a queue, those grow; if none has, the whole web is larger in proportion."""
    known = [site.pages + site.queued for site in sites]
    is_open = [bool(site.queued) for site in sites]
    growing = sum(size for size, grows in zip(known, is_open, strict=True) if grows)
    if not growing:
        scale = wanted / sum(known)
        return [size * scale for size in known]
    scale = 1 + max(0.0, wanted - sum(known)) / growing
    return [size * scale if grows else size for size, grows in zip(known, is_open, strict=True)]


def _gap(site: Site, mean_latency: float, settings: Settings) -> float:
    latency = max(mean_latency * site.slowness, 1e-6)
    pace = Pace(settings.delay, settings.host_concurrency, latency)
    pace.obey(site.crawl_delay)
    return max(pace.delay * (1 + settings.jitter / 2), latency / settings.host_concurrency)


def in_bytes(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.2f} PB"
