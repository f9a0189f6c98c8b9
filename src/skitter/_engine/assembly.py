"""Making an engine's parts, and handing each the ones that it needs."""

from __future__ import annotations

import random
from contextlib import AsyncExitStack, closing
from math import inf
from time import monotonic
from typing import Any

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
from skitter._engine.shared_parsers import ParserShare, Pool
from skitter._engine.sign_in import SignIn
from skitter._engine.subrequests import Subrequests
from skitter._engine.turns import Turns
from skitter._engine.wakeup import Wakeup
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
    offset, shared = store.clock_offset, context.shared
    shared_rate = SharedRate(settings.rate) if settings.rate and context.has_company else None
    rate = shared_rate or (TokenBucket(settings.rate, settings.burst) if settings.rate else None)
    concurrency, connections = (
        (shared.concurrency, shared.connections) if shared else fit_connections(settings.concurrency)
    )
    scheduler = Scheduler(settings, min(concurrency, settings.concurrency), random.random, rate)
    if shared and not context.is_listed:
        resources.enter_context(shared.among_crawls(scheduler))
    # What a host answers to such requests may not hold for other crawls.
    is_private = bool(settings.header or client.secrets.logins_by_origin or settings.insecure)
    turns = resources.enter_context(closing(Turns(shared.turns, is_private, wakeup))) if shared else None
    hosts = ActiveHosts(settings, scheduler, facts.checks_links)
    robots_after = 0.0 if settings.due or settings.watch else facts.refreshed_at
    shared_robots = shared.robots if shared and not is_private else None
    preflight = Preflight(settings, hosts, scheduler, random.random, robots_after, shared_robots)

    sessions = Sessions(settings, client.jar, has_state=not context.is_listed)
    commits, subrequests = CommitBuffer(), Subrequests(settings, wakeup, lambda: fetcher.held_for)
    resources.callback(sessions.upkeep, None, inf)
    resources.callback(subrequests.close)
    parsers = _parsers(context, subrequests, hosts, sessions, wakeup, resources)
    fetcher: Fetcher[tuple[Host, Sendable]] = Fetcher(
        client, connections, wakeup, shared.transfers if shared else None
    )
    resources.callback(fetcher.close)
    resolver = shared.resolver if shared else Resolver(settings, client.proxies)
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
        probes=Probes(subrequests, hosts, wakeup, login, context.reads_errors),
        sign_in=SignIn(login, settings, subrequests, hosts, scheduler, wakeup) if login else None,
        commits=commits,
        turns=turns,
        reads_errors=context.reads_errors,
    )


def _parsers(
    context: CrawlContext,
    subrequests: Subrequests,
    hosts: ActiveHosts,
    sessions: Sessions,
    wakeup: Wakeup,
    resources: AsyncExitStack,
) -> Parsers:
    settings, plan, shared = context.settings, context.parser_plan, context.shared
    pool: Pool[Any] = (
        ParserShare(shared.parsers, plan, wakeup) if shared else ParserPool(settings, plan, wakeup)
    )
    resources.callback(pool.close)
    if settings.render == "never" and context.scan:
        return Scanning(context.scan, pool)
    pool.warm_up()
    if settings.render == "never":
        return pool
    from skitter._browser.chromium import Chromium
    from skitter._engine.rendering import Renderer

    if shared:
        chromium = shared.chromium
        resources.callback(chromium.forget, context.client)
    else:
        chromium = Chromium(settings)
        resources.push_async_callback(chromium.close)
    renderer = Renderer(
        context.client, pool, chromium, subrequests, hosts, sessions, wakeup, context.is_listed
    )
    if not shared:
        resources.callback(renderer.warn_of_unmatched)
    return renderer
