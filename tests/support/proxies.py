"""Real proxies on loopback. Each connects onward from its own address, so a server can tell who came."""

import select
import socket
import socketserver
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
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


@contextmanager
def behind_tls(proxy, context):
    """An https proxy: TLS in front of a plain one. Yields its host and port."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as near,
                socket.create_connection(("127.0.0.1", int(proxy.partition(":")[2]))) as far,
            ):
                while source := near if near.pending() else select.select([near, far], [], [])[0][0]:
                    if not (data := source.recv(65536)):
                        return
                    (far if source is near else near).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{relay.server_address[1]}"
        finally:
            relay.shutdown()


@contextmanager
def silent_port(accepts=True):
    """Yields a host and port that never answers. Unless it `accepts`, its queue is full, so a connection hangs."""
    with socket.create_server(("127.0.0.1", 0), backlog=64 if accepts else 0) as holder, ExitStack() as queue:
        if not accepts:
            queue.enter_context(socket.create_connection(holder.getsockname()))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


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
