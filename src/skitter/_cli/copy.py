"""`skitter copy`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import skitter
from skitter._cli.logs import log, start_logging
from skitter._cli.wording import amount
from skitter._settings.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="FROM", help="A SQLite file or a postgresql:// URL")
    parser.add_argument("target", metavar="TO", help="Likewise; it must hold no crawl yet")


def run(arguments: Namespace, settings: Settings) -> int:
    start_logging(settings)
    try:
        status = skitter.copy(arguments.source, arguments.target, name=settings.name, fresh=settings.fresh)
    except skitter.SkitterError as error:
        # This command has no such flag.
        error.hint = error.hint and error.hint.replace("--state", "FROM or TO")
        raise
    log.info(
        "copied %s and %s to %s",
        amount(status.pages, "page"),
        amount(status.queued, "queued URL"),
        status.state,
    )
    return 0
