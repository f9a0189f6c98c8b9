"""Several crawls and single fetches on one engine."""

import asyncio
import os
import time
from contextlib import asynccontextmanager

import pytest

from skitter._engine.shared import SharedEngine
from skitter._engine.turns import Turns
from skitter._job.fetching import fetch
from skitter._job.opening import Mode
from skitter._job.run import Run
from skitter._model.http import HttpRequest
from skitter._model.secrets import Secrets
from skitter._policy.host import Host, Subrequest
from skitter._settings.settings import Settings, layered
from support.command import descendants
from support.needs import need_program
from support.web import Reply, html, redirect


@asynccontextmanager
async def engine(**options):
    shared = SharedEngine(Settings(**{"allow_private": True, "sitemaps": False} | options), Secrets())
    try:
        yield shared
    finally:
        await shared.close()


async def crawl(shared, seed, **options):
    def work():
        run = Run(Mode.CRAWL, [seed], layered(shared.settings, Settings(**options)), shared)
        run.start()
        run.ended.wait()
        run.close()
        if run.error:
            raise run.error
        return run.summary

    return await asyncio.to_thread(work)


async def scrape(shared, url, **options):
    visits = []
    settings = layered(shared.settings, Settings(**options))
    await fetch([url], settings, Secrets(), ["markdown"], lambda _, visit: visits.append(visit), shared)
    return visits[0]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def story(function):
    def test(web, new_web):
        asyncio.run(function(web, new_web))

    return test


@story
async def test_crawls_and_fetches_of_one_site_are_together_as_polite_as_one(web, new_web):
    web.tree(4, wait=0.01)
    async with engine(delay=0.05, host_concurrency=1, processes=1) as shared:
        before = set(descendants(os.getpid()))
        crawls = [crawl(shared, web.url) for _ in range(4)]
        results = await asyncio.gather(*crawls, *(scrape(shared, web.url) for _ in range(4)))
        assert len(set(descendants(os.getpid())) - before) == 1
    assert [summary.pages for summary in results[:4]] == [4] * 4
    assert [visit.status for visit in results[4:]] == [200] * 4
    assert len(web.seen("/robots.txt")) == 1 and len(web.log) == 21
    assert web.most_at_once() == 1 and sum(web.gaps()) > 19 * 0.05


@story
async def test_a_crawl_delay_and_a_retry_after_hold_for_all(web, new_web):
    slow = new_web()
    slow.file("/robots.txt", "User-agent: *\nCrawl-delay: 0.3", "text/plain")
    slow.page("/")
    web.page("/")
    web.replies("/busy", Reply(429, {"Retry-After": "1"}), Reply(body=html("Free")))
    async with engine(delay=0) as shared:
        await asyncio.gather(*(scrape(shared, slow.url) for _ in range(4)))
        busy = asyncio.create_task(scrape(shared, web.url + "busy"))
        await until(lambda: web.host in shared.turns.hosts and shared.turns.hosts[web.host].pause_cause)
        await asyncio.gather(busy, scrape(shared, web.url))
    assert sum(slow.gaps()) > 3 * 0.3
    assert web.silence_after("/busy") > 0.9


@story
async def test_turns_that_pile_up_in_a_busy_loop_are_still_a_delay_apart(web, new_web):
    async with engine(delay=0.05, processes=1) as shared:
        crawls, sent_at = [Turns(shared.turns, False, lambda: None) for _ in range(2)], []
        first, second = (Host(web.host, shared.settings) for _ in crawls)
        for each, own in zip(crawls, (first, second), strict=True):
            item = Subrequest(HttpRequest(web.url, []), own, None)
            each._waiting[shared.turns.enqueue(each, own, item)] += 1
        shared.turns.grant()
        await until(lambda: shared.turns.hosts[web.host].active == 2)

        def both_are_sent():
            for each in crawls:
                before = time.monotonic()
                sent_at.extend((before, time.monotonic()) for _ in each.exchange([]))
            return len(sent_at) == 2

        await until(both_are_sent)
    assert sent_at[1][1] - sent_at[0][0] >= 0.05


@story
async def test_a_fetch_does_not_wait_for_a_large_crawl_of_its_host(web, new_web):
    web.tree(60, fanout=60)
    async with engine(delay=0.02) as shared:
        large = asyncio.create_task(crawl(shared, web.url))
        await until(lambda: len(web.paths) > 3)
        web.page("/single")
        asked_after = len(web.paths)
        await scrape(shared, web.url + "single")
        await large
    assert web.paths.index("/single") < asked_after + 20


