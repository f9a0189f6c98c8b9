"""A TCP relay that makes a server on loopback seem far away, or cuts its connections. Linux only."""

from __future__ import annotations

import asyncio
import multiprocessing
import signal
import socket
import time
from contextlib import closing, suppress
from multiprocessing.connection import Connection


class Relay:
    """`port` leads to `target`. Bytes are held for half of `round_trip` each way, however many they are."""

    def __init__(self, target: int, round_trip: float) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.target, self.port = target, listener.getsockname()[1]
            self._process = multiprocessing.get_context("fork").Process(
                target=lambda: asyncio.run(_serve(listener, target, round_trip / 2, theirs))
            )
            self._process.start()

    def cut(self) -> int:
        """Drop every connection, with what is on its way. Returns how many there were."""
        self._pipe.send(None)
        return int(self._pipe.recv())

    def close(self) -> None:
        self._process.kill()
        self._process.join()


async def _serve(listener: socket.socket, port: int, delay: float, orders: Connection) -> None:
    pairs: set[tuple[asyncio.StreamWriter, asyncio.StreamWriter]] = set()

    async def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Nagle's algorithm would add a delay of its own.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with closing(writer), suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            pairs.add((writer, far_writer))
            await asyncio.gather(_carry(reader, far_writer, delay), _carry(far_reader, writer, delay))
            pairs.discard((writer, far_writer))

    def cut() -> None:
        orders.recv()
        orders.send(len(pairs))
        while pairs:
            for writer in pairs.pop():
                writer.transport.abort()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    asyncio.get_running_loop().add_reader(orders.fileno(), cut)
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
