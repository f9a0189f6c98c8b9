"""--max-bandwidth. Only bodies wait for it, so requests keep their pace and handshakes go on."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from time import monotonic

import pycurl

from skitter._net.transfer import Transfer
from skitter._policy.pacing import TokenBucket

# Well within the bucket's burst, so that sleeping wastes none of the rate.
_LEAST_SLEEP = 0.01
# A body waits at its start and once for this many bytes. Waiting is not timed, so a host that drips single
# bytes would otherwise never time out.
_STRIDE = 1024


def bandwidth_bucket(rate: int) -> TokenBucket:
    return TokenBucket(rate, max(1, rate / 10))


class Bandwidth:
    """Pauses the bodies that outrun the rate, so that TCP slows their senders, and resumes them in order."""

    def __init__(self, rate: int, wake: Callable[[], None]) -> None:
        """`wake` is called when libcurl has transfers to move on."""
        # Each with the time when it was paused.
        self.paused: dict[Transfer, float] = {}
        # The seconds for which some body has had to wait.
        self.held_for = 0.0
        self._bucket = bandwidth_bucket(rate)
        self._wake = wake
        self._resuming: Transfer | None = None
        self._timer: asyncio.TimerHandle | None = None

    def write(self, transfer: Transfer, chunk: bytes) -> int | None:
        now = monotonic()
        is_next = not self.paused or transfer is self._resuming
        needs_turn = not transfer.size or transfer.size % _STRIDE + len(chunk) >= _STRIDE
        if needs_turn and (not is_next or now < self._bucket.ready_at(now)):
            self.paused.setdefault(transfer, now)
            self._arm(now)
            return pycurl.WRITEFUNC_PAUSE
        result = transfer.write(chunk)
        if result != pycurl.WRITEFUNC_PAUSE:
            self._bucket.spend(now, len(chunk))
        return result

    def release(self, transfer: Transfer) -> None:
        self.paused.pop(transfer, None)
        if self._timer and not self.paused:
            self._timer.cancel()
            self._timer = None

    def _arm(self, now: float) -> None:
        if self.paused and not self._timer:
            seconds = max(self._bucket.ready_at(now) - now, _LEAST_SLEEP)
            # In advance, since a page may run out of time during one long sleep.
            self.held_for += seconds
            self._timer = asyncio.get_running_loop().call_later(seconds, self._resume, now + seconds)

    def _resume(self, due: float) -> None:
        self._timer, now = None, monotonic()
        self.held_for += now - due
        while self.paused and self._bucket.ready_at(now) <= now:
            self._resuming = transfer = next(iter(self.paused))
            transfer.resume(monotonic() - self.paused.pop(transfer))
        self._resuming = None
        self._arm(now)
        self._wake()
