"""How the parts of an engine say that they have something for the pipeline's next turn."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Wakeup:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[None] | None = None
        self._is_due = False
        self._error: BaseException | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    def __call__(self, *_: object) -> None:
        self._is_due = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def fail(self, error: BaseException) -> None:
        """End the engine: `wait` raises the first such error."""
        self._error = self._error or error
        self()

    def take_stray_errors(self) -> None:
        """For an engine with a loop of its own. asyncio would log a callback's error and leave the crawl hanging."""

        def handle(_: object, context: dict[str, Any]) -> None:
            if "exception" in context:
                self.fail(context["exception"])

        self._loop.set_exception_handler(handle)

    async def wait(self, seconds: float) -> None:
        """Until it is called, or so many seconds have passed. The event loop gets a turn in any case."""
        if self._is_due or seconds <= 0:
            await asyncio.sleep(0)
        else:
            self._waiter = self._loop.create_future()
            timer = self._loop.call_later(seconds, self)
            try:
                await self._waiter
            finally:
                timer.cancel()
        self._is_due = False
        if self._error:
            raise self._error

    def after(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` in the background, and wake when it ends. Its error ends the crawl."""
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    async def cancel_all(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        self()
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)
