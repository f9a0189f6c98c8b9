"""One row for each host that the crawl has met."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from skitter._analysis.staged import StagedLinks
from skitter._model.urls import host_of
from skitter._policy.revisits import change_rate
from skitter._store.reader import HostRow, Reader


def host_rows(reader: Reader) -> Iterator[dict[str, Any]]:
    """`change_rate` is in changes a page a day, and is unknown until a page has been revisited."""
    staged: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in StagedLinks(reader).rows():
        staged[host_of(row.url)][row.outcome] += 1
    for host in chain(reader.hosts(), _without_rows(staged)):
        fates = Counter(reader.fates_on(host.id)) + staged.pop(host.name, Counter())
        yield {
            "host": host.name,
            "pages": host.pages,
            **{outcome: fates.get(outcome, 0) for outcome in ("queued", "failed", "skipped")},
            "requests": host.requests,
            "throttled": host.throttled,
            "latency": round(host.latency, 6) if host.latency else None,
            "delay": round(host.delay, 6) if host.requests else None,
            "addresses": (host.addresses or "").split(),
            "mirror_of": mirrored(reader, host),
            "change_rate": change_rate(host.changes, host.watched),
            "postponed": host.postponed,
        }


def _without_rows(names: Iterable[str]) -> Iterator[HostRow]:
    for name in list(names):
        yield HostRow(0, name, 0, 0, 0, 0.0, 0.0, None, None, 0, 0.0, None, None, 0.0)


def mirrored(reader: Reader, host: HostRow) -> str | None:
    """The name under which a mirror's site is crawled. The host that it first matched may be a mirror too."""
    name, row = None, host
    # Mirrors only point at hosts that are preferred to them, so the chain ends.
    while row.mirror_of:
        name = host_of(row.mirror_of + "/")
        if not (main := reader.host(name)):
            break
        row = main
    return name
