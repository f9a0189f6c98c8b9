"""Fitting the connections to the process's limit on open files."""

from __future__ import annotations

import logging
import resource
from contextlib import suppress

log = logging.getLogger("skitter")

# Connections kept open for hosts that are between requests.
IDLE_CONNECTIONS = 2048
# For the state, the outputs, the parsers and the program around us.
_RESERVED = 64


def fit_connections(concurrency: int) -> tuple[int, int]:
    """Raise the limit as far as needed and allowed. Returns the concurrency and pool size that fit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * concurrency + IDLE_CONNECTIONS + 4 * _RESERVED
    if soft == resource.RLIM_INFINITY:
        soft = wanted
    elif soft < wanted:
        raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
    usable = max(2, soft - _RESERVED)
    if concurrency > usable * 3 // 4:
        concurrency = usable * 3 // 4
        log.warning(
            "only %d file descriptors allowed (ulimit -n): --concurrency lowered to %d", soft, concurrency
        )
    # The pool is trimmed only as requests end, so new connections come on top of a full one.
    return concurrency, max(1, min(concurrency + IDLE_CONNECTIONS, usable - concurrency))
