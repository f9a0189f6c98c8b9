"""One crawl's packs, which have a folder or a prefix to themselves.

An object in a bucket cannot grow. There each append is an object of its own, a part, until the writer has left
the pack. Sealing then joins the parts. It moves no byte within the pack, and so changes no row.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable

from skitter._store.packs.folder import Folder
from skitter._store.packs.records import Pack
from skitter._store.packs.storage import Storage

_MARKER = "skitter.txt"
_NOTE = b"These packs hold the pages of one Skitter crawl. Move or copy this folder only as a whole.\n"
_LONGEST_NOTE = 8192
_WHOLE = re.compile(r"([0-9a-f]{16})-(\d+)\.pack(?:\.new)?")
_PROBE = re.compile(r"probe-[0-9a-f]{16}(?:\.new)?")
_PART = re.compile(r"parts/([0-9a-f]{16})/(\d+)-(\d+)")


def is_bucket(location: str) -> bool:
    return location.startswith("s3://")


def name_of(pack: Pack, part: int | None = None) -> str:
    if part is None:
        return f"{pack.writer}-{pack.number:06}.pack"
    return f"parts/{pack.writer}/{pack.number:06}-{part:010}"


def left_behind(packs: Collection[Pack], writing: Collection[str]) -> set[Pack]:
    """Those that get no further append and no further pointer. A writer commits before it starts another."""
    newest = dict(sorted(packs))
    return {pack for pack in packs if pack.writer not in writing or pack.number < newest[pack.writer]}


class PackStore:
    def __init__(self, location: str, folder: str) -> None:
        self.location, self.folder = location, folder
        self.storage: Storage
        if is_bucket(location):
            from skitter._store.packs.bucket import Bucket

            self.storage = Bucket(f"{location}/{folder}")
        else:
            self.storage = Folder(os.path.join(location, folder))

    @classmethod
    def create(cls, location: str) -> PackStore:
        store = cls(location, os.urandom(8).hex())
        store.storage.put(_MARKER, _NOTE)
        return store

    def exists(self) -> bool:
        return self.storage.read(_MARKER, 0, 1) is not None

    def note_state(self, file: str) -> None:
        """Copies of one SQLite file cannot find each other, but each can find this."""
        self.storage.put(_MARKER, _NOTE + os.fsencode(file))

    def noted_state(self) -> str:
        return os.fsdecode((self.storage.read(_MARKER, 0, _LONGEST_NOTE) or b"").removeprefix(_NOTE))

    def is_same(self, other: PackStore) -> bool:
        mine, theirs = (
            s.location if is_bucket(s.location) else os.path.realpath(s.location) for s in (self, other)
        )
        return (mine, self.folder) == (theirs, other.folder)

    def try_writing(self) -> None:
        self.storage.put(name := f"probe-{os.urandom(8).hex()}", _NOTE)
        self.storage.delete([name])

    def append(self, pack: Pack, offset: int, data: bytes) -> bool:
        """Returns whether that made a part."""
        if self.storage.append(name_of(pack), offset, data):
            return False
        self.storage.put(name_of(pack, offset), data)
        return True

    def objects(self, folder: str = "") -> dict[Pack, dict[str, int]]:
        """For each pack, the name and size of each object that holds some of it."""
        packs: dict[Pack, dict[str, int]] = {}
        for name, size in self.storage.sizes(folder):
            if match := _WHOLE.fullmatch(name) or _PART.fullmatch(name):
                packs.setdefault(Pack(match[1], int(match[2])), {})[name] = size
        return packs

    def unsealed(self, writer: str = "") -> dict[Pack, dict[str, int]]:
        return self.objects(f"parts/{writer}".rstrip("/"))

    def seal(self, packs: Iterable[Pack], is_cancelled: Callable[[], bool]) -> None:
        """These must have been `left_behind` before this call. Two processes may seal one pack at once."""
        packs = sorted(packs)
        for writer in {pack.writer for pack in packs}:
            # Listed anew: the listing that showed a later pack may have missed this one's last part.
            unsealed = self.unsealed(writer)
            for pack in packs:
                if pack in unsealed and not is_cancelled():
                    self._seal(pack, sorted(unsealed[pack].items()))

    def _seal(self, pack: Pack, parts: list[tuple[str, int]]) -> None:
        storage, offset, is_whole = self.storage, 0, True
        pieces = storage.map(lambda part: storage.read(part[0], 0, max(1, part[1])) or b"", parts)
        for (name, size), piece in zip(parts, pieces, strict=True):
            is_whole &= name == name_of(pack, offset) and len(piece) == size
            offset += size
        # Asked last: parts are deleted only once the pack is there, so without it, we have seen them all.
        if storage.read(name_of(pack), 0, 1) is None:
            if not is_whole:
                return
            storage.put(name_of(pack), b"".join(pieces))
        storage.delete([name for name, _ in parts])

    def destroy(self) -> None:
        """Whatever else somebody has put there stays."""
        patterns = _WHOLE, _PART, _PROBE
        names = [name for name, _ in self.storage.sizes() if any(p.fullmatch(name) for p in patterns)]
        self.storage.delete([*names, _MARKER])
