"""`skitter search`."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from contextlib import closing

import skitter
from skitter._api.configure import configure
from skitter._cli.logs import log, start_logging
from skitter._cli.progress import ProgressBar
from skitter._model.text import printable, redact
from skitter._settings.settings import Settings


def search_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("query", metavar="QUERY", nargs="+", help='Words that a page must have, and "quoted phrases"')
    add("-n", "--limit", type=int, default=10, metavar="N", help="Show at most N pages. Default: 10")
    add("--json", action="store_true", help="Print JSON Lines: url, title, snippet and score")


def run_search(arguments: Namespace, settings: Settings) -> int:
    settings = configure(settings, {})
    start_logging(settings)
    with (
        skitter.open(settings.state, name=settings.name, bodies_at=settings.bodies_at) as stored,
        closing(ProgressBar("indexing", not settings.quiet and settings.log_format != "json")) as bar,
    ):
        hits = stored.search(" ".join(arguments.query), limit=arguments.limit, progress=bar)
    if not hits:
        log.info("no page matches")
    for place, hit in enumerate(hits):
        if arguments.json:
            print(json.dumps(hit))
        else:
            lines = hit["title"], redact(hit["url"]), hit["snippet"]
            print("\n" * bool(place) + "\n  ".join(printable(line) for line in lines if line))
    return 0
