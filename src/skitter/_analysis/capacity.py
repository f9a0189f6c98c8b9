"""How long a crawl takes and what it needs. Each limit would take some time alone, and the longest decides."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from math import ceil, inf
from typing import NamedTuple

from skitter._model.urls import SHARDS
from skitter._model.wording import in_bytes
from skitter._policy.pacing import Pace
from skitter._policy.sitemap_places import MOST_SITES, wants_sitemaps
from skitter._settings.settings import MOST_PARSERS, Settings


class Commits(NamedTuple):
    """A row of `cluster.py --works ceiling`. The rate is one worker's, and times are in seconds."""

    pages_per_second: float
    pages_a_commit: float
    serial_a_commit: float
    cpu_a_page: float


# Measured, in seconds and bytes. Each comment names the script in benchmarks/ that gives the figures.
# cluster.py --works ceiling
FULL_BATCHES = Commits(pages_per_second=1893, pages_a_commit=690, serial_a_commit=0.0249, cpu_a_page=238e-6)
SMALL_BATCHES = Commits(pages_per_second=86, pages_a_commit=16.9, serial_a_commit=0.0043, cpu_a_page=1046e-6)
# cluster.py --works packs: bytes of write-ahead log for each byte stored.
LOG_SHARE = 4.7 / 3.9
# cluster.py --works packs: the database's bytes for a page whose body is in a pack.
PACKED_ROW_BYTES = 959
# cluster.py --works stores: what PostgreSQL stores for a page beyond what SQLite does.
DATABASE_BYTES_A_PAGE = 1000
# The largest runs of scale.py and of cluster.py.
MOST_URLS_IN_SQLITE = 50_000_000
MOST_URLS_IN_POSTGRES = 20_000
MOST_WORKERS = 4
# Fitted to small crawls. planning.py checks the time and the disk that they lead to.
START_UP = 0.4
BUSY_SHARE = 0.9
ROW_BYTES_A_PAGE = 1500
LEAST_ROW_BYTES = 300
BYTES_A_HOST = 300
# The tables and indexes of a state with no page.
EMPTY_SQLITE = 230_000
EMPTY_POSTGRES = 860_000
ENGINE_MEMORY = 150_000_000
PARSER_MEMORY = 60_000_000

# Assumed, where neither a pilot nor a flag says.
PAGE_SIZE = 30_000
LATENCY = 0.3
CPU_A_PAGE = 0.005
ENGINE_CPU_A_PAGE = 0.0004
PAGES_A_HOST = 1000
STORED_SHARE = 0.3
LINK_RATE = 125_000_000
WRITE_RATE = 200_000_000
PACK_RATE = 200_000_000
DATABASE_CORES = 4

# PostgreSQL's defaults, and its limit on a table.
MAX_CONNECTIONS = 100
RESERVED_CONNECTIONS = 3
LARGEST_TABLE = 32 * 10**12
# Apart from one for each output.
CONNECTIONS_A_WORKER = 3

DAY = 86400
# Bodies of this size are worth moving out of the state.
_WORTH_PACKS = 10**12

