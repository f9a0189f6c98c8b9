"""Parser processes and commands that are forked from a process which has imported Skitter already.

Imports are most of what a crawl of a few pages costs. A fork runs the same code with the caller's folder,
environment and streams, but it is not the caller's child. `tests/conftest.py` lists the tests that use none.
"""

import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from skitter._engine import child, parser_pool
from skitter._engine.channel import Channel
from skitter._model.compiled import SWITCH, is_compiled

# Only what a process would import for itself. None of these may start a thread.
_PRELOADED = (
    "ctypes",
    "skitter._analysis.export",
    "skitter._api.crawl",
    "skitter._api.stored",
    "skitter._cli.main",
    "skitter._cli.running",
    "skitter._cli.stored",
    "skitter._engine.parser_process",
    "skitter._extract.content",
    "skitter._extract.controls",
    "skitter._extract.entities",
    "skitter._extract.extractors",
    "skitter._extract.forms",
    "skitter._extract.scripted",
    "skitter._extract.sitemaps",
    "skitter._io.outputs.json",
    "skitter._store.postgres",
    "skitter._store.sqlite",
)
# A process reads these as it starts, so a fork would miss a change to one.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", SWITCH)

_server = None


class ForkServer:
    def __init__(self, address):
        self._address = address
        self._variables = _start_variables()

    @property
    def fits(self):
        return _start_variables() == self._variables

    def fork(self, descriptors, **request):
        """`descriptors` are the new process's stdin, stdout and stderr, and a parser's socket."""
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(self._address)
        socket.send_fds(connection, [b"."], descriptors)
        request |= {"folder": os.getcwd(), "environment": dict(os.environ)}
        Channel(connection).send_bytes(json.dumps(request).encode())
        return Fork(connection)


class Fork:
    """As much of `subprocess.Popen` as the parser pool uses."""

    def __init__(self, connection):
        self._channel = Channel(connection)
        self.pid = int(self._channel.receive())
        self.returncode = None

    def kill(self):
        if self.returncode is None:
            os.kill(self.pid, signal.SIGKILL)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._channel.socket], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("skitter", timeout)
            with self._channel.socket:
                self.returncode = int(self._channel.receive())
        return self.returncode


class ForkedCommand:
    """As much of `subprocess.Popen` as it takes to wait for a command or kill it. Its stdout is dropped."""

    def __init__(self, words):
        ours, theirs = os.pipe()
        self._stderr = os.fdopen(ours)
        with open(os.devnull, "r+") as nothing, os.fdopen(theirs, "w"):
            self._fork = _server.fork([nothing.fileno(), nothing.fileno(), theirs], words=words)
        self.kill, self.wait = self._fork.kill, self._fork.wait

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.communicate()

    @property
    def returncode(self):
        return self._fork.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def communicate(self):
        errors = "" if self._stderr.closed else self._stderr.read()
        self._stderr.close()
        self.wait()
        return None, errors


@contextmanager
def started():
    with TemporaryDirectory(prefix="skitter-forks-") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := os.path.join(folder, "socket"))
        listener.listen()
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        # A fork keeps the server's `sys.stdout` and `sys.stderr`, which remember whether they can seek.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": Path(__file__).parents[1], "pass_fds": [listener.fileno()], **pipes}
        with subprocess.Popen(command, start_new_session=True, text=True, **options) as process:
            # If the server dies, a request must fail and not wait.
            listener.close()
            yield ForkServer(address)
            errors = process.communicate()[1]
            assert process.returncode == 0, errors


@contextmanager
def using(server):
    global _server
    _server, parser_pool.spawn = server, _spawn_parser
    try:
        yield
    finally:
        _server, parser_pool.spawn = None, child.spawn


def can_fork():
    return _server is not None and _server.fits


def run_command(words, timeout):
    """Like `subprocess.run` of `python -m skitter`, with its output captured as text."""
    with ExitStack() as stack:
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        streams = [stack.enter_context(os.fdopen(end)) for end in (out, err)]
        try:
            with open(os.devnull) as nothing:
                process = _server.fork([nothing.fileno(), their_out, their_err], words=words)
        finally:
            os.close(their_out)
            os.close(their_err)
        readers = stack.enter_context(ThreadPoolExecutor(2))
        texts = [readers.submit(stream.read) for stream in streams]
        try:
            process.wait(timeout)
        finally:
            process.kill()
            process.wait()
        return subprocess.CompletedProcess(words, process.returncode, *(text.result() for text in texts))


def _start_variables():
    return {name: value for name, value in os.environ.items() if name.startswith(_READ_AT_START)}


def _spawn_parser(module):
    if not can_fork():
        return child.spawn(module)
    ours, theirs = socket.socketpair()
    with theirs, open(os.devnull) as nothing:
        paths = [path or os.getcwd() for path in sys.path]
        process = _server.fork([nothing.fileno(), 1, 2, theirs.fileno()], module=module, paths=paths)
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, child._BUFFER)
    return process, ours


def _preload():
    from skitter._extract.content.model import shipped
    from skitter._model.editions import edition_for

    for module in _PRELOADED:
        import_module(module)
    if is_compiled():
        import_module("skitter._extract.quick_parser")
    with suppress(ImportError):
        import_module("psycopg")
    shipped()
    edition_for("text/html")
    edition_for("text/plain")


def _serve(listener):
    """Until stdin closes."""
    server, unreaped = ForkServer(listener.getsockname()), {}
    # Many runs of a few tests never fork.
    if 0 in select.select([0, listener], [], [])[0]:
        return
    gc.disable()
    _preload()
    gc.freeze()
    gc.enable()
    alarm, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    running = set()
    while 0 not in (ready := select.select([0, listener, alarm, *unreaped], [], [])[0]):
        if alarm in ready:
            alarm.recv(4096)
        # A process is reaped only once its caller hangs up, so that `kill` cannot meet a reused id.
        for connection, pid in list(unreaped.items()):
            if connection in ready:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(unreaped.pop(connection), 0)
                running.discard(pid)
                connection.close()
            elif pid in running and (end := os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
                running.remove(pid)
                _tell(connection, end.si_status if end.si_code == os.CLD_EXITED else -end.si_status)
        if listener in ready:
            connection = listener.accept()[0]
            descriptors = socket.recv_fds(connection, 1, 4)[1]
            with suppress(EOFError):
                request = json.loads(bytes(Channel(connection).receive()))
                if not (pid := os.fork()):
                    signal.set_wakeup_fd(-1)
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    for each in (listener, alarm, bell, connection, *unreaped):
                        each.close()
                    _become(server, descriptors, **request)
                unreaped[connection] = pid
                running.add(pid)
                _tell(connection, pid)
            for descriptor in descriptors:
                os.close(descriptor)
    for pid in unreaped.values():
        os.kill(pid, signal.SIGKILL)
    os._exit(0)


def _tell(connection, number):
    with suppress(ConnectionError):
        Channel(connection).send_bytes(b"%d" % number)


def _become(server, descriptors, folder, environment, words=None, module=None, paths=None):
    try:
        for number, descriptor in enumerate(descriptors[:3]):
            os.dup2(descriptor, number)
            os.close(descriptor)
        os.setsid()
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        if module:
            sys.path[:] = paths
            child.main(import_module(module).serve, descriptors[3], os.getppid())
        sys.path[0], sys.argv[1:] = folder, words
        with using(server):
            import_module("skitter.__main__")
    except SystemExit as request:
        os._exit(request.code if isinstance(request.code, int) else int(request.code is not None))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
