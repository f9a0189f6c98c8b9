"""`skitter stream`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from skitter._api.configure import configure
from skitter._api.stream import stream
from skitter._cli.logs import log, start_logging
from skitter._cli.running import Signals
from skitter._cli.wording import amount, span
from skitter._settings.settings import Settings

_ENDINGS = {
    None: "complete",
    "max_items": "stopped at --max-items",
    "max_time": "stopped at --max-time",
    "stop": "stopped",
}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="An http(s) or ws(s) URL; https if it has no scheme")


def run(arguments: Namespace, settings: Settings) -> int:
    settings = configure(settings, {})
    start_logging(settings)
    records = stream(arguments.url, settings=settings, output=settings.output or "-", config=None)
    signals = Signals(records.stop)
    summary = records.run()
    line = f"{_ENDINGS[summary.stopped_by]} after {span(summary.elapsed)}: {amount(summary.items, 'record')}"
    log.info("%s", line, extra={"summary": asdict(summary)})
    return 128 + signals.received if signals.received else 0
