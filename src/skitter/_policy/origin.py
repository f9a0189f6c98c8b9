"""What is known about one scheme of a host. Only its `Host` writes it."""

from __future__ import annotations

from math import inf

from skitter._model.reasons import Refusal
from skitter._policy import robots

NO_ROBOTS = robots.Robots("", "")


class Origin:
    """One scheme of a host: its checked addresses and its robots.txt, or why it cannot be reached."""

    def __init__(self, scheme: str, ignores_robots: bool) -> None:
        self.scheme = scheme
        self.addresses: list[str] = []
        self.refusal: Refusal | None = None
        # When the addresses, or the refusal, must be found anew.
        self.expires = -inf
        self.robots = NO_ROBOTS
        self.robots_expire = inf if ignores_robots else -inf
        # Whether it gets the user's headers and cookies.
        self.trusted = False
        self.has_answered = False
        self.is_resolving = self.is_reading_robots = False
        # When the present try at DNS or robots.txt began, how many have failed, and when the next may begin.
        self.tried_at = -inf
        self.faults = 0
        self.retry_at = -inf
