"""What lies where under --data."""

from __future__ import annotations

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from skitter._model.errors import StateError
from skitter._service.limits import Limits
from skitter._service.work import Workspace
from skitter._store.lock import WriterLock

FILES_PATH = "/files"
_OF_SCRAPE = "scrape-"


def new_files_name(is_scrape: bool = False) -> str:
    """Whoever knows it can read the screenshots, without the key."""
    return _OF_SCRAPE * is_scrape + secrets.token_hex(16)


class FolderInUseError(StateError):
    """Another process has it open."""


class DataFolder:
    """One process at a time has it open."""

    def __init__(self, path: str) -> None:
        self.root = root = Path(path).expanduser().absolute()
        self.index, self.files, self.exports = root / "jobs.sqlite", root / "files", root / "exports"
        try:
            root.mkdir(0o700, parents=True, exist_ok=True)
            if not os.access(root, os.W_OK):
                raise StateError(f"cannot write in {path}", "choose another --data")
            # Old files in some of its folders are deleted, so it must be nobody else's.
            if not self.index.exists() and any(
                (root / n).exists() for n in ("jobs", "files", "exports", "tracked")
            ):
                raise StateError(f"{path} holds files that are not a service's", "give --data a new folder")
            try:
                self._lock = WriterLock(str(self.index), path)
            except StateError:
                raise FolderInUseError(
                    f"another Skitter is using {path}", "stop it, or choose another --data"
                ) from None
            self.index.touch()
            shutil.rmtree(self.exports, ignore_errors=True)
            for folder in (self.files, self.exports, root / "jobs"):
                folder.mkdir(exist_ok=True)
        except OSError as error:
            raise StateError(f"cannot use {path}: {error.strerror}", "choose another --data") from None

    def close(self) -> None:
        self._lock.release()

    def state(self, job_id: str) -> Path:
        return self.root / "jobs" / job_id / "crawl.skitter"

    def workspace(self, own_id: str, files_name: str, base_url: str) -> Workspace:
        return Workspace(
            own_id, str(self.root), str(self.files / files_name), f"{base_url}{FILES_PATH}/{files_name}"
        )

    def delete_job(self, job_id: str, files_name: str) -> None:
        for folder in (self.state(job_id).parent, self.files / files_name):
            with suppress(FileNotFoundError):
                shutil.rmtree(folder)

    def delete_old_files(self, now: float, limits: Limits) -> None:
        """Those that belong to no job."""
        for folder in self.files.glob(f"{_OF_SCRAPE}*"):
            if folder.stat().st_mtime < now - limits.job_lifetime:
                shutil.rmtree(folder, ignore_errors=True)
        for parent, _, names in os.walk(self.root / "tracked"):
            for path in (Path(parent, name) for name in names):
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < now - limits.tracking_lifetime:
                        path.unlink()
