"""The steps of admission that could hold up the event loop: DNS, and large robots.txt files."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Any

from skitter._engine.wakeup import Wakeup
from skitter._model.reasons import PageError, Refusal
from skitter._net.resolver import Resolver
from skitter._policy.robots import Robots
from skitter._policy.slow_steps import Lookup, RobotsMatch, RobotsParse, SlowStep

# One host's URLs are matched for this long, and then another's.
_MATCHING_TURN = 0.1
# The event loop gives up the GIL at every system call, and by default would wait 5 ms to get it back.
_SWITCH_INTERVAL = 0.0003


class Background:
    def __init__(self, resolver: Resolver, robots_agent: str, wakeup: Wakeup) -> None:
        self._resolver = resolver
        self._robots_agent = robots_agent
        self._wakeup = wakeup
        self._thread = ThreadPoolExecutor(1, "skitter-robots")
        self._done: list[tuple[SlowStep, Any]] = []

    def start(self, steps: list[SlowStep]) -> None:
        for step in steps:
            if isinstance(step, RobotsParse):
                self._wakeup.after(self._compute(step, Robots, step.text, self._robots_agent))
            elif isinstance(step, RobotsMatch):
                self._wakeup.after(self._compute(step, _match, step.origin.robots, step.urls))
            elif (answer := self._known(step)) is None:
                self._wakeup.after(self._look_up(step))
            else:
                self._done.append((step, answer))
                self._wakeup()

    def finished(self) -> list[tuple[SlowStep, Any]]:
        done, self._done = self._done, []
        return done

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _known(self, lookup: Lookup) -> list[str] | Refusal | None:
        try:
            return self._resolver.known(lookup.url, lookup.named)
        except PageError as error:
            return Refusal(error.reason, str(error))

    async def _look_up(self, lookup: Lookup) -> None:
        answer: list[str] | Refusal
        try:
            answer = await self._resolver.addresses(lookup.url, lookup.named)
        except PageError as error:
            answer = Refusal(error.reason, str(error))
        self._done.append((lookup, answer))

    async def _compute(self, step: SlowStep, function: Callable[..., Any], *arguments: Any) -> None:
        result = await asyncio.get_running_loop().run_in_executor(
            self._thread, _yielding, function, *arguments
        )
        self._done.append((step, result))


def _yielding(function: Callable[..., Any], *arguments: Any) -> Any:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        return function(*arguments)
    finally:
        # Another crawl in this process may have lowered it first, and then sets it back itself.
        if usual > 2 * _SWITCH_INTERVAL:
            sys.setswitchinterval(usual)


def _match(rules: Robots, urls: list[str]) -> dict[str, bool]:
    allowed, until = {}, monotonic() + _MATCHING_TURN
    for url in urls:
        allowed[url] = rules.allows(url)
        if monotonic() > until:
            break
    return allowed
