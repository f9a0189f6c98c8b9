"""Calling the user's function of the Playwright page, whether it is written with `async` or without."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any, NoReturn

from skitter._browser.elements import StepError
from skitter._browser.live_page import POLL, LivePage

# Each takes, after its first argument, a function that Playwright calls later.
_TAKING_HANDLERS = ("on", "once", "remove_listener", "route", "unroute")
_TAKING_CALLBACKS = (*_TAKING_HANDLERS, "expose_function", "expose_binding", "add_locator_handler")
_UNGUARDED = (
    "page.request and route.fetch() would bypass the pace, robots.txt and the address guard;"
    " call fetch() in page.evaluate, or route.fallback()"
)


async def call(function: Callable[..., Any], live: LivePage) -> None:
    """It has as long as a page has, and then the page is waited for. Raises StepError."""
    faults: list[str] = []
    for target in (live.page, live.page.context):
        _catch_handlers(target, faults)
    # Both end in this method, which sends from Playwright's own process, where no route sees it.
    live.page.request._impl_obj._inner_fetch = _refuse  # type: ignore[method-assign]
    task = asyncio.create_task(_run(function, live))
    try:
        while not (await asyncio.wait([task], timeout=POLL))[0] and not faults:
            if live.traffic.is_overdue:
                raise StepError(f"it did not return within --timeout ({live.settings.timeout:g} s)")
    finally:
        task.cancel()
    if not faults:
        if fault := "it was cancelled" if task.cancelled() else task.result():
            raise StepError(fault)
        await live.settle()
    if fault := faults[0] if faults else live.traffic.dead_end:
        raise StepError(fault)


async def _refuse(*arguments: Any, **keywords: Any) -> NoReturn:
    raise PermissionError(_UNGUARDED)


def _catch_handlers(target: Any, faults: list[str]) -> None:
    """Playwright would raise a handler's error from its next call, which may be for another page."""

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            faults.append(f"a handler raised {type(error).__name__}: {error}")

    async def finish(work: Awaitable[Any]) -> None:
        with noting():
            await work

    # Cached, so that a handler can be removed again.
    @cache
    def caught(handler: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(handler)
        def handle(*arguments: Any) -> Any:
            with noting():
                result = handler(*arguments)
                return finish(result) if inspect.isawaitable(result) else result

        return handle

    for name in _TAKING_HANDLERS:
        setattr(target, name, _with_handler(getattr(target, name), caught))


def _with_handler(method: Callable[..., Any], wrap: Callable[[Any], Any]) -> Callable[..., Any]:
    """The method, with the function that follows its first argument passed through `wrap`."""

    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        rest = [wrap(value) if callable(value) else value for value in arguments[1:]]
        named = {
            key: wrap(value) if callable(value) and key != "url" else value for key, value in keywords.items()
        }
        return method(*arguments[:1], *rest, **named)

    return wrapped


async def _run(function: Callable[..., Any], live: LivePage) -> str | None:
    """Returns what it raised. A task would let a SystemExit end the loop."""
    try:
        if inspect.iscoroutinefunction(function):
            await function(live.page)
            return None
        result = await _in_thread(function, _Blocking(live.page, asyncio.get_running_loop()))
        if inspect.iscoroutine(result):
            # A lambda or an object that stands for an async function, of which nothing has run yet.
            result.close()
            await function(live.page)
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}"
    return None


async def _in_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """A thread of its own, which holds up neither others nor the program's end if it never returns."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(function(*arguments))
        except BaseException as error:
            # A future cannot carry a StopIteration.
            outcome.set_exception(RuntimeError(repr(error)) if isinstance(error, StopIteration) else error)

    threading.Thread(target=work, name="skitter-on-page", daemon=True).start()
    return await asyncio.wrap_future(outcome)


class _Blocking:
    """An object of Playwright's async API as its sync API has it, for a thread other than the loop's."""

    def __init__(self, target: Any, loop: asyncio.AbstractEventLoop) -> None:
        self._target = target
        self._loop = loop
        self._handler = cache(self._threaded)

    def __getattr__(self, name: str) -> Any:
        member = self._on_loop(lambda: getattr(self._target, name))
        if not inspect.isroutine(member):
            return member
        if name in _TAKING_CALLBACKS:
            member = _with_handler(member, self._handler)

        def method(*arguments: Any, **keywords: Any) -> Any:
            return self._on_loop(lambda: member(*map(_bare, arguments), **_bare(keywords)))

        return method

    def __enter__(self) -> Any:
        return self._on_loop(self._target.__aenter__)

    def __exit__(self, *raised: Any) -> Any:
        return self._on_loop(lambda: self._target.__aexit__(*raised))

    def __repr__(self) -> str:
        return repr(self._target)

    def _on_loop(self, get: Callable[[], Any]) -> Any:
        async def work() -> Any:
            result = get()
            return await result if inspect.isawaitable(result) else result

        if self._loop.is_closed():
            raise RuntimeError("the crawl has ended")
        return self._wrapped(asyncio.run_coroutine_threadsafe(work(), self._loop).result())

    def _wrapped(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._wrapped(each) for each in value]
        is_playwrights = type(value).__module__.startswith("playwright.")
        return _Blocking(value, self._loop) if is_playwrights else value

    def _threaded(self, function: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
        @wraps(function)
        async def handle(*arguments: Any) -> Any:
            return _bare(await _in_thread(function, *map(self._wrapped, arguments)))

        return handle


def _bare(value: Any) -> Any:
    if isinstance(value, list):
        return [_bare(each) for each in value]
    if isinstance(value, dict):
        return {key: _bare(each) for key, each in value.items()}
    return value._target if isinstance(value, _Blocking) else value
