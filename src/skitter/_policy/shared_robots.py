"""The robots.txt files that the crawls of one process have just fetched, so that many crawls ask once."""

from __future__ import annotations

from math import inf

# Short, so that an owner who changes the file soon sees a new crawl obey it.
LIFETIME = 60.0
# Others wait this long for the crawl that is fetching a file, and look again this often.
_CLAIM, LOOK_AGAIN = 2.0, 0.05
_MOST_FILES = 4096
_MOST_CHARACTERS = 32_000_000


class SharedRobots:
    def __init__(self) -> None:
        # By URL, oldest first: when each was fetched, and its text.
        self._files: dict[str, tuple[float, str]] = {}
        self._characters = 0
        self._claims: dict[str, float] = {}

    def recent(self, url: str, now: float) -> tuple[float, str] | None:
        found = self._files.get(url)
        return found if found and found[0] > now - LIFETIME else None

    def claim(self, url: str, now: float) -> bool:
        """True if the caller is the one to fetch it. A claim lapses, since its crawl may be stopped."""
        if now < self._claims.get(url, -inf):
            return False
        if len(self._claims) >= _MOST_FILES:
            self._claims.clear()
        self._claims[url] = now + _CLAIM
        return True

    def fetched(self, url: str, now: float, text: str | None) -> None:
        """`text` is None if the file could not be read."""
        self._claims.pop(url, None)
        if text is None:
            return
        self._forget(url)
        self._files[url] = now, text
        self._characters += len(text)
        while len(self._files) > _MOST_FILES or self._characters > _MOST_CHARACTERS:
            self._forget(next(iter(self._files)))

    def _forget(self, url: str) -> None:
        self._characters -= len(self._files.pop(url, (0, ""))[1])
