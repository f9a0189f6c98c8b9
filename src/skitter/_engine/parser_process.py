"""A parser process: framed jobs in, framed results out, in order."""

from __future__ import annotations

import gc
import os
import pickle
import resource
import signal
import socket
import sys
from contextlib import suppress
from typing import BinaryIO

import msgspec

from skitter._engine.child import framed
from skitter._extract.parser import Parser
from skitter._model.errors import SkitterError
from skitter._model.reasons import Reason
from skitter._model.records import Job, Parsed
from skitter._model.text import storable


def serve(channel: socket.socket) -> None:
    def send(payload: bytes) -> None:
        channel.sendall(framed(payload))

    incoming = open(channel.fileno(), "rb", 256 * 1024, closefd=False)  # noqa: SIM115
    plan = _receive(incoming)
    try:
        settings, fields, checks_links = pickle.loads(plan)
        parser = Parser(settings, fields, checks_links)
    except Exception as error:
        send((str(error) if isinstance(error, SkitterError) else repr(error)).encode(errors="replace"))
        return
    send(b"")
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (settings.parse_memory, settings.parse_memory))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    gc.freeze()
    decode, encode = msgspec.msgpack.Decoder(Job).decode, msgspec.msgpack.Encoder().encode
    while True:
        job = decode(_receive(incoming))
        # The alarm's default action ends the process, even deep inside a C library.
        signal.setitimer(signal.ITIMER_REAL, settings.parse_timeout)
        try:
            result = encode(parser.parse(job))
        except MemoryError:
            os._exit(1)
        except Exception as error:
            result = encode(Parsed(reason=Reason.PARSE_CRASH, detail=storable(repr(error)[:300])))
        signal.setitimer(signal.ITIMER_REAL, 0)
        if settings.parse:
            sys.stdout.flush()
        send(result)


def _receive(incoming: BinaryIO) -> bytes:
    size = int.from_bytes(incoming.read(4), "little")
    payload = incoming.read(size)
    if not size or len(payload) < size:
        raise EOFError
    return payload
