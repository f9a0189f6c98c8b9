"""The commands that fetch: crawl, refresh, check and stream, with their signals, summary and exit code."""

from __future__ import annotations

import gc
import os
import shlex
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import skitter
from skitter._api.configure import configure
from skitter._cli.link_results import show_links
from skitter._cli.logs import log, start_logging
from skitter._cli.progress import ProgressLine
from skitter._model.reasons import Reason
from skitter._model.text import redact
from skitter._model.wording import amount, span
from skitter._settings.settings import Settings, layered

# Exit codes.
BROKEN = 3
INCOMPLETE = 4

_ENDINGS = {
    "max_items": "stopped at --max-items",
    "max_pages": "stopped at --max-pages",
    "max_time": "stopped at --max-time",
    "stop": "stopped",
}
# Seconds. A stop takes under five, unless a server has frozen.
_LONGEST_STOP = 10
_UNREACHABLE = (Reason.CONNECT, Reason.DNS, Reason.PROXY)


def crawl_arguments(parser: ArgumentParser) -> None:
    _add_seeds(parser)


def run_crawl(arguments: Namespace, settings: Settings) -> int:
    settings = _prepared(settings, to_stdout=not sys.stdout.isatty())
    summary, signalled = _run_watched(skitter.crawl(arguments.seeds, settings=settings), settings)
    _log_summary(summary)
    is_only = [name for name in os.listdir() if name.endswith(".skitter")] == [summary.state]
    place = [redact(url)] if (url := _server_url(settings)) else [summary.state]
    if settings.name != "default" and url:
        place += ["--name", settings.name]
    state = "" if is_only else f" --state {shlex.join(place)}"
    if summary.complete and summary.pages and not summary.new_pages:
        log.info("the crawl is complete; to look for changes: skitter refresh%s (--fresh starts over)", state)
    if summary.pages and not settings.output:
        kind = "items" if summary.items else "pages"
        log.info("to write them out: skitter export %s%s -o %s.jsonl", kind, state, kind)
    return _exit_code(summary, signalled)


def refresh_arguments(parser: ArgumentParser) -> None:
    """It takes settings alone."""


def run_refresh(arguments: Namespace, settings: Settings) -> int:
    settings = _prepared(settings, to_stdout=True)
    refresh, last_steps = skitter.refresh(settings=settings), list[Callable[[], None]]()
    refresh._at_end = last_steps.append
    summary, signalled = _run_watched(refresh, settings)
    _log_summary(summary)
    log.info(
        "%s",
        ", ".join(f"{summary.changes.get(change, 0):,} {change}" for change in ("new", "changed", "gone")),
    )
    code = _exit_code(summary, signalled)
    for step in last_steps if not signalled else ():
        step()
    return code


def stream_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="An http(s) or ws(s) URL; https if it has no scheme")


def run_stream(arguments: Namespace, settings: Settings) -> int:
    settings = configure(settings, {})
    start_logging(settings)
    records = skitter.stream(arguments.url, settings=settings, output=settings.output or "-", config=None)
    signals = _Signals(records.stop)
    summary = records.run()
    verdict = _ENDINGS[summary.stopped_by] if summary.stopped_by else "complete"
    line = f"{verdict} after {span(summary.elapsed)}: {amount(summary.items, 'record')}"
    log.info("%s", line, extra={"summary": asdict(summary)})
    return 128 + signals.received if signals.received else 0


def check_arguments(parser: ArgumentParser) -> None:
    _add_seeds(parser)


def run_check(arguments: Namespace, settings: Settings) -> int:
    on_terminal = sys.stdout.isatty()
    settings = _prepared(settings, to_stdout=not on_terminal)
    summary, signalled = _run_watched(skitter.check(arguments.seeds, settings=settings), settings)
    _log_summary(summary)
    code = _exit_code(summary, signalled, checks_links=True)
    if signalled or summary.problem:
        return code
    with skitter.open(_server_url(settings) or summary.state, name=settings.name) as stored:
        is_broken = show_links(stored, summary.complete, as_table=on_terminal and "-" not in settings.output)
    return BROKEN if is_broken and not summary.undelivered else code


def _server_url(settings: Settings) -> str | None:
    """The summary has only a label for a server, which does not open it."""
    return settings.state if "://" in str(settings.state) else None


def _add_seeds(parser: ArgumentParser) -> None:
    parser.add_argument(
        "seeds", nargs="*", metavar="SEED", help="A URL to start from; https if it has no scheme"
    )


class _Signals:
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
        signal.signal(signal.SIGALRM, self._give_up)
        signal.alarm(_LONGEST_STOP)

    def _give_up(self, *_: Any) -> None:
        log.warning("the state or an output does not answer; all that was committed is safe")
        os._exit(128 + self.received)


def _prepared(settings: Settings, to_stdout: bool) -> Settings:
    settings = configure(settings, {})
    start_logging(settings)
    output = settings.output or ("-" if to_stdout or settings.format else ())
    return layered(settings, Settings(state=settings.state or "auto", output=output, config=None))


def _run_watched(crawl: skitter.Crawl, settings: Settings) -> tuple[skitter.Summary, int]:
    signals = _Signals(crawl.stop)
    records_on_screen = "-" in settings.output and sys.stdout.isatty()
    display = ProgressLine(
        sys.stderr.isatty() and not (settings.quiet or records_on_screen or settings.log_format == "json")
    )
    gc.freeze()
    try:
        return crawl.run(display), signals.received
    finally:
        display.close()


def _log_summary(summary: skitter.Summary) -> None:
    parts = [amount(summary.pages, "page")]
    if 0 < summary.new_pages < summary.pages:
        parts[0] += f" ({summary.new_pages:,} in this run)"
    if summary.items:
        parts.append(amount(summary.items, "item"))
    counts = {"failed": summary.failed, "skipped": summary.skipped, "queued": summary.queued}
    parts += [f"{number:,} {name}" for name, number in counts.items() if number]
    verdict = "complete" if summary.complete else _ENDINGS.get(summary.stopped_by or "", "incomplete")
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


def _exit_code(summary: skitter.Summary, signalled: int, checks_links: bool = False) -> int:
    if signalled:
        return 128 + signalled
    if summary.problem:
        log.error("no page fetched: %s", summary.problem, extra={"hint": summary.hint})
        # A host that answered "later" is incomplete; one that never answered may well be a typing mistake.
        later = summary.stopped_by or any(host.reason not in _UNREACHABLE for host in summary.postponed)
        later = later or Reason.CHALLENGE in summary.reasons or Reason.LOGIN_REQUIRED in summary.reasons
        return 1 if not later else 0 if summary.stopped_by else INCOMPLETE
    # A refresh that met only walls has learnt nothing.
    walls = 0 if checks_links else summary.reasons.get(Reason.CHALLENGE, 0)
    if not summary.new_pages and walls >= max(1, summary.pages):
        return INCOMPLETE
    return INCOMPLETE if summary.undelivered or not (summary.complete or summary.stopped_by) else 0
