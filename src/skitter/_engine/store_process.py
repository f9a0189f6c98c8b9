"""The frontier in a process of its own, where its Python does not hold up the engine's."""

from __future__ import annotations

import gc
import io
import logging
import pickle
import select
import socket
from contextlib import closing, suppress
from typing import Any

import msgspec

from skitter._engine.channel import Channel
from skitter._engine.child import spawn
from skitter._frontier.frontier import Frontier
from skitter._model.errors import SkitterError
from skitter._model.exchange import Batch, LeaseRequest, LeaseResult
from skitter._store.database import StateUnavailableError

log = logging.getLogger("skitter")

# A pickle starts with this byte, and a result in MessagePack never does.
_PICKLED = b"\x80"
_EXIT_WAIT = 5.0


class StoreProcess:
    """The engine's side. The process connects while the frontier goes on here, and then `take_over` moves it."""

    def __init__(self, frontier: Frontier) -> None:
        self.has_frontier = False
        self._frontier = frontier
        self._process, connection = spawn(__name__)
        self._channel = Channel(connection)
        self._decode = msgspec.msgpack.Decoder(LeaseResult).decode
        with suppress(OSError):
            self._channel.send_bytes(pickle.dumps(frontier.db.delegate()))

    @property
    def has_answered(self) -> bool:
        return self._is_readable(0)

    def take_over(self) -> bool:
        """Once it `has_answered`, and between two exchanges. False if it could not start."""
        self._frontier.db.finish_upkeep()
        with suppress(OSError, EOFError):
            self._channel.receive()
            self._channel.send_bytes(_pickled(self._frontier))
            self._channel.receive()
            self.has_frontier = True
            log.debug("the store moved to process %d", self._process.pid)
        return self.has_frontier

    def exchange(self, batch: Batch, request: LeaseRequest, now: float) -> LeaseResult:
        try:
            self._channel.send((batch, request, now))
            answer = self._channel.receive()
        except (OSError, EOFError):
            code = self._process.wait()
            how = f"signal {-code}" if code < 0 else f"code {code}"
            raise StoreProcessError(f"the store's process ended with {how}") from None
        if answer[:1] == _PICKLED:
            raise pickle.loads(answer)
        return self._decode(answer)

    def close(self) -> None:
        with self._channel.socket as connection, suppress(OSError):
            if self.has_frontier:
                # Its end of the socket closes as it exits. Popen's wait with a timeout would sleep past that.
                connection.shutdown(socket.SHUT_WR)
                self._is_readable(_EXIT_WAIT)
        self._process.kill()
        self._process.wait()

    def _is_readable(self, patience: float) -> bool:
        poller = select.poll()
        poller.register(self._channel.socket, select.POLLIN)
        return bool(poller.poll(patience * 1000))


class StoreProcessError(StateUnavailableError):
    """Its last batch is committed whole or not at all, so a new engine can go on from the state."""


def _pickled(frontier: Frontier) -> bytes:
    """With its caches, but without its connection and the user's functions, which it never calls."""
    settings, pickled = frontier.settings, io.BytesIO()
    functions = {
        id(f) for f in (settings.parse, settings.on_page, *settings.extractor.values()) if callable(f)
    }

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            return "db" if value is frontier.db else "function" if id(value) in functions else None

    Pickler(pickled).dump(frontier)
    return pickled.getvalue()


def serve(connection: socket.socket) -> None:
    channel = Channel(connection)
    try:
        db = pickle.loads(channel.receive())()
    except SkitterError:
        return

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return db if name == "db" else None

    with closing(db):
        channel.send(None)
        frontier: Frontier = Unpickler(io.BytesIO(channel.receive())).load()
        channel.send(None)
        gc.freeze()
        gc.set_threshold(50_000, 10, 10)
        decode = msgspec.msgpack.Decoder(tuple[Batch, LeaseRequest, float]).decode
        while True:
            message = decode(channel.receive())
            try:
                result = frontier.exchange(*message)
            except (SkitterError, MemoryError) as error:
                channel.send_bytes(pickle.dumps(error))
            else:
                channel.send(result)
