"""Listening, until SIGINT or SIGTERM. The server runs on the engine's event loop."""

from __future__ import annotations

import asyncio
import logging
import os
import resource
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn

from skitter._job.run import STOP_GRACE
from skitter._model.errors import UsageError
from skitter._service.http.access import Access, is_loopback
from skitter._service.http.app import application
from skitter._service.http.connections import bounded_protocol
from skitter._service.memory import keep_freeing
from skitter._service.service import open_service
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

DEFAULT_LISTEN = "127.0.0.1:3002"
# Longer than clients and proxies keep an idle connection, so that they close it, and not we as they send.
_KEEP_ALIVE = 75
# Callers send nothing on a WebSocket.
_LARGEST_FRAME = 4096
_DESCRIPTORS = 10_240


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again before the jobs have stopped."""
        yield


def serve(settings: Settings) -> None:
    if settings.api_key is not None and not (
        settings.api_key and settings.api_key == settings.api_key.strip()
    ):
        raise UsageError("--api-key is empty, or has a space at an end", "check the variable that holds it")
    _allow_more_files()
    listen = settings.listen or DEFAULT_LISTEN
    with _listener(listen, has_key=bool(settings.api_key)) as listener:
        asyncio.run(_serve(settings, listener, listen.rpartition(":")[0]))


def _allow_more_files() -> None:
    """Callers' connections and jobs' states come on top of what the engine counts."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _listener(listen: str, has_key: bool) -> socket.socket:
    host, _, port = listen.rpartition(":")
    try:
        found: Any = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_STREAM)
        # A name with both kinds of address gets the IPv4 one, which every client tries.
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not has_key and not is_loopback(address[0]):
            raise UsageError(
                f"{listen} can be reached from other machines, and there is no --api-key",
                "pass --api-key or set SKITTER_API_KEY, or listen on 127.0.0.1",
            )
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise UsageError(
            f"cannot listen on {listen}: {cause}", "give --listen a free port on this machine; 0 picks one"
        ) from None
    # Connections inherit it. Without, a reply's body would wait 40 ms for the acknowledgement of its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _serve(settings: Settings, listener: socket.socket, own_name: str) -> None:
    loop = asyncio.get_running_loop()
    host, port = listener.getsockname()[:2]
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    # What uvicorn says of a caller's bad request may quote its headers.
    logging.getLogger("uvicorn.error").disabled = True
    async with open_service(settings) as service:
        closing = loop.create_future()
        config = uvicorn.Config(
            application(service, Access(settings.api_key, own_name), address, closing),
            http=bounded_protocol(service.limits.connections),
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=int(STOP_GRACE) + 1,
            ws_max_size=_LARGEST_FRAME,
            ws_per_message_deflate=False,
        )
        server, stopping = _Server(config), list[asyncio.Task[None]]()

        def stop(number: int) -> None:
            if server.should_exit:
                os._exit(128 + number)
            log.info("stopping; the jobs go on at the next start")
            server.should_exit = True
            loop.call_later(STOP_GRACE, closing.set_result, None)
            stopping.append(loop.create_task(service.jobs.runner.close()))

        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop, number)
        url = f"http://{address}"
        log.info("listening on %s, with its jobs in %s", url, settings.data, extra={"listen": url})
        freeing = loop.create_task(keep_freeing(service.totals))
        await server.serve([listener])
        freeing.cancel()
        await asyncio.gather(*stopping)
