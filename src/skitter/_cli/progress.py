"""The live line on a terminal, and a log line now and then anywhere else."""

from __future__ import annotations

import os
import sys
from collections import deque
from contextlib import suppress

import skitter
from skitter._cli.logs import CLEAR_LINE, can_redraw, log
from skitter._model.text import printable, redact
from skitter._model.wording import amount, span

_LOG_EVERY = 10.0
_BAR_WIDTH = 24


class ProgressLine:
    def __init__(self, live: bool) -> None:
        self._live = live and can_redraw()
        self._samples: deque[tuple[float, int]] = deque(maxlen=20)
        self._logged_at = 0.0

    def __call__(self, now: skitter.Progress) -> None:
        self._samples.append((now.elapsed, now.requests))
        if self._live:
            _draw(printable(redact(self._line(now))))
        elif now.elapsed >= self._logged_at + _LOG_EVERY:
            self._logged_at = now.elapsed
            counts = {"pages": now.pages, "queued": now.queued, "failed": now.failed, "limit": now.limit}
            log.info("%s", self._line(now), extra=counts)

    def close(self) -> None:
        if self._live and self._samples:
            _draw("")

    def _line(self, now: skitter.Progress) -> str:
        then, requests = self._samples[0] if len(self._samples) > 1 else (0.0, 0)
        rate = (now.requests - requests) / max(now.elapsed - then, 0.001)
        parts = [
            span(now.elapsed),
            amount(now.pages, "page"),
            amount(now.items, "item") if now.items else "",
            f"{rate:,.0f}/s" if rate >= 10 else f"{rate:.1f}/s",
            f"{now.queued:,} queued",
            f"{now.failed:,} failed" if now.failed else "",
            f"limit: {now.limit}" if now.limit else "",
        ]
        return "  ".join(filter(None, parts))


class ProgressBar:
    """For work whose size in pages is known. Only a terminal shows it."""

    def __init__(self, label: str, live: bool) -> None:
        self._label = label
        self._live = live and can_redraw()
        self._is_drawn = False

    def __call__(self, done: int, total: int) -> None:
        if self._live and total:
            self._is_drawn = True
            filled = "#" * (_BAR_WIDTH * done // total)
            _draw(f"{self._label} [{filled:<{_BAR_WIDTH}}] {done:,} of {amount(total, 'page')}")

    def close(self) -> None:
        if self._is_drawn:
            _draw("")


def _draw(line: str) -> None:
    # A crawl that outlives its terminal goes on.
    with suppress(OSError):
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        sys.stderr.write(CLEAR_LINE + line[: width - 1])
        sys.stderr.flush()
