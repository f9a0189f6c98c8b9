"""What the page shows: read in full for a report, or from a sample of fixed size for the live page."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import islice
from random import Random
from typing import Any

from skitter._analysis.broken import accepted
from skitter._analysis.export import Selection, pages_of, rows_of
from skitter._analysis.link_verdicts import LinkVerdict, verdict_on
from skitter._analysis.status import Status, status_of
from skitter._model.reasons import Outcome, Reason
from skitter._store.reader import HostRow, Reader

SHOWN = 10
SHOWN_FAULTS = 50
SAMPLE = 2000
_SAMPLED_LINKS = 10_000
_SAMPLED_LINK_SETS = 200
_PAGE = "SELECT seq, fetched_at, depth, content_type, url, duplicate_of, url_id FROM pages"


@dataclass
class Listing:
    """The first rows of a list, and the length of all that was read."""

    rows: list[Any] = field(default_factory=list)
    total: int = 0


@dataclass
class Figures:
    status: Status
    read_at: float
    size: int
    outcomes: dict[str, dict[str, int]]
    # Evenly spread over the pages, and in order.
    fetch_times: list[float] = field(default_factory=list)
    depths: Counter[int] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)
    largest: Listing = field(default_factory=Listing)
    slowest: list[HostRow] = field(default_factory=list)
    throttled: list[HostRow] = field(default_factory=list)
    # Target, status, reason, one source, and the number of links if it is known.
    broken: Listing = field(default_factory=Listing)
    duplicates: Listing = field(default_factory=Listing)
    changes: Listing = field(default_factory=Listing)
    change_counts: Counter[str] = field(default_factory=Counter)
    top: list[tuple[str, str | None, int]] = field(default_factory=list)
    # For each part that was not read in full, what was read.
    caveats: dict[str, str] = field(default_factory=dict)


def full_figures(reader: Reader) -> Figures:
    figures, _ = _outline(reader)
    _add_pages(figures, reader.scan(_PAGE, "seq", "superseded = 0"))
    _add_hosts(figures, reader.hosts())
    _add_changes(figures, reader, 0)
    broken: dict[str, list[Any]] = {}
    for row in rows_of(reader, "broken", Selection()):
        first = [row["target"], row["status"], row["reason"], row["source"], 0]
        broken.setdefault(row["target"], first)[-1] += 1
    figures.broken = Listing(nlargest(SHOWN_FAULTS, broken.values(), key=lambda row: row[-1]), len(broken))
    figures.duplicates = _listing(
        (row["url"], row["duplicate_of"], row["kind"]) for row in rows_of(reader, "duplicates", Selection())
    )
    pages = pages_of(reader, "pages", ("url", "title", "in_degree"), Selection())
    linked = ((page.url, page.title, page.in_degree) for page in pages if page.in_degree)
    figures.top = nlargest(SHOWN, linked, key=lambda row: row[-1])
    return figures


def sampled_figures(reader: Reader) -> Figures:
    """Every query is by key and for a bounded number of rows, so the cost does not grow with the crawl."""
    figures, pages = _outline(reader)
    counts, caveats = reader.counts(), figures.caveats
    _add_pages(figures, pages)
    figures.duplicates = _listing((url, other, "exact") for *_, url, other, _ in pages if other)
    caveats["duplicates"] = "Exact copies only."
    if counts["last_page"] > SAMPLE:
        caveats["pages"] = f"From a sample of {len(pages):,} pages."
        caveats["duplicates"] = f"Exact copies in a sample of {len(pages):,} pages."
    last_host = _last(reader, "hosts", "id")
    _add_hosts(figures, reader.hosts(_spread("id", last_host)))
    if last_host > SAMPLE:
        caveats["hosts"] = f"From a sample of {SAMPLE:,} hosts."
    accept = accepted(reader)
    failed = (
        u
        for u in reader.urls(f"outcome = 'failed' AND {_spread('u.id', counts['last_url'])}")
        if u.reason != Reason.HTTP_STATUS
        or verdict_on(u.reason, u.status, None, accept) is LinkVerdict.BROKEN
    )
    figures.broken = _listing(((u.url, u.status, u.reason, u.parent, None) for u in failed), SHOWN_FAULTS)
    caveats["broken"] = "The URLs that failed."
    if counts["last_url"] > SAMPLE:
        caveats["broken"] = f"The failures in a sample of {SAMPLE:,} URLs."
    if (after := _last(reader, "changes", "seq") - SAMPLE) > 0:
        caveats["changes"] = f"From a sample: the last {SAMPLE:,} changes."
    _add_changes(figures, reader, max(0, after))
    _add_sampled_top(figures, reader, pages)
    return figures


def _outline(reader: Reader) -> tuple[Figures, list[Any]]:
    """What the running counts tell, and a sample of the pages."""
    counts = reader.counts()
    outcomes = {outcome.value: counts.reasons(outcome) for outcome in Outcome}
    figures = Figures(status_of(reader), time.time(), reader.db.size(), outcomes)
    pages = reader.db.query(f"{_PAGE} WHERE superseded = 0 AND {_spread('seq', counts['last_page'])}")
    figures.fetch_times = sorted(page[1] for page in pages)
    return figures, pages


def _spread(key: str, last: int) -> str:
    """A condition that picks one id at random from each of SAMPLE equal stretches."""
    if last <= SAMPLE:
        return f"{key} <= {last}"
    chance = Random(0)
    ids = (1 + chance.randrange(n * last // SAMPLE, (n + 1) * last // SAMPLE) for n in range(SAMPLE))
    return f"{key} IN ({','.join(map(str, ids))})"


def _last(reader: Reader, table: str, key: str) -> int:
    return int(reader.db.query(f"SELECT max({key}) FROM {table}")[0][0] or 0)


def _listing(rows: Iterable[Any], shown: int = SHOWN) -> Listing:
    rest = iter(rows)
    first = list(islice(rest, shown))
    return Listing(first, len(first) + sum(1 for _ in rest))


def _add_pages(figures: Figures, pages: Iterable[Any]) -> None:
    for _, _, depth, content_type, *_ in pages:
        figures.depths[depth] += 1
        figures.types[content_type] += 1


def _add_hosts(figures: Figures, hosts: Iterable[HostRow]) -> None:
    asked, largest = (host for host in hosts if host.requests), figures.largest
    while batch := list(islice(asked, SAMPLE)):
        largest.total += len(batch)
        largest.rows = nlargest(SHOWN, largest.rows + batch, key=lambda host: host.pages)
        figures.slowest = nlargest(SHOWN, figures.slowest + batch, key=lambda host: host.latency)
        throttled = figures.throttled + [host for host in batch if host.throttled]
        figures.throttled = nlargest(SHOWN, throttled, key=lambda host: host.throttled)


def _add_changes(figures: Figures, reader: Reader, after: int) -> None:
    figures.change_counts.update(row.change for row in reader.changes(after))
    latest = reader.db.query(
        f"""SELECT change, (SELECT url FROM urls WHERE id = url_id), at FROM changes
        ORDER BY seq DESC LIMIT {SHOWN}"""
    )
    figures.changes = Listing(latest, figures.change_counts.total())


def _add_sampled_top(figures: Figures, reader: Reader, pages: list[Any]) -> None:
    links: Counter[str] = Counter()
    read = seen = 0
    for *_, url, _, url_id in Random(0).sample(pages, min(len(pages), _SAMPLED_LINK_SETS)):
        if seen > _SAMPLED_LINKS:
            break
        read += 1
        if link_set := reader.link_set(url_id):
            seen += len(link_set.follow)
            links.update(target for target in link_set.follow[:_SAMPLED_LINKS] if target != url)
    likely = [url for url, _ in links.most_common(20 * SHOWN) if url.startswith(("http://", "https://"))]
    known = reader.find(likely)
    stored = (reader.page(seq, ()) for url in likely if url in known and (seq := known[url].page))
    figures.top = [
        (p.url, p.title, links[p.url]) for p in islice(filter(None, stored), SHOWN) if links[p.url]
    ]
    if read < figures.status.pages:
        figures.caveats["top"] = f"From the links on a sample of {read:,} pages."
