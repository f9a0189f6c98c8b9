"""What a stored crawl tells about a larger one. Costs that do not grow with the pages are taken out."""

from __future__ import annotations

import re
from bisect import bisect
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from skitter._analysis import capacity
from skitter._analysis.capacity import Site, Workload
from skitter._model import http
from skitter._model.errors import StateError, UsageError
from skitter._model.packing import decompress, unpack
from skitter._policy.robots import Robots
from skitter._settings.settings import Settings
from skitter._store.ledger import Counts
from skitter._store.packs.records import place_of
from skitter._store.reader import Reader

_HOSTS = """SELECT id, pages, requests, addresses,
    (SELECT count(*) FROM urls WHERE host = h.id AND due IS NOT NULL),
    (SELECT avg(elapsed) FROM (SELECT elapsed FROM pages WHERE host = h.id ORDER BY seq DESC LIMIT 500) recent),
    (SELECT files FROM robots WHERE host = h.id) FROM hosts h"""
_SAMPLED_PAGES = 200
_RECENT_PAGES = 20_000
# Seconds. A shorter burst says little about a link.
_SUSTAINED = 5.0


class _Sample(NamedTuple):
    """Mean bytes a page. `sent` is its body on the wire, and `large` what a pack would hold; 0 if no page tells."""

    head: float
    sent: float
    large: float


def measure(reader: Reader, assumed: Workload) -> tuple[Workload, list[str]]:
    """`assumed` with what the crawl can tell in its place, and the names of those inputs."""
    counts, settings = reader.counts(), Settings(**reader.facts().settings)
    [(hosts,)] = reader.db.query("SELECT count(*) FROM hosts")
    pages, opening = counts["pages"], capacity.opening_requests(settings, hosts)
    if not pages:
        raise UsageError(f"{reader.db.label} has no page to measure", "crawl a few hundred first")
    sites: list[Site] = []
    by_address: Counter[str] = Counter()
    for host, fetched, requests, addresses, queued, latency, robots in reader.scan(_HOSTS, "id"):
        if fetched or queued:
            delay = 0.0 if settings.ignore_robots else _crawl_delay(robots, settings.robots_agent)
            sites.append(Site(fetched, queued, latency or 0.0, delay))
        if requests:
            by_address[addresses or str(host)] += max(fetched, requests - opening)
    latency = max(sum(site.slowness * site.pages for site in sites) / pages, 1e-6)
    # A refresh spends requests on pages that are there already.
    is_refreshed = reader.facts().refreshed_at > 0
    requests = max(pages, by_address.total())
    visits = requests if is_refreshed else pages
    costed = counts["costed_pages"] or 1
    empty = capacity.EMPTY_POSTGRES if reader.db.shared else capacity.EMPTY_SQLITE
    grown = reader.db.size() - empty - len(sites) * capacity.BYTES_A_HOST
    sample = _sample(reader)
    # A run that is still going, or was killed, has not recorded what it received. None records the headers.
    body = counts["received"] / costed or sample.sent
    page_size = body + sample.head * requests / visits if body else assumed.page_size
    work = replace(
        assumed,
        hosts=len(sites),
        cores=counts["cores"] or assumed.cores,
        page_size=page_size,
        latency=latency,
        cpu=counts["cpu_us"] / 1e6 / costed or assumed.cpu,
        engine_cpu=counts["engine_cpu_us"] / 1e6 / costed or assumed.engine_cpu,
        requests_a_page=requests / visits,
        stored=max(
            grown / pages - capacity.DATABASE_BYTES_A_PAGE * reader.db.shared, capacity.LEAST_ROW_BYTES
        ),
        crowding=max(by_address.values(), default=0) / requests,
        on_postgres=reader.db.shared,
        sites=[site._replace(slowness=site.slowness / latency or 1.0) for site in sites],
        shown_bandwidth=page_size * _best_rate(reader) if body else None,
    )
    work = _with_packs(work, settings.bodies_at, grown / pages, sample.large)
    known = {"cores": counts["cores"], "page_size": body, "cpu": counts["cpu_us"]}
    if reader.db.shared:
        work = _with_database(work, reader, counts)
        known |= {"database_connections": True, "serial_time": counts["commits"] and counts["serial_us"]}
    return work, ["hosts", "latency", *(name for name, is_known in known.items() if is_known)]


