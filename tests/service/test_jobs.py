"""The service without HTTP, under limits that are small enough to reach."""

import asyncio
import gc
import json
import os
import socket
import threading

import pytest

from skitter._job.run import Run
from skitter._service.errors import ApiError
from skitter._service.failures import as_api_error
from skitter._service.http.messages import failure
from skitter._service.jobs import rotation
from skitter._service.jobs.records import Kind
from skitter._service.jobs.rotation import Waiting, next_turn
from skitter._service.limits import Limits
from skitter._service.service import open_service
from skitter._settings.settings import Settings
from support.service import until, urls_of
from support.web import Reply, html, redirect


def opened(settings=(), **limits):
    own = {"data": "data", "allow_private": True, "delay": 0, "processes": 1, "sitemaps": False}
    return open_service(Settings(**own | dict(settings)), Limits(**limits))


async def crawl(service, url, **fields):
    return (await service.jobs.start(Kind.CRAWL, {"url": url, **fields})).job


def story(function):
    def test(web, new_web, monkeypatch):
        asyncio.run(function(web, new_web, monkeypatch))

    return test


def test_a_new_job_goes_first_but_not_for_ever():
    running, old = {"first": 0.0, "second": 2.0}, {"old": Waiting(1, has_run=True)}
    both = old | {"new": Waiting(2, has_run=False)}
    assert next_turn(both, running, most=2, now=2.5) is None
    assert next_turn(both, running, most=2, now=3) == ("new", "first")
    assert next_turn(old, running, most=2, now=59) is None
    assert next_turn(old, running, most=2, now=60) == ("old", "first")
    assert next_turn(both, running, most=3, now=2.5) == ("new", None)
    assert next_turn(old | {"new": Waiting(62, has_run=False)}, running, most=3, now=62) == ("old", None)


@story
async def test_endless_jobs_give_way_to_a_small_one_and_then_go_on(web, new_web, monkeypatch):
    monkeypatch.setattr(rotation, "FIRST_SLICE", 0.2)
    small = new_web()
    small.page("/")
    web.fallback = lambda seen: Reply(body=html(seen.path, [os.urandom(4).hex()]), wait=0.01)
    async with opened({"traps": False}, running_jobs=2, open_jobs=3) as service:
        endless = [await crawl(service, web.url + name) for name in ("a/", "b/")]
        job = await crawl(service, small.url)
        with pytest.raises(ApiError, match="3 jobs are open") as refusal:
            await crawl(service, small.url)
        assert refusal.value.status == 429
        await until(lambda: job.status == "completed")
        for each in endless:
            before = service.jobs.described(each)["completed"]
            await until(lambda each=each, before=before: service.jobs.described(each)["completed"] > before)
    assert max(web.hits.values()) == 1


@story
async def test_scrapes_past_the_limit_are_refused(web, new_web, monkeypatch):
    web.page("/", wait=60)
    async with opened(scrapes=1) as service:
        first = asyncio.create_task(service.scrape({"url": web.url}))
        await until(lambda: web.paths)
        with pytest.raises(ApiError) as refusal:
            await service.scrape({"url": web.url})
        first.cancel()
        await until(lambda: not service.scrapes)
    reply = failure(refusal.value)
    assert (reply.status_code, reply.headers["Retry-After"]) == (429, "2")


@story
async def test_ended_jobs_hold_nothing(web, new_web, monkeypatch):
    web.page("/", headers={"Connection": "close"})
    web.replies("/robots.txt", Reply(404, {"Connection": "close"}))

    async def held_after(service, jobs):
        for job in [await crawl(service, web.url) for _ in range(jobs)]:
            await until(lambda job=job: not service.jobs.runner.is_running(job.id) and not job.is_open)
            assert (await service.reading.progress(job.id)).documents
        gc.collect()
        return len(os.listdir("/dev/fd")), sum(type(each) is Run for each in gc.get_objects())

    async with opened() as service:
        descriptors, runs = await held_after(service, 2)
        after = await held_after(service, 12)
        assert after[0] <= descriptors + 3 and after[1] <= runs + 1
        assert not [thread for thread in threading.enumerate() if thread.name.startswith("skitter-store")]


@story
async def test_an_event_is_sent_again_under_its_id_and_follows_no_redirect(web, new_web, monkeypatch):
    hook = new_web()
    web.page("/")
    hook.replies("/", redirect("/elsewhere", 307), Reply(404), Reply(500))
    async with opened(webhook_retries=(0.3, 0.05, 0.05)) as service:
        await crawl(service, web.url, webhook={"url": hook.url, "events": ["page"]})
        await until(lambda: hook.log)
    async with opened(webhook_retries=(0.3, 0.05, 0.05)) as service:
        await until(lambda: len(hook.log) >= 4 and not service.jobs._webhooks._senders)
    assert set(hook.paths) == {"/"} and len({seen.body for seen in hook.log}) == 1
    assert urls_of(json.loads(hook.log[0].body)["data"]) == [web.url]


@story
async def test_a_name_at_a_private_address_is_refused_at_once_and_when_an_event_is_sent(
    web, new_web, monkeypatch
):
    hook, real = new_web(), socket.getaddrinfo
    web.page("/")
    monkeypatch.setattr(socket, "getaddrinfo", lambda name, *rest, **more: real("127.0.0.1", *rest, **more))
    inner = f"http://inner.example:{hook.port}/"
    hook.replies("/", Reply(500))
    async with opened(webhook_retries=(0.5,) * 100) as service:
        await crawl(service, web.url, webhook={"url": inner, "events": ["started"]})
        await until(lambda: hook.log)
    await asyncio.sleep(0.05)
    sent = len(hook.log)
    async with opened({"allow_private": False}, webhook_retries=()) as service:
        with pytest.raises(ApiError, match="private address"):
            await crawl(service, inner)
        await until(lambda: not service.jobs._webhooks._senders)
    assert len(hook.log) == sent and hook.log[0].host == f"inner.example:{hook.port}"


@story
async def test_without_its_key_only_a_job_with_headers_fails(web, new_web, monkeypatch):
    web.page("/", wait=60)
    async with opened({"key_file": "one"}) as service:
        jobs = [
            await crawl(service, web.url, scrapeOptions=o) for o in ({}, {"headers": {"X-Token": "hush"}})
        ]
        web.page("/")
    async with opened({"key_file": "two"}) as service:
        await until(lambda: not service.jobs.runner.open)
        plain, sealed = [await service.jobs.get(job.id) for job in jobs]
    assert (plain.status, sealed.status) == ("completed", "failed") and "another key" in sealed.error


@story
async def test_a_host_that_asks_for_a_long_pause_leaves_its_urls_under_errors(web, new_web, monkeypatch):
    web.page("/", ["/busy"])
    web.replies("/busy", Reply(429, {"Retry-After": "3600"}))
    async with opened() as service:
        job = await crawl(service, web.url)
        await until(lambda: not job.is_open)
        [error] = (await service.reading.errors(job.id))["errors"]
    assert (error["url"], error["reason"]) == (web.url + "busy", "rate_limited")
    assert job.status == "completed" and "1 of its URLs not fetched" in job.warning


def test_an_unexpected_error_is_told_without_its_text(caplog):
    error = as_api_error(KeyError("X-Token: hush"))
    assert error.status == 500 and "KeyError" in str(error) and "hush" not in str(error) + caplog.text
