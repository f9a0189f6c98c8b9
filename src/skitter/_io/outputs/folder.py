"""One Markdown file a page, with the other fields as YAML front matter."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import yaml

from skitter._io.outputs.sinks import lock, writing
from skitter._io.outputs.spool import Spool
from skitter._io.outputs.values import plain, rows_of
from skitter._model.delivery import Bookmark, Destination, Record
from skitter._model.errors import OutputError, OutputUnavailableError
from skitter._model.text import printable

DRAFT = ".skitter.part"

_URL = re.compile(r"(?:(\w+)://)?([^/?#]*?)(?::(\d{1,5}))?(?:/([^?#]*))?([?#].*)?", re.DOTALL)
_UNSAFE = re.compile(r"[^\w.-]+|^[.-]+|\.$")
_PLAIN = re.compile(r"[a-z0-9_.-]+")
_NAME_BYTES = 100
_PATH_BYTES = 500
_MOST_LOSSES = 3
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def page_path(url: str) -> str:
    """A relative path that depends on the URL alone, and differs from any other URL's even ignoring case.

    Where the readable part does not spell out the whole URL, a hash follows a `~`, which no name keeps.
    """
    parts = _URL.fullmatch(url)
    assert parts is not None
    scheme, host, port, path, query = parts.groups("")
    *folders, leaf = path.split("/")
    names = [
        _folder_name(host),
        *map(_folder_name, folders),
        _name(leaf + query) if leaf or query else "index",
    ]
    spelled_out = (
        scheme in ("http", "https")
        and (scheme, port) != ("http", "80")
        and parts[4] is not None
        and not query
        and leaf != "index"
        and names == [host, *folders, leaf or "index"]
        and all(map(_PLAIN.fullmatch, names))
    )
    if scheme == "http":
        names[0] += f"+{port or 80}"
    elif port:
        names[0] += f"+{port}s"
    kept, size = [], 0
    for name in names[:-1]:
        size += len(name.encode()) + 1
        if size <= _PATH_BYTES:
            kept.append(name)
    if not spelled_out or size > _PATH_BYTES:
        names[-1] += "~" + blake2b(url.encode(errors="surrogatepass"), digest_size=8).hexdigest()
    return "/".join([*kept, f"{names[-1]}.md"])


def _name(segment: str) -> str:
    return _UNSAFE.sub("_", unquote(segment)).encode()[:_NAME_BYTES].decode(errors="ignore") or "_"


def _folder_name(segment: str) -> str:
    # Only files end in .md, so no folder can take a file's name.
    name = _name(segment)
    return f"{name}_" if name.lower().endswith(".md") else name


class Folder:
    def __init__(self, destination: Destination) -> None:
        self._root = Path(destination.target)
        self._draft = self._root / DRAFT
        self._fields = list(destination.fields or ())
        self._descriptor: int | None = None
        self._ends: list[str] = []
        self._written: Spool | None = None
        self._losses = 0
        self._is_damaged = False

    def open(self, bookmark: Bookmark | None) -> bool:
        with writing(str(self._root)):
            self._root.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self._root, os.O_RDONLY)
            lock(descriptor, str(self._root))
            self._descriptor = descriptor
            self._draft.unlink(missing_ok=True)
            ends = bookmark["ends"] if bookmark and bookmark.get("fields") == self._fields else []
            resumed = (
                bool(ends) and not self._is_damaged and all((self._root / name).is_file() for name in ends)
            )
            self._ends, self._is_damaged = ends if resumed else [], False
            self._written = Spool(str(self._root))
        return resumed

    def write(self, records: Sequence[Record]) -> Bookmark:
        assert self._written is not None
        self._refuse_missing(self._ends)
        names = []
        for row in rows_of(records, self._fields):
            front = plain(row)
            markdown = (front.pop("markdown") or "").removesuffix("\n")
            matter = yaml.dump(front, Dumper=_DUMPER, allow_unicode=True, sort_keys=False, width=2**30)
            name = page_path(front["url"])
            path = self._root / name
            with writing(str(path)):
                path.parent.mkdir(parents=True, exist_ok=True)
                self._draft.write_bytes(f"---\n{matter}---\n\n{markdown}\n".encode())
                self._draft.replace(path)
            self._ends = [self._ends[0] if self._ends else name, name]
            names.append({"name": name})
        with writing(str(self._root)):
            self._written.add(names)
        return {"fields": self._fields, "ends": self._ends}

    def forget_written(self) -> None:
        """Call before deleting files on purpose."""
        assert self._written is not None
        self._written.close()
        with writing(str(self._root)):
            self._ends, self._written = [], Spool(str(self._root))

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            with suppress(OSError):
                self._draft.unlink()
            os.close(descriptor)
        written, self._written = self._written, None
        if written:
            with writing(str(self._root)), closing(written):
                self._refuse_missing(
                    chain(self._ends, (row["name"] for rows in written.drain() for row in rows))
                )

    def _refuse_missing(self, names: Iterable[str]) -> None:
        """It is rebuilt when it is opened again, but not for ever."""
        if self._is_damaged or all(os.path.exists(os.path.join(self._root, name)) for name in names):
            return
        self._is_damaged = True
        self._losses += 1
        error = OutputError if self._losses > _MOST_LOSSES else OutputUnavailableError
        raise error(f"something else deleted files in {printable(str(self._root))}")


def url_in(path: Path) -> str | None:
    """The `url` in a file's front matter."""
    with suppress(OSError, ValueError, yaml.YAMLError), path.open(encoding="utf-8") as file:
        if file.readline(4) == "---\n":
            for line in iter(file.readline, ""):
                if line.startswith("url: "):
                    return str(yaml.safe_load(line)["url"])
                if line == "---\n":
                    break
    return None
