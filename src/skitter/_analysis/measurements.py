"""What a stored crawl tells about a larger one. Costs that do not grow with the pages are taken out."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from skitter._analysis import capacity
from skitter._analysis.capacity import Site, Workload
from skitter._model.errors import UsageError
from skitter._model.packing import unpack
from skitter._policy.robots import Robots
from skitter._settings.settings import Settings
from skitter._store.reader import Reader

_HOSTS = """SELECT id, pages, requests, addresses,
    (SELECT count(*) FROM urls WHERE host = h.id AND due IS NOT NULL),
    (SELECT avg(elapsed) FROM (SELECT elapsed FROM pages WHERE host = h.id ORDER BY seq DESC LIMIT 500) recent),
    (SELECT files FROM robots WHERE host = h.id) FROM hosts h"""


def measure(reader: Reader, assumed: Workload) -> tuple[Workload, list[str]]:
    """`assumed` with what the crawl can tell in its place, and the names of those inputs."""
    counts, settings = reader.counts(), Settings(**reader.facts().settings)
    pages, opening = counts["pages"], capacity.opening_requests(settings, counts["last_host"])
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
    work = replace(
        assumed,
        hosts=len(sites),
        cores=counts["cores"] or assumed.cores,
        page_size=counts["received"] / costed or assumed.page_size,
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
    )
    counted = {"cores": "cores", "page_size": "received", "cpu": "cpu_us"}
    return work, ["hosts", "latency", *(name for name, count in counted.items() if counts[count])]


def _crawl_delay(stored: bytes | None, agent: str) -> float:
    files = unpack(stored, dict[str, tuple[float, str]]) if stored else {}
    texts = (text for _, text in files.values() if "delay" in text.lower())
    return max((Robots(text, agent).crawl_delay for text in texts), default=0.0)
