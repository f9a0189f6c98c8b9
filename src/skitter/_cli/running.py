"""What crawl, refresh and check share: signals, progress, the summary and the exit code."""

from __future__ import annotations

import gc
import os
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import skitter
from skitter._api.configure import configure
from skitter._cli.logs import log, start_logging
from skitter._cli.progress import Display
from skitter._cli.wording import amount, span
from skitter._model.reasons import Reason
from skitter._settings.settings import Settings, layered

INCOMPLETE = 4
_UNREACHABLE = (Reason.CONNECT, Reason.DNS, Reason.PROXY)


def add_seeds(parser: ArgumentParser) -> None:
    parser.add_argument(
        "seeds", nargs="*", metavar="SEED", help="A URL to start from; https if it has no scheme"
    )


class Signals:
    """The first SIGINT or SIGTERM asks for a clean stop; the second exits at once."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self.received = 0
        self._stop = stop
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, number: int, _: Any) -> None:
        if self.received:
            os._exit(128 + number)
        self.received = number
        self._stop()


def prepared(settings: Settings, to_stdout: bool) -> Settings:
    settings = configure(settings, {})
    start_logging(settings)
    output = settings.output or ("-" if to_stdout or settings.format else ())
    return layered(settings, Settings(state=settings.state or "auto", output=output, config=None))


def run_watched(crawl: skitter.Crawl, settings: Settings) -> tuple[skitter.Summary, int]:
    signals = Signals(crawl.stop)
    records_on_screen = "-" in settings.output and sys.stdout.isatty()
    display = Display(
        sys.stderr.isatty() and not (settings.quiet or records_on_screen or settings.log_format == "json")
    )
    # The engine makes few cycles, and the process is ours to tune.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
    try:
        return crawl.run(display), signals.received
    finally:
        display.close()


def tell(summary: skitter.Summary) -> None:
    parts = [amount(summary.pages, "page")]
    if 0 < summary.new_pages < summary.pages:
        parts[0] += f" ({summary.new_pages:,} in this run)"
    if summary.items:
        parts.append(amount(summary.items, "item"))
    counts = {"failed": summary.failed, "skipped": summary.skipped, "queued": summary.queued}
    parts += [f"{number:,} {name}" for name, number in counts.items() if number]
    ending = {"max_pages": "stopped at --max-pages", "max_time": "stopped at --max-time", "stop": "stopped"}
    verdict = "complete" if summary.complete else ending.get(summary.stopped_by or "", "incomplete")
    if not summary.problem:
        line = f"{verdict} after {span(summary.elapsed)}: {', '.join(parts)}; state in {summary.state}"
        log.info("%s", line, extra={"summary": asdict(summary)})
        for reason, number in summary.reasons.items():
            log.info("%9s %s: %s", f"{number:,}", reason, Reason(reason).meaning)
    for note in summary.notes:
        log.warning("%s", note)
    for output in summary.undelivered:
        log.error(
            "not everything was delivered: %s",
            output,
            extra={"hint": "run the same command; nothing is lost"},
        )
    if summary.stopped_by == "max_pages" and not summary.complete:
        log.info("to go on, run it again with a larger --max-pages, or --max-pages none")
    elif not summary.complete and not summary.problem:
        for host in summary.postponed:
            log.info("postponed %s: %s", host.host, host.detail)
        log.info("run the same command to go on")


def exit_code(summary: skitter.Summary, signalled: int) -> int:
    if signalled:
        return 128 + signalled
    if summary.problem:
        log.error("no page fetched: %s", summary.problem, extra={"hint": summary.hint})
        # A host that answered "later" is incomplete; one that never answered may well be a typing mistake.
        later = summary.stopped_by or any(host.reason not in _UNREACHABLE for host in summary.postponed)
        return 1 if not later else 0 if summary.stopped_by else INCOMPLETE
    return INCOMPLETE if summary.undelivered or not (summary.complete or summary.stopped_by) else 0
