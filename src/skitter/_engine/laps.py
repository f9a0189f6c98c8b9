"""Going round a redirect loop in one go, so that no other answer replaces the cookie that may end it."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from skitter._model.http import HttpRequest, Response
from skitter._model.records import Task
from skitter._model.urls import origin_of
from skitter._policy.active_hosts import ActiveHosts
from skitter._policy.host import Host, Subrequest
from skitter._policy.verdicts import Verdict

_MOST_HOPS = 4
# Ahead of the hops of other URLs' redirects, which have one more than their source.
_HEAD_START = 2


class Judged(Struct, gc=False):
    task: Task
    response: Response
    verdict: Verdict


class Lap(NamedTuple):
    """The ticket of a hop, after so many."""

    start: Judged
    hops: int


class Laps:
    """The frontier has seen the loop before, so it has allowed and recorded its hops."""

    def __init__(self, hosts: ActiveHosts) -> None:
        self._hosts = hosts
        self._given_up: list[Judged] = []

    def go_on(self, host: Host, lap: Lap, location: str | None) -> bool:
        """True if the lap is complete, and its URL is in line again."""
        task = lap.start.task
        if location == task.url:
            again = replace(task, attempts=task.attempts + 1, priority=task.priority + _HEAD_START)
            self._hosts.admit_again(host, [again])
            return True
        if location and origin_of(location) == origin_of(task.url) and lap.hops < _MOST_HOPS:
            hop = Subrequest(HttpRequest(location, [], enough=0), host, Lap(lap.start, lap.hops + 1))
            self._hosts.admit_again(host, [hop])
        else:
            self._given_up.append(lap.start)
        return False

    def take_given_up(self) -> list[Judged]:
        """The redirects that did not lead back. They are recorded as any other."""
        given_up, self._given_up = self._given_up, []
        return given_up
