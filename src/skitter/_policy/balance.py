"""Sharing work by load: whether a worker has too much or too little, and which shards it hands over."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skitter._model.exchange import Pressure

# A reading must last this many seconds, since moving a host costs its connections.
_SETTLE = 0.15
_BUSY_CORE = 0.8


class Load(NamedTuple):
    """An engine at one moment."""

    concurrency: int
    in_flight: int
    queued: int
    # Whether hosts wait for a place in it, or a stage after the fetcher is full.
    is_backed_up: bool
    # The share of a core that its event loop uses.
    cpu: float


def pressure_of(load: Load) -> Pressure:
    """Requests that wait for their host's delay would wait as long on any worker, so they are no pressure."""
    is_strained = load.is_backed_up or load.cpu >= _BUSY_CORE
    is_full = is_strained or load.in_flight >= 0.9 * load.concurrency
    if is_full and load.queued > 2 * load.in_flight:
        return Pressure.BUSY
    has_room = load.queued < load.concurrency or 2 * load.in_flight < load.concurrency
    return (
        Pressure.IDLE if has_room and not load.is_backed_up and load.cpu < _BUSY_CORE / 2 else Pressure.STEADY
    )


class Gauge:
    def __init__(self) -> None:
        self.pressure = self._reading = Pressure.STEADY
        self._since = 0.0

    def read(self, load: Load, now: float) -> None:
        reading = pressure_of(load)
        if reading is not self._reading:
            self.pressure, self._reading, self._since = Pressure.STEADY, reading, now
        elif now >= self._since + _SETTLE:
            self.pressure = reading


def hand_over(hosts: Mapping[int, int], idle: Sequence[str], busy: int) -> dict[int, str]:
    """The shards that one of `busy` workers gives away, each with its new worker. `hosts` counts each shard's."""
    share = sum(hosts.values()) / (len(idle) + busy)
    given = dict.fromkeys(idle, 0)
    moves = {}
    # The largest stays, so that a worker never gives away all its work.
    for shard in sorted(hosts, key=hosts.__getitem__, reverse=True)[1:] if idle else ():
        worker = min(given, key=given.__getitem__)
        if given[worker] + hosts[shard] / 2 <= share:
            given[worker] += hosts[shard]
            moves[shard] = worker
    return moves
