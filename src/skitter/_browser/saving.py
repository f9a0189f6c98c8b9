"""Writing a rendered page's pictures and PDFs, which is done before the page is recorded."""

from __future__ import annotations

import os
import re
from secrets import token_hex
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from skitter._browser.reading import Rendered
from skitter._browser.steps import File
from skitter._model.errors import OutputError
from skitter._model.text import printable, redact
from skitter._settings.settings import Settings


def save_pictures(folder: str, url: str, rendered: Rendered) -> None:
    """For --screenshots: the page as it was read, and numbered files from its steps."""
    words = re.sub(r"[^A-Za-z0-9]+", "-", redact(url).partition("://")[2])[:120].strip("-")
    stem = f"{words}-{xxh3_64_hexdigest(url.encode())}"
    if rendered.picture:
        _write(folder, f"{stem}.png", rendered.picture)
    for number, file in enumerate(rendered.results.files if rendered.results else (), 1):
        _write(folder, f"{stem}-{number}.{file.extension}", file.content)


def save_for_service(settings: Settings, rendered: Rendered) -> dict[str, Any]:
    """The results for a document, with the names of their files. Those are served with no key, so are random."""
    folder, results = settings._files, rendered.results
    assert folder is not None and results is not None

    def save(file: File) -> str:
        name = f"{token_hex(16)}.{file.extension}"
        _write(folder, name, file.content)
        return name

    actions = {
        "screenshots": [save(file) for file in results.files if file.extension != "pdf"],
        "scrapes": results.scrapes,
        "javascriptReturns": results.returns,
        "pdfs": [save(file) for file in results.files if file.extension == "pdf"],
    }
    screenshot = rendered.screenshot and save(rendered.screenshot)
    return {"screenshot": screenshot, "actions": actions if settings._actions else None}


def with_results(context: bytes | None, results: dict[str, Any] | None) -> bytes:
    """A job's context with the key `browser`, which is null until the page has been rendered."""
    return msgspec.json.encode((msgspec.json.decode(context) if context else {}) | {"browser": results})


def _write(folder: str, name: str, content: bytes) -> None:
    path = os.path.join(os.path.expanduser(folder), name)
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)
    except OSError as error:
        hint = "make room, then run the same command; nothing is lost"
        raise OutputError(f"cannot write {printable(path)}: {error.strerror}", hint) from None
