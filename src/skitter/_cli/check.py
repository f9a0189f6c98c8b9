"""`skitter check`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

import skitter
from skitter._cli.link_table import by_target, table
from skitter._cli.logs import log
from skitter._cli.running import add_seeds, exit_code, prepared, run_watched, tell
from skitter._cli.wording import amount
from skitter._model.reasons import Reason
from skitter._settings.settings import Settings

BROKEN = 3
_SHOWN_UNCHECKED = 20


def arguments(parser: ArgumentParser) -> None:
    add_seeds(parser)


def run(arguments: Namespace, settings: Settings) -> int:
    on_terminal = sys.stdout.isatty()
    settings = prepared(settings, to_stdout=not on_terminal)
    summary, signalled = run_watched(skitter.check(arguments.seeds, settings=settings), settings)
    tell(summary)
    code = exit_code(summary, signalled)
    if signalled or summary.problem:
        return code
    # The summary names a server without its password.
    state = settings.state if "://" in str(settings.state) else summary.state
    with skitter.open(state, name=settings.name) as stored:
        broken, unchecked = by_target(stored.broken()), by_target(stored.unchecked())
    if on_terminal and "-" not in settings.output:
        for line in table(broken):
            print(line)
        sys.stdout.flush()
    for target, links in list(unchecked.items())[:_SHOWN_UNCHECKED]:
        cause = Reason(links[0]["reason"]).meaning
        log.info("not checked: %s (%s), linked from %s", target, cause, links[0]["source"])
    if len(unchecked) > _SHOWN_UNCHECKED:
        log.info("not checked: %s more; see `skitter export urls`", f"{len(unchecked) - _SHOWN_UNCHECKED:,}")
    pages = {link["source"] for links in broken.values() for link in links}
    found = f"{amount(len(broken), 'broken target')}, linked from {amount(len(pages), 'page')}"
    verdict = found if broken else "no broken links" + ("" if summary.complete else " so far")
    log.info("%s", verdict + (f"; {amount(len(unchecked), 'target')} not checked" if unchecked else ""))
    return BROKEN if broken and not summary.undelivered else code
