"""`skitter report`."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace

from skitter._api.configure import configure
from skitter._model.errors import UsageError
from skitter._settings.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    # Not the `output` setting: a config file's outputs are for records, and must not be overwritten.
    parser.add_argument(
        "-o", "--output", dest="page", metavar="FILE", help="Where the page goes. Default: stdout, when piped"
    )


def run(arguments: Namespace, settings: Settings) -> int:
    from skitter._api.report import report, write_report

    settings = configure(settings, {})
    if arguments.page and arguments.page != "-":
        write_report(os.path.expanduser(arguments.page), settings.state, settings.name)
    elif not arguments.page and sys.stdout.isatty():
        raise UsageError("a report is an HTML page, and stdout is a terminal", "pass -o report.html")
    else:
        sys.stdout.buffer.write(report(settings.state, name=settings.name).encode())
    return 0
