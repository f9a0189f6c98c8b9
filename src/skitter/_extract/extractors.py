"""Choosing the extractor for a media type, and running it so that its faults fail one page alone."""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from skitter._model.errors import UsageError
from skitter._model.extraction import Extracted, Extractor, Link, Source
from skitter._model.media_types import OFFICE_TYPES, OLE, PDF, SVG
from skitter._model.reasons import PageError, Reason

ENTRY_POINTS = "skitter.extractors"

_DOCUMENTS = "skitter._extract.documents"
# Named, not imported, so that a format costs nothing until it is met.
_BUILT_IN = {
    media_type: f"{_DOCUMENTS}.{name}"
    for media_type, name in {
        PDF: "pdf:extract",
        **dict.fromkeys(OFFICE_TYPES.values(), "office:extract"),
        OLE: "office:extract_container",
        "application/rss+xml": "feeds:extract",
        "application/atom+xml": "feeds:extract",
        "application/xml": "xml:extract",
        "+xml": "xml:extract",
        "application/json": "plain:extract_json",
        "application/x-ndjson": "plain:extract_json",
        "+json": "plain:extract_json",
        "text/*": "plain:extract_text",
        SVG: "media:extract_svg",
        "image/*": "media:extract_image",
        "audio/*": "media:extract_recording",
        "video/*": "media:extract_recording",
    }.items()
}


class Extractors:
    """The user's extractors, then those of installed packages, then the built-in ones."""

    def __init__(self, user: Mapping[str, Extractor | str]) -> None:
        self._user = {_checked_type(name): _checked_function(name, value) for name, value in user.items()}

    def find(self, media_type: str) -> Extractor | None:
        return self.find_plugin(media_type) or self.find_built_in(media_type)

    def find_built_in(self, media_type: str) -> Extractor | None:
        return _look_up(_BUILT_IN, media_type)

    def find_plugin(self, media_type: str) -> Extractor | None:
        return _look_up(self._user, media_type) or _look_up(_installed(), media_type)

    def run(self, extractor: Extractor, source: Source) -> Extracted:
        try:
            return _checked_result(extractor(source))
        except (PageError, MemoryError, KeyboardInterrupt):
            raise
        except BaseException as error:  # A Rust library's panic and sys.exit() are not Exceptions.
            cause = f"{type(error).__name__}: {error}"
            if str(getattr(extractor, "__module__", "")).startswith(_DOCUMENTS):
                raise PageError(
                    Reason.DAMAGED, f"not a readable {source.media_type} file ({cause})"
                ) from error
            raise PageError(
                Reason.USER_CODE, f"the extractor for {source.media_type} failed: {cause}"
            ) from error


def is_plugin_installed(media_type: str) -> bool:
    """Answers without importing the plugin."""
    return any(key in _installed() for key in _keys_for(media_type))


def _keys_for(media_type: str) -> tuple[str, str, str]:
    family, _, subtype = media_type.partition("/")
    return media_type, f"{family}/*", "+" + subtype.rpartition("+")[2] if "+" in subtype else ""


def _look_up(table: Mapping[str, Extractor | str], media_type: str) -> Extractor | None:
    if not table:
        return None
    for key in _keys_for(media_type):
        if (found := table.get(key)) is not None:
            return _load(found) if isinstance(found, str) else found
    return None


@cache
def _load(name: str) -> Extractor:
    """An installed plugin that does not import fails the pages of its type, and no others."""
    try:
        function: Extractor = pkgutil.resolve_name(name)
    except Exception as error:
        detail = f"cannot load the extractor {name}: {type(error).__name__}: {error}"

        def function(source: Source) -> Extracted:
            raise PageError(Reason.USER_CODE, detail)

    return function


@cache
def _installed() -> dict[str, str]:
    if not _may_have_plugins():
        return {}
    from importlib.metadata import entry_points

    return {point.name.lower(): f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINTS)}


def _may_have_plugins() -> bool:
    """A quick no for the usual case: importing importlib.metadata is slower than reading these files."""
    for entry in map(Path, sys.path):
        if entry.is_file():
            return True
        for file in entry.glob("*-info/entry_points.txt"):
            try:
                if ENTRY_POINTS.encode() in file.read_bytes():
                    return True
            except OSError:
                continue
    return False


def _checked_type(name: str) -> str:
    family, _, subtype = name.strip().lower().partition("/")
    if not family or not subtype or family == "*" or ";" in subtype:
        raise UsageError(f"--extractor: {name!r} is not a media type", "write it like text/csv or image/*")
    return f"{family}/{subtype}"


def _checked_function(media_type: str, value: object) -> Extractor:
    hint = "give a function, or its name as 'module:function'"
    try:
        function = pkgutil.resolve_name(value) if isinstance(value, str) else value
    except Exception as error:
        raise UsageError(f"cannot load the extractor {value!r} for {media_type}: {error}", hint) from None
    if not callable(function):
        raise UsageError(f"the extractor for {media_type} is not a function: {value!r}", hint)
    extractor: Extractor = function
    return extractor


def _checked_result(result: object) -> Extracted:
    import msgspec

    if not isinstance(result, Extracted):
        raise TypeError(f"it returned {type(result).__name__}, not skitter.Extracted")
    for name in ("markdown", "text", "title", "description", "language"):
        value = getattr(result, name)
        if not isinstance(value, str) and (value is not None or name == "markdown"):
            raise TypeError(f"{name} is {type(value).__name__}, not str")
    given: list[Link | str] = list(result.links)
    links = [Link(link) if isinstance(link, str) else Link(*link) for link in given]
    if isinstance(result.links, str) or not all(isinstance(part, str) for link in links for part in link):
        raise TypeError("links is not a list of skitter.Link")
    return replace(result, links=links, metadata=msgspec.to_builtins(dict(result.metadata), str_keys=True))
