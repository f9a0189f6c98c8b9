"""A child process of the engine, with a socket between the two."""

from __future__ import annotations

import gc
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

_PR_SET_PDEATHSIG = 1
_BUFFER = 2 * 1024 * 1024

# A fresh interpreter: a fork is unsafe among threads, and multiprocessing would run the user's script again.
_START = """import gc, sys; sys.path[:] = sys.argv[3:]; gc.disable()
from {module} import serve; from skitter._engine.child import main; main(serve, *map(int, sys.argv[1:3]))"""


def spawn(module: str) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """Start a process that calls the module's `serve` with its end of the socket."""
    ours, theirs = socket.socketpair()
    with theirs:
        paths = [path or os.getcwd() for path in sys.path]
        command = [sys.executable, "-c", _START.format(module=module), str(theirs.fileno()), str(os.getpid())]
        try:
            # In a group of its own, Ctrl-C reaches the engine alone.
            process = subprocess.Popen(
                [*command, *paths],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError:
            ours.close()
            raise
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER)
    return process, ours


def main(serve: Callable[[socket.socket], None], descriptor: int, parent: int) -> None:
    # The collector was off for the imports, and need never look at what they made.
    gc.freeze()
    gc.enable()
    _die_with(parent)
    # Our stdout may be the crawl's records; a print() in user code must not land among them.
    os.dup2(2, 1)
    channel = socket.socket(fileno=descriptor)
    channel.setblocking(True)
    with suppress(ConnectionError, EOFError):
        serve(channel)
    os._exit(0)


def _die_with(parent: int) -> None:
    """Elsewhere than on Linux, the closed socket ends an idle child, and its alarm a busy parser."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(0)
