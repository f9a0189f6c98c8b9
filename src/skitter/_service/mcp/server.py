"""Serving on stdin and stdout, until stdin closes or SIGINT or SIGTERM comes."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from mcp.server import MCPServer

from skitter._model.errors import StateError
from skitter._model.machine import state_home
from skitter._model.version import VERSION
from skitter._service.data_folder import FolderInUseError
from skitter._service.mcp.tools import INSTRUCTIONS, Tools
from skitter._service.memory import keep_freeing
from skitter._service.service import Service, open_service
from skitter._settings.settings import Settings, given, layered

log = logging.getLogger("skitter")

_DEFAULT_FOLDERS = 100
# For requests in flight. A client waits only two seconds for the exit.
_STOP_GRACE = 0.25


def serve(settings: Settings) -> None:
    # `asyncio.run` would wait for the SDK's read of stdin, which cannot be cancelled.
    asyncio.new_event_loop().run_until_complete(_serve(settings))


async def _serve(settings: Settings) -> None:
    loop = asyncio.get_running_loop()
    has_stdout, is_ready, is_ending = asyncio.Event(), asyncio.Event(), asyncio.Event()

    @asynccontextmanager
    async def lifespan(_: MCPServer[None]) -> AsyncIterator[None]:
        has_stdout.set()
        await is_ready.wait()
        yield

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, is_ending.set)
    server = MCPServer(
        "skitter", instructions=INSTRUCTIONS, version=VERSION, log_level=None, lifespan=lifespan
    )
    serving = loop.create_task(server.run_stdio_async())
    serving.add_done_callback(lambda _: has_stdout.set())
    serving.add_done_callback(lambda _: is_ending.set())
    # From here on, what a parser process prints goes to stderr.
    await has_stdout.wait()
    async with AsyncExitStack() as resources:
        service = await _open(settings, resources)
        Tools(service).add_to(server)
        resources.callback(loop.create_task(keep_freeing(service.totals)).cancel)
        log.info("serving MCP on stdin and stdout, with its crawls in %s", service.folder.root)
        is_ready.set()
        await is_ending.wait()
        await service.jobs.runner.close(_STOP_GRACE)
    if serving.done():
        # A client that has gone takes its end of stdout with it.
        try:
            serving.result()
        except* BrokenPipeError:
            pass


async def _open(settings: Settings, resources: AsyncExitStack) -> Service:
    """Clients choose the working folder, and several may run at once. So the default is the first free of a row."""
    if "data" in given(settings):
        return await resources.enter_async_context(open_service(settings))
    home = os.path.join(state_home(), "mcp")
    for number in range(1, _DEFAULT_FOLDERS + 1):
        own = layered(settings, Settings(data=os.path.join(home, str(number))))
        with suppress(FolderInUseError):
            return await resources.enter_async_context(open_service(own))
    raise StateError(f"all {_DEFAULT_FOLDERS} folders in {home} are in use", "pass --data")
