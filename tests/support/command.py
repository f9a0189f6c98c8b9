"""Running the `skitter` command as a user would."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from support import fork_server
from support.needs import need_program

COMMAND = [sys.executable, "-m", "skitter"]


def skitter(*words, code=0, **options):
    """Run it to its end in the current folder, and check its exit code."""
    words = list(map(str, words))
    if fork_server.can_fork() and not options:
        done = fork_server.run_command(words, timeout=150)
    else:
        done = subprocess.run([*COMMAND, *words], capture_output=True, text=True, timeout=150, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert code is None or done.returncode == code, f"exit {done.returncode}: {done.stderr}"
    return done


def start(*words, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([*COMMAND, *map(str, words)], **options)


def start_forked(*words):
    """Quicker than `start`, for a command that is only waited for or killed."""
    return fork_server.ForkedCommand(list(map(str, words))) if fork_server.can_fork() else start(*words)


def read_terminal(screen):
    """All that a pseudo-terminal shows until its other end is closed. One read may give only a part."""
    shown = b""
    with open(screen, "rb", buffering=0) as terminal, suppress(OSError):
        while more := terminal.read(4096):
            shown += more
    return shown.decode()


def rows(source):
    """The records in a JSON Lines file, or in what a finished command printed."""
    text = source.stdout if hasattr(source, "stdout") else Path(source).read_text()
    return [json.loads(line) for line in text.split("\n") if line]


def fates(state=None):
    """Each URL's row of `export urls`."""
    import skitter as library

    with library.open(state) as stored:
        return {row["url"]: row for row in stored.urls()}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the awaited thing did not happen"
        time.sleep(0.01)
    return result


def descendants(pid):
    """The ids of the live processes below `pid`."""
    listing = subprocess.run(
        [need_program("ps"), "-A", "-o", "pid=,ppid=,stat=,comm="], capture_output=True, text=True
    ).stdout
    table = [line.split(None, 3) for line in listing.splitlines()]
    found = [pid]
    for parent in found:
        found += [
            int(p) for p, ppid, stat, name in table if int(ppid) == parent and stat[0] != "Z" and name != "ps"
        ]
    return found[1:]


def is_alive(pid):
    state = subprocess.run(
        [need_program("ps"), "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")
