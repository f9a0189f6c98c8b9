"""Writing a whole file beside the old one, so that a failure or a kill leaves that as it was."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from skitter._io.outputs.paths import is_stream
from skitter._io.outputs.sinks import draft_path, open_locked, writing
from skitter._model.errors import OutputBusyError, OutputError


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Yields the path to write. That is `path` itself where nothing can be renamed onto it."""
    real = os.path.realpath(path)
    if is_stream(path) or os.path.ismount(real) or not os.access(os.path.dirname(real), os.W_OK):
        yield path
        return
    draft = draft_path(real)
    with writing(path), ExitStack() as held:
        if is_there := os.path.exists(real):
            held.callback(os.close, open_locked(real, path))
        try:
            yield draft
            with open(draft, "rb") as file:
                os.fsync(file.fileno())
            if is_there:
                with suppress(PermissionError):
                    os.chown(draft, (old := os.stat(real)).st_uid, old.st_gid)
                shutil.copymode(real, draft)
            os.replace(draft, real)
        except BaseException as error:
            if isinstance(error, OutputError):
                error.args = (str(error).replace(draft, path),)
            if not isinstance(error, OutputBusyError):
                with suppress(OSError):
                    os.unlink(draft)
            raise
