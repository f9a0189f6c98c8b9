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
from functools import lru_cache

import msgspec

from skitter._engine.channel import Channel
from skitter._extract.parser import Parser
from skitter._model.errors import SkitterError
from skitter._model.reasons import Reason
from skitter._model.records import Job, Parsed
from skitter._model.text import storable


@lru_cache(maxsize=32)
def _parser_for(plan: bytes) -> Parser:
    settings, *rest = pickle.loads(plan)
    parser: Parser = (settings._parser or Parser)(settings, *rest)
    return parser


def serve(connection: socket.socket) -> None:
    channel = Channel(connection)
    plan = channel.receive()
    try:
        settings, *rest = pickle.loads(plan)
        parser = Parser(settings, *rest)
    except Exception as error:
        channel.send_bytes(
            (str(error) if isinstance(error, SkitterError) else repr(error)).encode(errors="replace")
        )
        return
    channel.send_bytes(b"")
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (settings.parse_memory, settings.parse_memory))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    gc.freeze()
    decode, encode = msgspec.msgpack.Decoder(Job).decode, msgspec.msgpack.Encoder().encode
    while True:
        job = decode(channel.receive())
        # The alarm's default action ends the process, even deep inside a C library.
        signal.setitimer(signal.ITIMER_REAL, settings.parse_timeout)
        try:
            result = encode((_parser_for(job.plan) if job.plan else parser).parse(job))
        except MemoryError:
            os._exit(1)
        except Exception as error:
            result = encode(Parsed(reason=Reason.PARSE_CRASH, detail=storable(repr(error)[:300])))
        signal.setitimer(signal.ITIMER_REAL, 0)
        if settings.parse:
            sys.stdout.flush()
        channel.send_bytes(result)
