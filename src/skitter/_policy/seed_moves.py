"""What a seed's redirect says about the part of a site that the user meant."""

from __future__ import annotations

import re

from skitter._model.urls import domain_of, host_of, is_address, name_of, origin_of
from skitter._policy.scope import bare_path, site_of

# Most seeds do not redirect, so these are left for `re` to compile at their first use.
_FILE = r"(?i)\.(?:[sx]?html?|php\d?|aspx?|jsp|cfm|cgi|xml|gz|txt|md|pdf|json)$"
_HOME = (
    r"(?i)/(?:home|homepage|index|main|main_page|default|start|startseite|welcome|accueil|inicio|intro|introduction"
    r"|overview|getting-started|docs|blog|(?:en|de|fr|es|it|pt|nl|pl|ru|ja|ko|zh|sv|tr)(?:[-_][a-z]{2,4})?)"
)
_PROFILE = (
    r"/[^/]+|.*/(?:[@~]|%40)[^/]+"
    r"|/(?:u|c|r|in|users?|people|profiles?|members?|channel|company|groups?|orgs)/[^/]+"
)


def may_be_folder(url: str) -> bool:
    path = bare_path(url)
    return not path.endswith("/") and not re.search(_FILE, path)


def place_after_redirect(seed: str, location: str) -> str | None:
    """A URL whose directory the seed `/docs` brings into scope on its own host. None if it only changed origin."""
    path, target = bare_path(seed), bare_path(location)
    if target == path:
        return None
    is_folder = path[path.rindex("/") :].lower() + "/" in target.lower()
    return f"{origin_of(seed)}{path}/" if is_folder else seed


def as_folder(seed: str, place: str) -> str:
    """For a crawl in which the seed `/docs` means under `/docs`: the URL whose directory `place` stands for."""
    path, own = bare_path(place), bare_path(seed).rstrip("/")
    is_same_name = path.rpartition("/")[2] == own.rpartition("/")[2]
    is_folder = own and may_be_folder(place) and (is_same_name or path.count("/") == 1)
    return f"{origin_of(place)}{path}/" if is_folder else place


def is_profile(seed: str, landing: str) -> bool:
    """Whether a seed has led to somebody's page on another site, and has not moved there."""
    if not _is_other_site(host_of(seed), host_of(landing)):
        return False
    path = bare_path(landing).rstrip("/")
    if (
        path == bare_path(seed).rstrip("/")
        or re.fullmatch(_HOME, path)
        or (re.search(_FILE, path) and "profile" not in path)
    ):
        return False
    return re.fullmatch(_PROFILE, path) is not None


def _is_other_site(host: str, other: str) -> bool:
    if is_address(name_of(host)) or "." not in host:
        return site_of(host) != site_of(other)
    return domain_of(name_of(host)) != domain_of(name_of(other))
