"""`skitter export`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import skitter
from skitter._analysis.selection import KINDS_BY_OPTION
from skitter._api.configure import configure
from skitter._cli.logs import start_logging
from skitter._settings.settings import Settings, given


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", metavar="KIND", help="pages, items, urls, links, broken, changes, duplicates or hosts")
    add("--unique", action="store_true", help="Only the best page of each group of duplicates")
    add("--strip-template", action="store_true", help="Remove the blocks that a site repeats on its pages")
    add(
        "--since",
        metavar="TIME",
        help="Only pages or changes from then on: RFC 3339, a date, or 7d for a week ago",
    )


def run(arguments: Namespace, settings: Settings) -> int:
    settings = configure(settings, {})
    start_logging(settings)
    with skitter.open(settings.state, name=settings.name) as stored:
        stored.export(
            arguments.kind,
            settings.output or "-",
            format=settings.format,
            fields=settings.fields,
            unique=arguments.unique,
            strip_template=arguments.strip_template,
            since=arguments.since,
            **_options(arguments, settings),
        )
    return 0


def _options(arguments: Namespace, settings: Settings) -> dict[str, Any]:
    """A flag that does not fit the kind is refused. A config file, which crawl reads too, may hold any setting."""
    own = given(settings)
    return {
        name: own[name]
        for name in ("whole_page", "fragments", "each", "select")
        if name in own and (name in arguments or arguments.kind in KINDS_BY_OPTION[name])
    }
