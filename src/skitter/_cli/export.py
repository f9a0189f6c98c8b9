"""`skitter export`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import skitter
from skitter._api.configure import configure
from skitter._cli.logs import start_logging
from skitter._rules.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "kind", metavar="KIND", help="pages, items, urls, links, broken, changes, duplicates or hosts"
    )


def run(arguments: Namespace, settings: Settings) -> int:
    settings = configure(settings, {})
    start_logging(settings)
    with skitter.open(settings.state, name=settings.name) as stored:
        for output in settings.output or ("-",):
            stored.export(arguments.kind, output, format=settings.format, fields=settings.fields)
    return 0
