"""`skitter refresh`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import skitter
from skitter._cli.logs import log
from skitter._cli.running import exit_code, prepared, run_watched, tell
from skitter._settings.settings import Settings


def arguments(parser: ArgumentParser) -> None:
    """It takes settings alone."""


def run(arguments: Namespace, settings: Settings) -> int:
    settings = prepared(settings, to_stdout=True)
    summary, signalled = run_watched(skitter.refresh(settings=settings), settings)
    tell(summary)
    log.info(
        "%s",
        ", ".join(f"{summary.changes.get(change, 0):,} {change}" for change in ("new", "changed", "gone")),
    )
    return exit_code(summary, signalled)
