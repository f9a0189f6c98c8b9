"""A running crawl's stats in Prometheus's format. No label takes a host or a URL of the crawl."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from time import monotonic
from typing import Any

from skitter._engine.stats import BUCKETS, Stats
from skitter._job.exporter import Exporter
from skitter._model.errors import import_extra
from skitter._model.text import redact, storable
from skitter._model.version import VERSION

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

# Each metric's name, its field in `Stats` and its help.
_COUNTERS = (
    ("retries", "retries", "Requests put back for another try."),
    ("received_bytes", "received", "Bytes received."),
    ("committed_pages", "own_pages", "Pages that this process has committed."),
)
_GAUGES = (
    ("pages", "pages", "Pages in the whole crawl."),
    ("items", "items", "Items in the whole crawl."),
    ("queued_urls", "queued", "URLs that wait in the whole crawl."),
    ("failed_urls", "failed", "URLs that failed in the whole crawl."),
    ("skipped_urls", "skipped", "URLs that were skipped in the whole crawl."),
    ("scheduled_urls", "scheduled", "URLs that wait in this process's memory."),
    ("requests_in_flight", "in_flight", "Requests under way."),
    ("active_hosts", "hosts", "Hosts that this process is crawling."),
    ("parser_backlog", "parser_backlog", "Responses that are not yet parsed."),
)
_HISTOGRAMS = (
    ("request_duration_seconds", "latency", "Time for a whole request."),
    ("commit_duration_seconds", "commits", "Time for a commit to the state."),
)


class Metrics:
    """The stats are read when Prometheus asks, so the crawl pays nothing for each page."""

    def __init__(self, stats: Stats, exporters: Sequence[Exporter]) -> None:
        self._stats = stats
        self._exporters = exporters
        self._core = import_extra("prometheus_client.core", "metrics", "--listen")
        self._client = import_extra("prometheus_client", "metrics", "--listen")
        self._registry = self._client.CollectorRegistry()
        self._registry.register(self)
        self._client.ProcessCollector(registry=self._registry)

    def text(self) -> bytes:
        return bytes(self._client.generate_latest(self._registry))

    def collect(self) -> Iterator[Any]:
        core, stats = self._core, self._stats
        yield core.InfoMetricFamily("skitter_build", "The version.", {"version": VERSION})
        requests = core.CounterMetricFamily("skitter_requests", "Finished requests.", labels=["outcome"])
        for kind, number in stats.requests.items():
            requests.add_metric([kind.value], number)
        yield requests
        for name, field, meaning in _COUNTERS:
            yield core.CounterMetricFamily(f"skitter_{name}", meaning, getattr(stats, field))
        for name, field, meaning in _GAUGES:
            yield core.GaugeMetricFamily(f"skitter_{name}", meaning, getattr(stats, field))
        for name, field, meaning in _HISTOGRAMS:
            histogram = getattr(stats, field)
            buckets = list(zip([*map(str, BUCKETS), "+Inf"], accumulate(histogram.counts), strict=True))
            yield core.HistogramMetricFamily(f"skitter_{name}", meaning, buckets, histogram.total)
        yield core.GaugeMetricFamily(
            "skitter_engine_silence_seconds",
            "Time since the engine last heard from the state.",
            stats.silence(monotonic()),
        )
        yield from self._outputs()

    def _outputs(self) -> Iterator[Any]:
        gauge = self._core.GaugeMetricFamily
        lag = gauge("skitter_output_lag_records", "Records committed but not delivered.", labels=["output"])
        up = gauge("skitter_output_up", "0 while an output's server is away.", labels=["output"])
        for label, exporter in {storable(redact(f.label)): f for f in self._exporters}.items():
            lag.add_metric([label], exporter.lag)
            up.add_metric([label], exporter.outage is None)
        yield from (lag, up)
