"""From a request's fields to settings. Each function raises `ApiError`, and does no I/O.

The server's flags are the defaults and the bounds: what asks for more speed or a wider scope gets the server's.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from skitter._model.errors import UsageError
from skitter._model.text import redact
from skitter._model.urls import login_in, seed_url
from skitter._policy.path_filter import linear_pattern
from skitter._policy.scope import Scope
from skitter._policy.sitemap_places import wants_sitemaps
from skitter._service.document_parser import DocumentParser
from skitter._service.documents import DocumentWriter
from skitter._service.errors import ApiError
from skitter._service.fields import (
    LONGEST_TIMEOUT,
    BatchFields,
    CrawlFields,
    JobFields,
    MapFields,
    ScrapeFields,
    read_fields,
)
from skitter._service.page_options import accept_language, bounded, page_settings
from skitter._service.review import review
from skitter._service.work import Work, Workspace
from skitter._settings.settings import Settings, given, layered

_SCOPES = ("path", "host", "domain", "any")
_CRAWL_LIMIT = 10_000
_MAP_SECONDS = 30.0
# In RE2's instructions, for all of a field's patterns together.
_LARGEST_PATTERNS = 10_000
# A request's documents go to its caller alone.
_NO_OUTPUT = Settings(
    state=None,
    input=(),
    output=(),
    fields=(),
    save_files=None,
    listen=None,
    each=None,
    select=(),
    fresh=False,
)
_NO_LINKS = Settings(_lists_pages=True, depth=0, follow=False, sitemaps=False, merge_mirrors=False)


def crawl_work(body: Mapping[str, Any], server: Settings, workspace: Workspace) -> Work:
    crawl = read_fields(body, CrawlFields)
    page = partial(page_settings, crawl.scrape_options, server, workspace, within="scrapeOptions.")
    seed = _url(crawl.url, server, is_start=True)
    own = Settings(
        max_pages=bounded(crawl.limit, server, "max_pages") or _CRAWL_LIMIT,
        depth=bounded(crawl.max_discovery_depth, server, "depth"),
        sitemaps=_reads_sitemaps(crawl.sitemap, server),
        follow=server.follow and crawl.sitemap != "only",
        _include_paths=_patterns(crawl.include_paths, "includePaths"),
        _exclude_paths=_patterns(crawl.exclude_paths, "excludePaths"),
        _matches_whole_url=crawl.regex_on_full_url,
        _ignores_query=crawl.ignore_query_parameters,
        _seeds_are_folders=True,
        _sitemaps_list_seeds=True,
    )
    layers = page({seed: crawl.url}), _pace(crawl, server), _scope(crawl, server), _robots(crawl, server)
    settings = _over(server, own, *layers)
    return Work([seed], [], settings, _narrowed(crawl, settings, server))


def batch_work(body: Mapping[str, Any], server: Settings, workspace: Workspace) -> Work:
    """Its seeds are as they were typed, since each document repeats that."""
    batch = read_fields(body, BatchFields)
    settings = _over(server, _NO_LINKS, page_settings(body, server, workspace, {}), _pace(batch, server))
    seeds, invalid, scope = [], [], Scope(server)
    for typed in dict.fromkeys(batch.urls):
        try:
            _url(typed, settings, scope, name="urls")
            seeds.append(typed)
        except ApiError:
            if not batch.ignore_invalid_urls:
                raise
            invalid.append(redact(typed) if "@" in typed else typed)
    if server.max_pages and len(seeds) > server.max_pages:
        raise ApiError(400, f"The field urls has more than the server's --max-pages, {server.max_pages:,}.")
    return Work(seeds, invalid, settings)


def scrape_work(body: Mapping[str, Any], server: Settings, workspace: Workspace) -> Work:
    typed = read_fields(body, ScrapeFields).url
    spellings = {_url(typed, server, keep_routes=keeps): typed for keeps in (False, True)}
    page = page_settings(body, server, workspace, spellings)
    settings = _over(server, _NO_LINKS, page, _for_waiting_caller(server, page.timeout))
    return Work([seed_url(typed, settings.render != "never")], [], settings)


def map_work(asked: MapFields, server: Settings) -> Work:
    """Its `timeout` is for the whole map."""
    seed = _url(asked.url, server, is_start=True)
    seconds = bounded(
        min(asked.timeout, LONGEST_TIMEOUT) / 1000 if asked.timeout else _MAP_SECONDS, server, "timeout"
    )
    own = Settings(
        parse=DocumentWriter(),
        _parser=DocumentParser,
        _accept_language=accept_language(asked.location),
        timeout=seconds,
        sitemaps=_reads_sitemaps(asked.sitemap, server),
        follow=server.follow and asked.sitemap != "only",
        scope=_narrowest("domain" if asked.include_subdomains else "host", server),
        # The map counts its own requests.
        max_pages=None,
        max_host_pages=None,
    )
    return Work([seed], [], _over(server, own, _for_waiting_caller(server, seconds)))


def _over(server: Settings, *layers: Settings) -> Settings:
    always = Settings(_review=partial(review, server.exclude), _names_sources=True)
    return layered(server, _NO_OUTPUT, always, *layers)


def _url(
    typed: str,
    server: Settings,
    scope: Scope | None = None,
    *,
    name: str = "url",
    is_start: bool = False,
    keep_routes: bool = False,
) -> str:
    """Where a crawl `is_start`ed need not match --include, as on the command line."""
    subject = f"The field {name} is not valid"
    if len(typed) > server.max_url_length:
        raise ApiError(400, f"{subject}: a URL is longer than {server.max_url_length:,} characters.")
    try:
        url = seed_url(typed, keep_routes)
        has_login = "@" in typed and login_in(typed)
    except UsageError as error:
        raise ApiError(400, f"{subject}: {error}.") from None
    if has_login:
        raise ApiError(400, f"{subject}: it holds a user name. Send that as Authorization, in headers.")
    scope = scope or Scope(server)
    if scope.excludes(url) or not (is_start or scope.includes(url)):
        raise ApiError(403, f"The server's --include or --exclude rules out {url}.")
    return url


def _for_waiting_caller(server: Settings, seconds: float) -> Settings:
    """One quick retry, and no wait for a host that asks for a longer pause than there is time for."""
    retry_delay = server.retry_delay if "retry_delay" in given(server) else 0.25
    return Settings(
        retries=min(server.retries, 1), retry_delay=retry_delay, max_wait=min(server.max_wait, seconds)
    )


def _pace(job: JobFields, server: Settings) -> Settings:
    most = job.max_concurrency or server.concurrency
    return Settings(
        delay=max(job.delay, server.delay),
        host_concurrency=min(job.max_concurrency or server.host_concurrency, server.host_concurrency),
        concurrency=min(most, server.concurrency),
    )


def _scope(crawl: CrawlFields, server: Settings) -> Settings:
    """A field that is left out takes its value from --scope."""
    default = _SCOPES.index(server.scope)
    switches = crawl.crawl_entire_domain, crawl.allow_subdomains, crawl.allow_external_links
    host, domain, external = (default >= rank if on is None else on for rank, on in enumerate(switches, 1))
    if crawl.crawl_entire_domain is False and crawl.allow_subdomains is None:
        domain = False
    return Settings(
        scope=_narrowest("domain" if domain else "host" if host else "path", server),
        _external_hop=external and _narrowest("any", server) == "any",
    )


def _narrowed(crawl: CrawlFields, granted: Settings, server: Settings) -> str | None:
    depth, scope = crawl.max_discovery_depth, f"--scope {server.scope}"
    cuts = (
        ("maxDiscoveryDepth", depth is not None and depth != granted.depth, f"--depth {server.depth}"),
        ("crawlEntireDomain", crawl.crawl_entire_domain and granted.scope == "path", scope),
        ("allowSubdomains", crawl.allow_subdomains and granted.scope != "domain", scope),
        ("allowExternalLinks", crawl.allow_external_links and not granted._external_hop, scope),
    )
    told = [f"{name} is overruled by the server's {flag}" for name, is_cut, flag in cuts if is_cut]
    return "; ".join(told) or None


def _narrowest(scope: str, server: Settings) -> str:
    return min(scope, given(server).get("scope", "any"), key=_SCOPES.index)


def _robots(crawl: CrawlFields, server: Settings) -> Settings:
    agent = crawl.robots_user_agent.strip() or server.robots_agent
    if not server.ignore_robots and (crawl.ignore_robots_txt or agent != server.robots_agent):
        name = "ignoreRobotsTxt" if crawl.ignore_robots_txt else "robotsUserAgent"
        raise ApiError(400, f"{name} is refused: the server was not started with --ignore-robots.")
    # To name an agent is to ask that its rules be obeyed.
    by_default = server.ignore_robots and not crawl.robots_user_agent.strip()
    ignores = by_default if crawl.ignore_robots_txt is None else crawl.ignore_robots_txt
    return Settings(ignore_robots=ignores, robots_agent=agent)


def _reads_sitemaps(sitemap: str, server: Settings) -> bool:
    if sitemap == "only" and not wants_sitemaps(server):
        raise ApiError(
            400, 'The field sitemap cannot be "only": the server reads no sitemaps without --sitemaps.'
        )
    return sitemap != "skip" and wants_sitemaps(server)


def _patterns(sources: list[str], name: str) -> list[str]:
    patterns, size = [source for source in sources if source.strip()], 0
    for source in patterns:
        try:
            if "\0" in source:
                raise ValueError("a NUL character")
            size += linear_pattern(source).programsize
        except ValueError as error:
            raise ApiError(
                400,
                f"The field {name} is not valid: {source!r} is not a regular expression in RE2's syntax, "
                f"which has no look-around or back-references ({error}).",
            ) from None
        if size > _LARGEST_PATTERNS:
            raise ApiError(
                400, f"The field {name} is not valid: its patterns are too complex. Use fewer repeats."
            )
    return patterns
