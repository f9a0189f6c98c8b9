"""A TCP relay that makes a server on loopback seem far away. Linux only."""

from __future__ import annotations

import asyncio
import multiprocessing
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress


@contextmanager
def relay(port: int, round_trip: float) -> Iterator[int]:
    """A port that leads to `port`. Bytes are held for half of `round_trip` each way, however many they are."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        near = listener.getsockname()[1]
        process = multiprocessing.get_context("fork").Process(
            target=lambda: asyncio.run(_serve(listener, port, round_trip / 2))
        )
        process.start()
    try:
        yield near
    finally:
        process.kill()
        process.join()


async def _serve(listener: socket.socket, port: int, delay: float) -> None:
    async def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Nagle's algorithm would add a delay of its own.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with closing(writer), suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(_carry(reader, far_writer, delay), _carry(far_reader, writer, delay))

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    await (await asyncio.start_server(connected, sock=listener)).serve_forever()


async def _carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    held: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def receive() -> None:
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                held.put_nowait((time.monotonic() + delay, data))
        held.put_nowait((0.0, b""))

    async def deliver() -> None:
        with closing(writer), suppress(OSError):
            while True:
                due, data = await held.get()
                if not data:
                    return
                await asyncio.sleep(due - time.monotonic())
                writer.write(data)
                await writer.drain()

    await asyncio.gather(receive(), deliver())
