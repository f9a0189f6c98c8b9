"""What can be told about an output's path without touching it."""

from __future__ import annotations

import os
import sys

from skitter._model.errors import UsageError
from skitter._model.text import printable

STDOUT = "-"
STATE_APPLICATION_ID = 0x534B4954
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


def is_stream(path: str) -> bool:
    """True for what can only be appended to: stdout, a pipe, a device or an inherited descriptor."""
    if path == STDOUT or path.startswith(_DESCRIPTORS):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def is_or_was(path: str, recorded: str) -> bool:
    """Whether `path` is the recorded one, or seems to be that one after its folder was moved."""
    if os.path.exists(recorded):
        return os.path.samefile(path, recorded)
    return os.path.basename(path) == os.path.basename(recorded)


def check_file(path: str, binary: bool) -> None:
    if path == STDOUT:
        if binary and (sys.stdout.isatty() or not hasattr(sys.stdout, "buffer")):
            raise UsageError("this format is binary, and stdout takes only text", "give -o a path")
        return
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise _unwritable(path, "it is a folder", "name a file in it")
    if not is_stream(path) and not os.path.isdir(folder):
        raise _unwritable(path, f"there is no folder {printable(folder)}", "create the folder first")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise _unwritable(path, "permission denied")
    if path.endswith(".skitter") or _is_state(path):
        raise _unwritable(path, "it is a crawl's state", "give the output a file of its own")


def check_folder(path: str) -> None:
    nearest = path
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest):
        raise _unwritable(path, f"{printable(nearest)} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise _unwritable(path, "permission denied")


def _is_state(path: str) -> bool:
    if is_stream(path):
        return False
    try:
        with open(path, "rb") as file:
            header = file.read(72)
    except OSError:
        return False
    return header.startswith(b"SQLite format 3\0") and header[68:] == STATE_APPLICATION_ID.to_bytes(4)


def _unwritable(path: str, cause: str, hint: str = "choose another path") -> UsageError:
    return UsageError(f"cannot write {printable(path)}: {cause}", hint)
