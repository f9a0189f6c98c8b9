"""Which edition of the extractor made a page's content. Only contents of one edition can be compared."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from xxhash import xxh3_64

from skitter._model.records import Content

# Stands for any extractor of the user's, which an upgrade does not change.
PLUGIN = ""

_EXTRACT = Path(__file__).parents[1] / "_extract"
# The files in `_extract` and the libraries that decide the Markdown and the controls.
_HTML = ("content/**/*", "charset*", "controls*", "html*", "visible_text*"), ("turbohtml", "mathml-to-latex")
_DOCUMENTS = (
    ("documents/**/*", "charset*", "xml_reader*"),
    ("turbohtml", "firecrawl-anydoc", "pypdfium2", "python-bidi", "python-calamine", "pillow", "tinytag"),
)
# These differ between two installs of one release.
_BUILT = (".c", ".pxd", ".pyc", ".so")


def edition_for(media_type: str) -> str:
    """A hash of the installed extractor, its model and its libraries, so that nobody has a number to raise."""
    return _edition(*(_HTML if media_type == "text/html" else _DOCUMENTS))


def is_outdated(content: Content, media_type: str) -> bool:
    return content.edition != PLUGIN and content.edition != edition_for(media_type)


@cache
def _edition(patterns: tuple[str, ...], libraries: tuple[str, ...]) -> str:
    digest = xxh3_64(" ".join(_versions(libraries)).encode())
    for path in sorted(path for pattern in patterns for path in _EXTRACT.glob(pattern)):
        if path.is_file() and path.suffix not in _BUILT and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _versions(libraries: tuple[str, ...]) -> Iterator[str]:
    """Of those that are installed. Folders' names usually tell, and importlib.metadata is slow to import."""
    named: dict[str, str] = {}
    for entry in sys.path:
        with suppress(OSError):
            for folder in os.listdir(entry or "."):
                stem, _, kind = folder.rpartition(".")
                if kind in ("dist-info", "egg-info"):
                    name, _, version = stem.partition("-")
                    named.setdefault(name.lower().replace("_", "-"), version if kind == "dist-info" else "")
    for library in libraries:
        if named.get(library):
            yield named[library]
        else:
            from importlib.metadata import distributions

            yield from (found.version for found in islice(distributions(name=library), 1))
