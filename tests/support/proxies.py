"""Real proxies on loopback. Each connects onward from its own address, so a server can tell who came."""

import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.command import wait_until
from support.needs import need_program
from support.services import free_port

USER, PASSWORD = "ann", "s3cretword"


@contextmanager
def tinyproxy(source="127.0.0.1"):
    """Yields its host and port."""
    program, port = need_program("tinyproxy"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "tinyproxy.conf")
        config.write_text(
            f"Port {port}\nListen 127.0.0.1\nBind {source}\nMaxClients 50\nTimeout 20\nBasicAuth {USER} {PASSWORD}\n"
        )
        yield from _running([program, "-d", "-c", config], port)


@contextmanager
def microsocks(source="127.0.0.1"):
    """Yields its host and port."""
    program, port = need_program("microsocks"), free_port()
    yield from _running(
        [program, "-i", "127.0.0.1", "-p", str(port), "-u", USER, "-P", PASSWORD, "-b", source], port
    )


def _running(command, port):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: _is_listening(port))
        yield f"127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def closed_port():
    """Yields a host and port that refuses connections, and that nobody else can take meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"
