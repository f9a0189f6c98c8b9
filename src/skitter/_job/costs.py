"""What a run cost in CPU time and bytes, kept in the state for `plan`."""

from __future__ import annotations

import os

from skitter._engine.stats import Stats
from skitter._model.machine import usable_cores
from skitter._store.database import Database
from skitter._store.ledger import read_counts, write_counts

# Seconds of CPU time.
PARSER_START_UP = 0.2


def record_costs(db: Database, stats: Stats, since: os.times_result) -> None:
    """Call it once the parsers have ended: a child's time is counted only then."""
    if not stats.own_pages:
        return
    now, cores = os.times(), usable_cores()
    engine = now.user + now.system - since.user - since.system
    parsers = now.children_user + now.children_system - since.children_user - since.children_system
    # Starting the parsers does not grow with the pages. A small crawl starts two; more start only under load.
    parsers = max(parsers - PARSER_START_UP * min(cores, 2), parsers / 2)
    with db.transaction():
        counts = read_counts(db)
        # A run that is killed records no costs, so they come with the number of pages that they cover.
        counts["costed_pages"] += stats.own_pages
        counts["received"] += stats.received
        counts["cpu_us"] += round((engine + parsers) * 1e6)
        counts["engine_cpu_us"] += round(engine * 1e6)
        counts["cores"] = cores
        write_counts(db, counts)