@story
async def test_headers_cookies_and_a_private_robots_txt_stay_with_their_own_crawl(web, new_web):
    def robots(seen):
        return Reply(body="" if "X-Key" in seen.headers else "User-agent: *\nDisallow: /members")

    web.replies("/robots.txt", robots)
    web.replies("/members", redirect("/", Set_Cookie="session=1"))
    web.page("/")
    async with engine(delay=0) as shared:
        assert (await scrape(shared, web.url + "members", header="X-Key: hunter2")).status == 200
        assert (await scrape(shared, web.url + "members")).reason == "robots"
        await scrape(shared, web.url)
    assert [(seen.headers["X-Key"], seen.headers["Cookie"]) for seen in web.seen("/")] == [
        ("hunter2", "session=1"),
        (None, None),
    ]


@story
async def test_a_seed_does_not_lift_the_address_guard(web, new_web):
    async with engine(allow_private=False) as shared:
        assert (await scrape(shared, web.url)).reason == "private_address"
        assert (await crawl(shared, web.url)).reasons == {"private_address": 1}
    assert not web.log


@story
async def test_a_fetch_that_is_cancelled_gives_up_its_turn_and_its_connection(web, new_web):
    web.replies("/stuck", lambda seen: web.closing.wait(60) and None)
    web.page("/")
    async with engine(delay=0, host_concurrency=1) as shared:
        stuck = asyncio.create_task(scrape(shared, web.url + "stuck"))
        await until(lambda: web.seen("/stuck"))
        dropped, kept = (asyncio.create_task(scrape(shared, web.url + path)) for path in ("dropped", ""))
        await until(lambda: shared.turns.scheduler.queued == 2)
        for task in (dropped, stuck):
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        assert (await kept).status == 200
        assert not shared.transfers.owners and not shared.parsers.shares and not shared.turns.scheduler.active
    assert web.paths == ["/stuck", "/"]


@story
async def test_each_has_its_own_parser_settings_and_an_error_page_is_read(web, new_web):
    web.replies("/", Reply(404, body=html("Gone", text="No such tea.")))
    async with engine(delay=0) as shared:
        visits = await asyncio.gather(
            *(scrape(shared, web.url, select=f"x={tag}::text") for tag in ("h1", "p"))
        )
    assert [visit.status for visit in visits] == [404, 404]
    assert b'"Gone"' in visits[0].parsed.items[0] and b'"No such tea."' in visits[1].parsed.items[0]


@story
async def test_one_browser_serves_all_and_no_tab_serves_two(web, new_web):
    need_program("chromium")
    script = "document.title = 'was ' + localStorage.seen; localStorage.seen = 'here'"
    web.replies("/", Reply(body=f"<!DOCTYPE html><body><script>{script}</script>"))
    web.replies("/stuck", Reply(body="<!DOCTYPE html><script src=never.js></script>"))
    web.replies("/never.js", lambda seen: web.closing.wait(60) and None)
    async with engine(delay=0, render="always") as shared:
        first = await scrape(shared, web.url)
        browser = shared.chromium._browser
        stuck = asyncio.create_task(scrape(shared, web.url + "stuck"))
        await until(lambda: web.seen("/never.js"))
        stuck.cancel()
        second = await scrape(shared, web.url)
        assert [visit.parsed.document.title for visit in (first, second)] == ["was undefined"] * 2
        assert shared.chromium._browser is browser
        await until(lambda: not browser.contexts)


@story
async def test_a_page_gets_its_turns_at_the_bandwidth_that_downloads_fill(web, new_web):
    other = new_web()
    web.page("/", text="word " * 4_000_000)
    other.page("/", text="word " * 20_000)
    async with engine(delay=0, max_bandwidth="200KB", processes=1) as shared:
        downloads = [asyncio.ensure_future(scrape(shared, web.url)) for _ in range(2)]
        await until(lambda: len(web.paths) == 2)
        async with asyncio.timeout(60):
            visit = await scrape(shared, other.url)
        # Alone, it would take half a second.
        assert (visit.status, visit.elapsed > 0.7) == (200, True)
        for download in downloads:
            assert download.cancel()
        await asyncio.wait(downloads)
        assert not shared.transfers.bandwidth.paused