def _with_packs(work: Workload, bodies_at: str | None, in_state: float, large: float) -> Workload:
    """A pilot with packs or without tells about both. `in_state` and `large` are bytes a page."""
    row = max(in_state if bodies_at else in_state - large, capacity.LEAST_ROW_BYTES)
    row -= capacity.DATABASE_BYTES_A_PAGE * work.on_postgres
    work = replace(work, bodies_at=bodies_at, packed=large or None, packed_row=row)
    if bodies_at:
        work = replace(work, stored=max(row, capacity.LEAST_ROW_BYTES) + work.body_bytes / work.pages)
    return work


def _with_database(work: Workload, reader: Reader, counts: Counts) -> Workload:
    allowed = int(reader.db.query("SELECT current_setting('max_connections')")[0][0])
    work = replace(work, database_connections=allowed)
    if not (counts["commits"] and counts["serial_us"]):
        return work
    serial = counts["serial_us"] / 1e6 / counts["commits"]
    return replace(work, serial_scale=serial / capacity.serial_time(counts["pages"] / counts["commits"]))


def _sample(reader: Reader) -> _Sample:
    """Of pages spread evenly over the crawl, read one at a time."""
    last = reader.db.query("SELECT coalesce(max(seq), 0) FROM pages")[0][0]
    seqs = range(last, 0, -(last // _SAMPLED_PAGES + 1))
    heads, sent, large = [], [], []
    # A plan can do without packs that are out of reach.
    with suppress(StateError):
        for seq in seqs:
            page = reader.page(seq, ("head", "content", "body"))
            # An empty value stands for one that is in a pack.
            if page and b"" not in (page.content, page.body):
                heads.append(len(page.head or b""))
                large.append(heads[-1] + len(page.content or b"") + len(page.body or b""))
                if (size := _sent(page.head or b"", page.body)) is not None:
                    sent.append(size)
    if reader.db.format > 1:
        sql = "SELECT place FROM v CROSS JOIN pages p WHERE p.seq = v.seq AND place IS NOT NULL"
        places = reader.db.query_each("seq INTEGER", sql, [(seq,) for seq in seqs])
        large = [place_of(place).size for (place,) in places] or large
    return _Sample(*(fmean(sizes or [0]) for sizes in (heads, sent, large)))


def _sent(head: bytes, body: bytes | None) -> int | None:
    """A body's bytes on the wire. One that came compressed is taken to have been as small as it is stored."""
    if body is not None and not http.Head(head).coding:
        return len(decompress(body))
    declared = http.header(head, "content-length")
    if re.fullmatch(r"[0-9]{1,10}", declared):
        return int(declared)
    return None if body is None else len(body)


def _best_rate(reader: Reader) -> float:
    """The most pages a second that the crawl kept up, among its latest."""
    rows = reader.db.query(f"SELECT fetched_at, elapsed FROM pages ORDER BY seq DESC LIMIT {_RECENT_PAGES}")
    times = sorted(at for at, _ in rows)
    if not times:
        return 0.0
    window = min(_SUSTAINED, max(times[-1] - times[0] + fmean(elapsed for _, elapsed in rows), 1e-6))
    return float(max(bisect(times, at + window) - index for index, at in enumerate(times)) / window)


def _crawl_delay(stored: bytes | None, agent: str) -> float:
    files = unpack(stored, dict[str, tuple[float, str]]) if stored else {}
    texts = (text for _, text in files.values() if "delay" in text.lower())
    return max((Robots(text, agent).crawl_delay for text in texts), default=0.0)
