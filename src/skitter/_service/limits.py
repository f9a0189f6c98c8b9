"""What the service takes on, and for how long it keeps it. docs/service.md states these."""

from __future__ import annotations

from typing import NamedTuple

DAY = 86_400.0


class Limits(NamedTuple):
    body_bytes: int = 4_000_000
    # Of all the bodies that are being read or answered.
    all_body_bytes: int = 64_000_000
    urls_in_request: int = 10_000
    urls_in_job: int = 100_000
    open_jobs: int = 2_000
    running_jobs: int = 32
    # Scrapes and maps, whether they are being fetched or wait for their host.
    scrapes: int = 512
    connections: int = 2_048
    sockets: int = 256
    searches: int = 32
    exports: int = 8
    # Seconds for which an export waits at its link.
    download_lifetime: float = 60.0
    reply_bytes: int = 10_000_000
    job_lifetime: float = DAY
    tracking_lifetime: float = 30 * DAY
    # Seconds before each further try of a webhook.
    webhook_retries: tuple[float, ...] = (60.0, 300.0, 900.0)
