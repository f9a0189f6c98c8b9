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

from skitter._extract.parser import Parser
from skitter._model.errors import SkitterError
from skitter._model.reasons import Reason
from skitter._model.records import Job, Parsed
from skitter._model.text import storable

_PR_SET_PDEATHSIG = 1


def main(descriptor: int, parent: int) -> None:
    _die_with(parent)
    # Our stdout may be the crawl's records; a print() in user code must not land among them.
    os.dup2(2, 1)
    channel = socket.socket(fileno=descriptor)
    channel.setblocking(True)
    with suppress(ConnectionError, EOFError), open(descriptor, "rb", 256 * 1024, closefd=False) as incoming:
        _serve(incoming, channel)
    os._exit(0)


def _serve(incoming: BinaryIO, channel: socket.socket) -> None:
    def send(payload: bytes) -> None:
        channel.sendall(len(payload).to_bytes(4, "little") + payload)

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


def _die_with(parent: int) -> None:
    """Elsewhere than on Linux, the closed socket ends an idle worker, and the alarm a busy one."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(0)
