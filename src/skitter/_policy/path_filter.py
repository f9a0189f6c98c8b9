"""A stranger's patterns for URLs. RE2 matches in linear time, so that none can hang a shared engine."""

from __future__ import annotations

from typing import Any
from urllib.parse import unquote

from skitter._model.urls import path_of
from skitter._settings.settings import Settings

_MEMORY = 512 * 1024


def linear_pattern(source: str) -> Any:
    """Raises ValueError. Its `programsize` bounds the work for each character."""
    import re2

    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, _MEMORY
    try:
        return re2.compile(source, options)
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None


class PathFilter:
    def __init__(self, settings: Settings) -> None:
        self._include = [linear_pattern(source) for source in settings._include_paths]
        self._exclude = [linear_pattern(source) for source in settings._exclude_paths]
        self._whole_url = settings._matches_whole_url

    def allows(self, url: str) -> bool:
        """A pattern may spell a URL as it is sent or as it is read."""
        sent = url if self._whole_url else path_of(url).partition("#")[0].partition("?")[0]
        spellings = {sent, unquote(sent)}
        if any(pattern.search(text) for pattern in self._exclude for text in spellings):
            return False
        return not self._include or any(
            pattern.search(text) for pattern in self._include for text in spellings
        )
