"""`skitter crawl`."""

from __future__ import annotations

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace

import skitter
from skitter._cli.logs import log
from skitter._cli.running import add_seeds, exit_code, prepared, run_watched, tell
from skitter._settings.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    add_seeds(parser)


def run(arguments: Namespace, settings: Settings) -> int:
    settings = prepared(settings, to_stdout=not sys.stdout.isatty())
    summary, signalled = run_watched(skitter.crawl(arguments.seeds, settings=settings), settings)
    tell(summary)
    is_only = [name for name in os.listdir() if name.endswith(".skitter")] == [summary.state]
    state = "" if is_only else f" --state {shlex.quote(summary.state)}"
    if summary.complete and summary.pages and not summary.new_pages:
        log.info("the crawl is complete; to look for changes: skitter refresh%s (--fresh starts over)", state)
    if summary.pages and not settings.output:
        kind = "items" if summary.items else "pages"
        log.info("to write them out: skitter export %s%s -o %s.jsonl", kind, state, kind)
    return exit_code(summary, signalled)
