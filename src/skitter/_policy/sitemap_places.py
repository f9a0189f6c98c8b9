"""Where to look for a site's sitemaps."""

from __future__ import annotations

from collections.abc import Sequence

from skitter._model.reasons import Reason
from skitter._model.records import Purpose, Task, Visit
from skitter._model.urls import origin_of, path_of, resolve
from skitter._policy.scope import directory_of
from skitter._settings.settings import Settings

_MOST_SITEMAPS = 1000
# Most guesses miss. Over more sites than this, those after the first must be asked for.
MOST_SITES = 100
# Each is tried only if the one before it is not there.
_NEXT_PLACE = {"/sitemap.xml": "/sitemap_index.xml", "/sitemap_index.xml": "/wp-sitemap.xml"}
_ABSENT = (200, 403, 404, 410)
_NO_SITEMAP = (Reason.HTTP_STATUS, Reason.UNSUPPORTED, Reason.SOFT_404, Reason.MEDIA)


def wants_sitemaps(settings: Settings) -> bool:
    by_default = settings.depth is None and settings.follow
    return by_default if settings.sitemaps is None else settings.sitemaps


def first_places(pages: Sequence[Task], named: Sequence[str]) -> list[tuple[str, Purpose]]:
    """`pages` are the first URLs of one origin, and `named` the sitemaps in its robots.txt."""
    url = pages[0].url
    found = filter(None, (resolve(url, href) for href in named[:_MOST_SITEMAPS]))
    return [(sitemap, Purpose.SITEMAP) for sitemap in found] or [
        (origin_of(url) + "/sitemap.xml", Purpose.GUESS)
    ]


def place_in_folder(seed: str) -> str | None:
    """A generator that is published in a folder puts its sitemap there, and has no say in robots.txt."""
    folder = directory_of(seed)
    return None if folder == "/" else f"{origin_of(seed)}{folder}sitemap.xml"


def next_place(guess: Visit) -> str | None:
    """Where to look after a guess. A host that fails or refuses to answer is not asked again."""
    place = _NEXT_PLACE.get(path_of(guess.task.url))
    if guess.location:
        is_absent = "sitemap" not in path_of(guess.location).lower()
    else:
        is_absent = guess.status in _ABSENT and not guess.parsed and guess.reason in _NO_SITEMAP
    return origin_of(guess.task.url) + place if place and is_absent else None
