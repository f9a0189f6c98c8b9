"""Finding the crawl that a command means when it names none."""

from __future__ import annotations

import os

from skitter._rules.errors import UsageError

SUFFIX = ".skitter"


def only_state() -> str:
    states = sorted(name for name in os.listdir() if name.endswith(SUFFIX) and os.path.isfile(name))
    if not states:
        raise UsageError(
            "there is no crawl in this folder", "start one with `skitter crawl URL`, or pass --state"
        )
    if len(states) > 1:
        raise UsageError(
            f"there are several crawls in this folder: {', '.join(states)}", "choose one with --state"
        )
    return states[0]
