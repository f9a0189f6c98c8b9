"""The workers of one crawl agree on the settings that decide what it holds."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skitter._frontier.membership import has_company
from skitter._model.errors import StateError, UsageError
from skitter._settings.settings import SETTINGS, Settings
from skitter._store.database import Database
from skitter._store.ledger import Facts, read_facts

_GROUPS = ("Seeds", "Scope", "Content")
_AGREED = (
    {name for name, setting in SETTINGS.items() if setting.remembered and setting.group in _GROUPS}
    - {"max_time", "fields"}
    | {"ignore_robots", "ignore_nofollow", "ignore_noindex", "robots_agent", "allow_private"}
    | {"delay", "host_concurrency", "rate", "burst", "render", "max_url_length", "max_redirects"}
    | {"click", "capture"}
)
_OPENING = "hashtext(current_schema()), hashtext('opening')"
# The database needs a moment to notice that a worker was killed.
_TRIES, _BETWEEN_TRIES = 10, 0.1


@contextmanager
def one_at_a_time(db: Database) -> Iterator[None]:
    """From reading the remembered settings until the new ones are stored."""
    if not db.shared:
        yield
        return
    db.query(f"SELECT pg_advisory_lock({_OPENING})")
    try:
        yield
    finally:
        with suppress(StateError):
            db.query(f"SELECT pg_advisory_unlock({_OPENING})")


def refuse_disagreement(db: Database, facts: Facts) -> None:
    """Before joining. Other settings would apply to this worker's hosts alone."""
    if not db.shared or not (differences := _differences(read_facts(db), facts)):
        return
    for _ in range(_TRIES):
        if not has_company(db):
            return
        time.sleep(_BETWEEN_TRIES)
    raise UsageError(
        f"the workers that are running on {db.label} differ from this one in {differences}",
        "leave that out to join them, or stop them all to change it",
    )


def refuse_changed(db: Database, facts: Facts) -> None:
    """Before joining again."""
    if differences := _differences(read_facts(db), facts):
        raise StateError(
            f"the crawl at {db.label} was started again while this worker was away, and differs in {differences}",
            "leave that out to join it",
        )


def _differences(stored: Facts, own: Facts) -> str:
    theirs, ours = Settings(**stored.settings), Settings(**own.settings)
    names = [SETTINGS[name].flag for name in sorted(_AGREED) if getattr(theirs, name) != getattr(ours, name)]
    return ", ".join(["the command"] * (stored.checks_links != own.checks_links) + names)
