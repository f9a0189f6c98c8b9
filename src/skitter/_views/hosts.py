"""One row for each host that the crawl has met."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from skitter._rules.urls import host_of
from skitter._store.reader import Reader

_DAY = 86400


def host_rows(reader: Reader) -> Iterator[dict[str, Any]]:
    """`change_rate` is in changes a page a day, and is unknown until a page has been revisited."""
    for host in reader.hosts():
        fates = reader.fates_on(host.id)
        yield {
            "host": host.name,
            "pages": host.pages,
            **{outcome: fates.get(outcome, 0) for outcome in ("queued", "failed", "skipped")},
            "requests": host.requests,
            "throttled": host.throttled,
            "latency": round(host.latency, 6) if host.latency else None,
            "delay": round(host.delay, 6) if host.requests else None,
            "addresses": (host.addresses or "").split(),
            "mirror_of": host.mirror_of and host_of(host.mirror_of + "/"),
            "change_rate": host.changes * _DAY / host.watched if host.watched else None,
            "postponed": host.postponed,
        }
