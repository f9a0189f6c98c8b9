"""Which URLs belong to a crawl."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from skitter._model.reasons import Reason
from skitter._model.records import Seed
from skitter._model.urls import host_of, name_of, origin_of, path_of, url_key
from skitter._policy import pagers
from skitter._policy.path_filter import PathFilter
from skitter._settings.settings import Settings, given


def site_of(host: str) -> str:
    """A host is the same site with and without `www.`."""
    return host.removeprefix("www.")


class Profile(Seed, gc=False, frozen=True):
    """Somebody's corner of a site that many share. Only it comes into scope, whatever `--scope` says."""


def bare_path(url: str) -> str:
    return path_of(url_key(url)).partition("#")[0].partition("?")[0]


def directory_of(url: str) -> str:
    path = bare_path(url)
    return path[: path.rindex("/") + 1]


def matches(pattern: re.Pattern[str], url: str) -> bool:
    """A pattern may spell a URL as it is sent or as it is read: "caf%C3%A9" or "café"."""
    return bool(pattern.search(url) or (not pattern.pattern.isascii() and pattern.search(unquote(url))))


@dataclass(slots=True)
class DomainScope:
    """The directories that seeds bring into scope within one registrable domain, and the origins that they name."""

    directories: dict[str, set[str]] = field(default_factory=dict)
    named_origins: set[str] = field(default_factory=set)
    profiles: dict[str, set[str]] = field(default_factory=dict)

    def add(self, origin: str, directory: str, named: bool) -> None:
        """`named` is false for a redirect's target, which gets neither the user's headers nor a private address.

        `directory` is empty for a seed whose own is not known yet. One without a final slash is a `Profile`.
        """
        site = site_of(host_of(origin + "/"))
        if not directory:
            self.directories.setdefault(site, set())
        elif directory.endswith("/"):
            self.directories.setdefault(site, set()).add(directory)
        else:
            self.profiles.setdefault(site, set()).add(directory + "/")
        if named:
            self.named_origins.add(origin)

    def covers(self, url: str, host: str, scope: str) -> bool:
        if scope == "any" or (scope == "domain" and self.directories):
            return True
        if self.profiles and _is_under(url, self.profiles.get(site_of(host), set())):
            return True
        directories = self.directories.get(site_of(host))
        if directories is None:
            return False
        return scope != "path" or "/" in directories or _is_under(url, directories)

    def is_external(self, host: str, scope: str) -> bool:
        """Whether no part of this host is in scope."""
        site = site_of(host)
        is_in_domain = scope == "domain" and self.directories
        return not (is_in_domain or site in self.directories or site in self.profiles)

    def names(self, host: str) -> bool:
        """Whether a seed has this host's name, on any port."""
        name = name_of(host)
        return any(name_of(host_of(origin + "/")) == name for origin in self.named_origins)

    def trusted_origins(self, host: str) -> frozenset[str]:
        """The origins of `host` that get the user's headers: a seed's, and its upgrade to https."""
        plain, secure = f"http://{host}", f"https://{host}"
        if plain in self.named_origins:
            return frozenset({plain, secure})
        return frozenset({secure} & self.named_origins)


def _is_under(url: str, directories: set[str]) -> bool:
    # "/docs" counts as the directory "/docs/", to which it nearly always redirects.
    path = bare_path(url) + "/"
    end = 0
    while end := path.find("/", end) + 1:
        if path[:end] in directories:
            return True
    return False


class Scope:
    """The user's rules on URLs."""

    def __init__(self, settings: Settings) -> None:
        self._scope = settings.scope
        self._depth = settings.depth
        self._longest = settings.max_url_length
        self._longest_next = self._longest if "max_url_length" in given(settings) else pagers.LONGEST_URL
        self._include = [re.compile(pattern) for pattern in settings.include]
        self._exclude = [re.compile(pattern) for pattern in settings.exclude]
        weights = (entry.rpartition("=") for entry in settings.priority)
        self._priorities = [(re.compile(pattern), int(weight)) for pattern, _, weight in weights]
        self._external_hop = settings._external_hop
        self._paths = PathFilter(settings) if settings._include_paths or settings._exclude_paths else None
        self.has_patterns = bool(self._include or self._exclude or self._priorities or self._paths)

    def refusal(
        self, url: str, depth: int, domain_scope: DomainScope, requested: bool = False, is_next: bool = False
    ) -> Reason | None:
        """Why a link is not followed. One `requested` by user code, or a next page, may leave the seed's directory."""
        if len(url) > (self._longest_next if is_next else self._longest):
            return Reason.URL_TOO_LONG
        if self._exclude and self.excludes(url):
            return Reason.EXCLUDED
        scope = "host" if (requested or is_next) and self._scope == "path" else self._scope
        host = host_of(url)
        if not domain_scope.covers(url, host, scope) and not (
            self._external_hop and domain_scope.is_external(host, scope)
        ):
            return Reason.SCOPE
        if self._include and not is_next and not self.includes(url):
            return Reason.EXCLUDED
        if self._paths and not self._paths.allows(url):
            return Reason.EXCLUDED
        if self._depth is not None and depth > self._depth:
            return Reason.DEPTH
        return None

    def includes(self, url: str) -> bool:
        return not self._include or any(matches(pattern, url) for pattern in self._include)

    def excludes(self, url: str) -> bool:
        return any(matches(pattern, url) for pattern in self._exclude)

    def priority(self, url: str) -> int:
        if not self._priorities:
            return 0
        return sum(weight for pattern, weight in self._priorities if matches(pattern, url))


def origin_and_directory(url: str) -> tuple[str, str]:
    """The origin and directory that a seed brings into scope."""
    return origin_of(url), directory_of(url)