_ADVICE = {
    "politeness": "the largest or slowest hosts set the time; more machines do not help",
    "address": "many hosts share one address; raise --ip-concurrency if it can take more",
    "rate": "--rate holds for the whole crawl; more machines do not help",
    "database": "one part of each commit takes its turn alone; split the seeds by domain over several crawls",
    "database_cpu": "commits fill the database's cores; give it more, and pass --database-cores",
    "database_connections": "no more workers can connect; raise max_connections, and pass --database-connections",
    "database_writes": "the state and its log fill the disk's time; with a faster disk, pass --write-rate",
    "database_size": "a PostgreSQL table holds at most 32 TB; split the seeds by domain over several crawls",
    "packs": "bodies wait to be written; if their folder or bucket is faster, pass --pack-rate",
    "cpu": "add cores or machines, or ask for fewer --fields",
    "engine": "an engine uses one core; add workers, which may share a machine",
    "concurrency": "requests wait for a connection; raise --concurrency, or add machines",
    "bandwidth": "give each machine's link as --max-bandwidth, or add machines",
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
    outputs: int = 1
    database_cores: int = DATABASE_CORES
    database_connections: int = MAX_CONNECTIONS
    write_rate: float = WRITE_RATE
    # A commit's serial time in the pilot's database, as a multiple of that in the benchmark's.
    serial_scale: float = 1.0
    # The most bytes a second that the pilot received.
    shown_bandwidth: float | None = None
    bodies_at: str | None = None
    pack_rate: float = PACK_RATE
    # Bytes for a page in a pack, and those that then stay in the state, less DATABASE_BYTES_A_PAGE.
    packed: float | None = None
    packed_row: float | None = None

    @property
    def body_bytes(self) -> float:
        """All that packs hold, or would."""
        return self.pages * (STORED_SHARE * self.page_size if self.packed is None else self.packed)

    @property
    def most_workers(self) -> int:
        """As many as the database has connections for."""
        return (self.database_connections - RESERVED_CONNECTIONS) // (CONNECTIONS_A_WORKER + self.outputs)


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
    # Whether one database can hold the crawl. If not, it meets no deadline.
    fits: bool = True
    database_connections: int = 0
    packs: int = 0
    pack_bytes_per_second: int = 0
    # Where the plan goes beyond what was measured, or beyond what the database serves.
    cautions: tuple[str, ...] = ()


def opening_requests(settings: Settings, hosts: float = 1) -> int:
    """What a host costs however few its pages: robots.txt, and up to three guesses at a sitemap."""
    sitemaps = wants_sitemaps(settings)
    guesses = 3 if settings.sitemaps or hosts <= MOST_SITES else 1
    return guesses * sitemaps + int(sitemaps or not settings.ignore_robots)


def estimate(work: Workload, settings: Settings, machines: int = 1, deadline: float | None = None) -> Plan:
    """With a `deadline`, the fewest machines that meet it, or failing that the fewest that come closest."""
    polite = _polite_time(work, settings)
    if deadline is None:
        return _plan(work, settings, polite, machines, None)
    # Every fleet is tried, since a larger one commits smaller batches and so can be the slower.
    most = max(1, min(work.hosts, SHARDS, work.most_workers))
    plans = [_plan(work, settings, polite, fleet, deadline) for fleet in range(1, most + 1)]
    allowed = max(deadline, min(plan.seconds for plan in plans))
    best = next(plan for plan in plans if plan.seconds <= allowed)
    if best.seconds > deadline and best.fits and best.machines < most:
        larger = plans[best.machines]
        if larger.limits[best.bottleneck] < best.limits[best.bottleneck]:
            # One more machine would ease this limit, so the one that it would meet is what forbids the deadline.
            return replace(best, bottleneck=larger.bottleneck, advice=larger.advice)
    return best


def _plan(work: Workload, settings: Settings, polite: float, machines: int, deadline: float | None) -> Plan:
    requests = work.pages * work.requests_a_page + work.hosts * opening_requests(settings, work.hosts)
    transfer = work.pages * work.page_size
    parsers = min(work.cores, MOST_PARSERS)
    per_address = max(settings.ip_concurrency, settings.host_concurrency)
    link = settings.max_bandwidth or LINK_RATE
    shared = work.on_postgres or machines > 1 or _state_size(work, shared=False) > _largest_sqlite()
    disk = _state_size(work, shared)
    packs = work.body_bytes if work.bodies_at else 0.0
    # A bucket gets each byte in a commit's object, gives it back, and gets it again in a whole pack.
    joined = packs if (work.bodies_at or "").startswith("s3://") else 0.0
    # A host belongs to one shard, and a shard to one worker.
    useful = min(work.hosts, SHARDS)
    busy = min(machines, useful, work.most_workers)
    divisible = {
        "cpu": work.pages * work.cpu / min(work.cores, parsers + 1) / BUSY_SHARE,
        "engine": work.pages * min(work.engine_cpu, work.cpu) / BUSY_SHARE,
        "concurrency": requests * work.latency / settings.concurrency,
        "address": requests * work.crowding * work.latency / per_address,
        "bandwidth": max(transfer + joined, packs + joined) / link,
    }
    limits = {
        "politeness": polite,
        "rate": requests / (settings.rate or inf),
        "database_writes": disk * (1 + LOG_SHARE) / work.write_rate,
        "packs": (packs + joined) / work.pack_rate,
    }
    if shared and work.most_workers < useful:
        # It comes before the limits that it equals in a full fleet, so that it is the one named.
        limits["database_connections"] = max(divisible.values()) / work.most_workers
    limits |= {name: time / busy for name, time in divisible.items()}
    commits = _commits_at(work.pages / max(limits.values()) / busy)
    serial, database_cpu = (
        commits.serial_a_commit * work.serial_scale,
        work.pages * commits.cpu_a_page * shared,
    )
    limits["database"] = work.pages / commits.pages_a_commit * serial / BUSY_SHARE * shared
    limits["database_cpu"] = database_cpu / work.database_cores / BUSY_SHARE
    seconds = START_UP + max(limits.values())
    fits = disk <= LARGEST_TABLE
    bottleneck = max(limits, key=limits.__getitem__) if fits else "database_size"
    connections = max(1, ceil(requests * work.latency / seconds / busy))
    advice = _ADVICE[bottleneck]
    if bottleneck in ("database_size", "database_writes") and not work.bodies_at:
        advice = f"{advice}; or keep the bodies out of the state with --bodies-at"
    if bottleneck in divisible and machines >= useful:
        advice = f"{advice}; but each host stays with one machine, so these keep at most {useful} busy"
    inputs = _inputs(work, settings.delay, link, shared)
    if shared:
        inputs |= {"serial_time": serial, "pages_a_commit": commits.pages_a_commit}
    return Plan(
        pages=work.pages,
        machines=machines,
        seconds=seconds,
        meets_deadline=None if deadline is None else fits and seconds <= deadline,
        bottleneck=bottleneck,
        advice=advice,
        pages_per_second=work.pages / seconds,
        transfer=round(transfer),
        bandwidth=round(transfer / seconds),
        disk=round(disk),
        connections=connections,
        memory=round(ENGINE_MEMORY + parsers * PARSER_MEMORY + connections * work.page_size),
        database_cores=database_cpu / seconds,
        database_bytes_per_second=round(shared * disk / seconds),
        limits={name: limits[name] for name in sorted(limits, key=lambda n: -limits[n]) if limits[name]},
        inputs=inputs,
        fits=fits,
        packs=round(packs),
        pack_bytes_per_second=round((packs + joined) / seconds),
        database_connections=shared * machines * (CONNECTIONS_A_WORKER + work.outputs),
        cautions=tuple(_cautions(work, machines, shared, transfer / seconds)),
    )


def _inputs(work: Workload, delay: float, link: float, shared: bool) -> dict[str, float]:
    """The figures that the plan rests on, to show beside it."""
    inputs = {name: getattr(work, name) for name in ("hosts", "cores", "page_size", "latency", "cpu")}
    inputs |= {"delay": delay, "requests_a_page": work.requests_a_page}
    inputs |= {"max_bandwidth": link, "write_rate": work.write_rate}
    if work.bodies_at:
        inputs["pack_rate"] = work.pack_rate
    if shared:
        inputs |= {
            name: getattr(work, name) for name in ("database_cores", "database_connections", "outputs")
        }
    return inputs


def _state_size(work: Workload, shared: bool) -> float:
    stored = ROW_BYTES_A_PAGE + STORED_SHARE * work.page_size if work.stored is None else work.stored
    if work.bodies_at:
        stored = (
            PACKED_ROW_BYTES - DATABASE_BYTES_A_PAGE * shared if work.packed_row is None else work.packed_row
        )
    empty = EMPTY_POSTGRES if shared else EMPTY_SQLITE
    return work.pages * (stored + DATABASE_BYTES_A_PAGE * shared) + work.hosts * BYTES_A_HOST + empty


@cache
def _largest_sqlite() -> int:
    """It depends on SQLite's release."""
    with closing(sqlite3.connect(":memory:")) as db:
        size, count = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_size", "max_page_count"))
    return int(size * count)


def _commits_at(pages_per_second: float) -> Commits:
    """A worker commits by the clock, so a slow one commits few pages at a time, and each costs more."""
    small, full = SMALL_BATCHES, FULL_BATCHES
    pages = _along(
        pages_per_second,
        (small.pages_per_second, small.pages_a_commit),
        (full.pages_per_second, full.pages_a_commit),
    )
    pages = min(pages, small.pages_a_commit * pages_per_second / small.pages_per_second, full.pages_a_commit)
    pages = max(1.0, pages)
    cpu = _along(pages, *((row.pages_a_commit, row.pages_a_commit * row.cpu_a_page) for row in (small, full)))
    return Commits(pages_per_second, pages, serial_time(pages), cpu / pages)


def serial_time(pages_a_commit: float) -> float:
    """Of one commit, in the benchmark's database."""
    return _along(
        pages_a_commit, *((row.pages_a_commit, row.serial_a_commit) for row in (SMALL_BATCHES, FULL_BATCHES))
    )


def _along(x: float, low: tuple[float, float], high: tuple[float, float]) -> float:
    """On the line between two measured points. Outside them, the nearer one's value."""
    share = min(1.0, max(0.0, (x - low[0]) / (high[0] - low[0])))
    return low[1] + share * (high[1] - low[1])


def _cautions(work: Workload, machines: int, shared: bool, bandwidth: float) -> Iterator[str]:
    store, most = ("PostgreSQL", MOST_URLS_IN_POSTGRES) if shared else ("SQLite", MOST_URLS_IN_SQLITE)
    if work.pages > most:
        yield f"the largest benchmark on {store} knew {most:,} URLs; at this size the crawl may be slower"
    if not work.bodies_at and work.body_bytes > _WORTH_PACKS:
        yield f"{in_bytes(work.body_bytes)} of bodies would be in the state, written twice; see --bodies-at"
    if machines > MOST_WORKERS:
        yield f"the largest benchmark had {MOST_WORKERS} workers; this has {machines:,}, which may not add up"
    if machines > work.most_workers:
        yield f"the database has connections for {work.most_workers:,} of the {machines:,} workers"
    if work.shown_bandwidth and bandwidth > work.shown_bandwidth:
        yield f"the pilot received at most {in_bytes(work.shown_bandwidth)}/s; this needs {in_bytes(bandwidth)}/s"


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
