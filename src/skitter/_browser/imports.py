"""The imports of a script that came from the end of a redirect, which Chromium did not see."""

from __future__ import annotations

import re
from urllib.parse import quote

from skitter._model.urls import resolve

_RELATIVE = re.compile(
    rb"""(\b(?:from|import\s{0,9}\(?)\s{0,9})(["'])(\.{0,2}/[\w./@%~+=?&^:,-]{1,2000})\2"""
)


def with_absolute_imports(script: bytes, url: str) -> bytes:
    """Chromium would resolve them against the URL that it asked for, and not against `url`."""

    def absolute(found: re.Match[bytes]) -> bytes:
        target = resolve(url, found[3].decode())
        if target is None:
            return found[0]
        return found[1] + found[2] + quote(target, safe="/:@%+=?&^,[]").encode() + found[2]

    return _RELATIVE.sub(absolute, script)
