"""A crawl's metrics, summed over all jobs and scrapes, and the service's own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from skitter._job.metrics import Metrics
from skitter._service.service import Service


class ServiceMetrics(Metrics):
    def __init__(self, service: Service) -> None:
        self._service = service
        super().__init__(service.totals.now(), ())

    def collect(self) -> Iterator[Any]:
        service, gauge = self._service, self._core.GaugeMetricFamily
        self._stats, runner = service.totals.now(), service.jobs.runner
        yield from super().collect()
        jobs = gauge("skitter_jobs", "Jobs that have not ended.", labels=["state"])
        paused = sum(job.is_paused for job in runner.open.values())
        for state, number in (("running", runner.running), ("waiting", runner.waiting), ("paused", paused)):
            jobs.add_metric([state], number)
        yield jobs
        yield gauge("skitter_scrapes", "Scrapes and maps under way.", service.scrapes)
