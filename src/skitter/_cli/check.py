"""`skitter check`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

import skitter
from skitter._cli.running import add_seeds, exit_code, prepared, run_watched, tell
from skitter._rules.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    add_seeds(parser)


def run(arguments: Namespace, settings: Settings) -> int:
    settings = prepared(settings, to_stdout=not sys.stdout.isatty())
    summary, signalled = run_watched(skitter.check(arguments.seeds, settings=settings), settings)
    tell(summary)
    return exit_code(summary, signalled)
