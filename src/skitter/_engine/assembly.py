"""Making an engine's parts, and handing each the ones that it needs."""

from __future__ import annotations

import random
from contextlib import AsyncExitStack, closing
from math import inf
from time import monotonic

from skitter._engine.background import Background
from skitter._engine.commits import CommitBuffer
from skitter._engine.context import CrawlContext, Store
from skitter._engine.exchanges import Exchanges
from skitter._engine.laps import Laps
from skitter._engine.parser_pool import ParserPool
from skitter._engine.pipeline import Parsers, Pipeline
from skitter._engine.posts import Posts
from skitter._engine.probes import Probes
from skitter._engine.scanning import Scanning
from skitter._engine.sessions import Sessions
from skitter._engine.sign_in import SignIn
from skitter._engine.subrequests import Subrequests
from skitter._engine.wakeup import Wakeup
from skitter._model.records import Visit
from skitter._net.descriptors import fit_connections
from skitter._net.fetcher import Fetcher
from skitter._net.resolver import Resolver
from skitter._policy.active_hosts import ActiveHosts
from skitter._policy.host import Host, Sendable
from skitter._policy.pacing import SharedRate, TokenBucket
from skitter._policy.preflight import Preflight
from skitter._policy.scheduler import Scheduler


def assemble(context: CrawlContext, store: Store, wakeup: Wakeup, resources: AsyncExitStack) -> Pipeline:
    """The parts are closed with `resources`."""
    settings, client, facts, stats = context.settings, context.client, context.facts, context.stats
    offset = store.clock_offset
    shared_rate = SharedRate(settings.rate) if settings.rate and context.has_company else None
    rate = shared_rate or (TokenBucket(settings.rate, settings.burst) if settings.rate else None)
    concurrency, connections = fit_connections(settings.concurrency)
    scheduler = Scheduler(settings, concurrency, random.random, rate)
    hosts = ActiveHosts(settings, scheduler, facts.checks_links)
    robots_after = 0.0 if settings.due or settings.watch else facts.refreshed_at
    preflight = Preflight(settings, hosts, scheduler, random.random, robots_after)

    sessions, commits, subrequests = (
        Sessions(settings, client.jar),
        CommitBuffer(),
        Subrequests(settings, wakeup),
    )
    resources.callback(sessions.upkeep, None, inf)
    parsers = _parsers(context, subrequests, hosts, sessions, wakeup, resources)
    fetcher = resources.enter_context(closing(Fetcher[tuple[Host, Sendable]](client, connections, wakeup)))
    resolver = Resolver(settings, client.proxies)
    background = resources.enter_context(closing(Background(resolver, settings.robots_agent, wakeup)))
    resources.push_async_callback(wakeup.cancel_all)
    login, posts = client.secrets.sign_in_url, Posts()
    return Pipeline(
        settings=settings,
        clock=lambda: monotonic() + offset,
        stats=stats,
        exchanges=Exchanges(
            context, store, commits, hosts, preflight, scheduler, sessions, posts, shared_rate
        ),
        hosts=hosts,
        preflight=preflight,
        background=background,
        scheduler=scheduler,
        sessions=sessions,
        fetcher=fetcher,
        posts=posts,
        laps=Laps(hosts),
        subrequests=subrequests,
        parsers=parsers,
        probes=Probes(subrequests, hosts, wakeup, login),
        sign_in=SignIn(login, settings, subrequests, hosts, scheduler, wakeup) if login else None,
        commits=commits,
    )


def _parsers(
    context: CrawlContext,
    subrequests: Subrequests,
    hosts: ActiveHosts,
    sessions: Sessions,
    wakeup: Wakeup,
    resources: AsyncExitStack,
) -> Parsers:
    settings, plan = context.settings, context.parser_plan
    if settings.render == "never":
        parsers = resources.enter_context(closing(ParserPool[Visit](settings, plan, wakeup)))
        if context.scan:
            return Scanning(context.scan, parsers)
        parsers.warm_up()
        return parsers
    from skitter._browser.chromium import Chromium
    from skitter._engine.rendering import Renderer, Ticket

    chromium = Chromium(context.client)
    resources.push_async_callback(chromium.close)
    pool = resources.enter_context(closing(ParserPool[Ticket](settings, plan, wakeup)))
    pool.warm_up()
    return Renderer(context.client, pool, chromium, subrequests, hosts, sessions, wakeup)
