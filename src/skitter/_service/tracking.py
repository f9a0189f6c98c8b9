"""The format `changeTracking`: each page's last version, in a file of its own. This runs in a parser process."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from tempfile import NamedTemporaryFile
from typing import Any

import msgspec
import zstandard
from msgspec import Struct

from skitter._engine.secret_box import SecretBox
from skitter._extract.page import timestamp
from skitter._model.packing import pack, unpack
from skitter._model.urls import url_key
from skitter._policy.changes import diff, same_content

_GONE = (404, 410)
# So many jobs may parse a page, and be killed before they commit it, and still each get their answer again.
_REMEMBERED_ANSWERS = 8


class Version(Struct):
    title: str
    markdown: str
    controls: list[str]
    is_html: bool
    # With these, a later edition of the extractor reads the old version anew, and so reports no false change.
    edition: str
    body: bytes
    charset: str | None


class _Record(Struct):
    version: Version | None = None
    scraped_at: float | None = None
    is_removed: bool = False
    # By the id of the job or scrape, oldest first.
    answers: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class Tracker:
    data: str
    job: str
    # The tag and the options that shape the content; and those that may hold a password.
    options: str
    secret: str = field(repr=False)
    key_file: str | None

    def track(
        self, url: str, status: int, new: Version, reread: Callable[[Version], Version]
    ) -> dict[str, Any]:
        name = blake2b(f"{url_key(url)}\n{self.options}\n".encode() + self._secret_tag, digest_size=20)
        path = os.path.join(self.data, "tracked", name.hexdigest())
        record = _read(path)
        if self.job in record.answers:
            return record.answers[self.job]
        old = record.version
        if old and old.edition != new.edition:
            old = new if old.body == new.body else reread(old)
        change, text = _change(old, record.is_removed, new, status)
        previous = timestamp(record.scraped_at) if record.scraped_at else None
        answer = {"changeStatus": change, "previousScrapeAt": previous, "diff": text}
        if status < 400:
            record.version, record.is_removed, record.scraped_at = new, False, time.time()
        elif change == "removed":
            record.is_removed, record.scraped_at = True, time.time()
        record.answers = dict([*record.answers.items(), (self.job, answer)][-_REMEMBERED_ANSWERS:])
        _write(path, record)
        return answer

    @cached_property
    def _secret_tag(self) -> bytes:
        return SecretBox(self.key_file).tag(self.secret.encode()) if self.secret else b""


def _change(old: Version | None, was_removed: bool, new: Version, status: int) -> tuple[str, str | None]:
    if old and status in _GONE:
        return "removed", None if was_removed else diff(old.markdown, "")
    if old is None or was_removed:
        return "removed" if old and status >= 400 else "new", None
    # A passing error says nothing about the page.
    if status >= 400 or _agree(old, new):
        return "same", None
    texts = [old.markdown, new.markdown]
    for index, version in enumerate((old, new)):
        if old.title != new.title:
            texts[index] = f"Title: {version.title}\n\n{texts[index]}"
        if old.controls != new.controls:
            texts[index] = "\n".join([texts[index], "", "Controls:", *version.controls])
    return "changed", diff(*texts)


def _agree(old: Version, new: Version) -> bool:
    return (
        same_content(old.title, new.title)
        and same_content(old.markdown, new.markdown, any_bullet_order=new.is_html)
        and same_content("\n".join(old.controls), "\n".join(new.controls))
    )


def _read(path: str) -> _Record:
    try:
        with open(path, "rb") as file:
            return unpack(file.read(), _Record)
    except (FileNotFoundError, zstandard.ZstdError, msgspec.DecodeError):
        # A power cut may leave one empty.
        return _Record()


def _write(path: str, record: _Record) -> None:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    with NamedTemporaryFile(dir=os.path.dirname(path), suffix=".draft", delete=False) as draft:
        draft.write(pack(record))
    os.replace(draft.name, path)
