"""`--bodies-at s3://`, against SeaweedFS. They are in one file, so that it starts once."""

import http.client
import logging
import os
import re
import signal
import threading
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import skitter
from skitter._model.machine import usable_cores
from support import command
from support.command import rows, start, wait_until
from support.crawls import sends
from support.packs import QUICK, Site, bytes_in_rows, query
from support.services import SeaweedFS, free_port, seaweedfs  # noqa: F401
from support.web import Reply

STATE = "crawl.skitter"
FLAGS = "--delay", 0, "--processes", 1, "--no-sitemaps", "--host-concurrency", 4


@pytest.fixture(autouse=True)
def own_keys(monkeypatch):
    """Nothing of whoever runs the tests, and no address but one on loopback."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", SeaweedFS.KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SeaweedFS.SECRET)


@pytest.fixture
def s3(seaweedfs, own_keys, monkeypatch):  # noqa: F811
    seaweedfs.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweedfs.url)
    return seaweedfs


def objects(s3, prefix):
    return sorted(found["path"].partition("/")[2] for found in s3.bucket(prefix).list().collect())


def assert_sealed(s3, prefix):
    *packs, note = objects(s3, prefix)
    assert note == "skitter.txt" and packs and all(name.endswith(".pack") for name in packs)
    return packs


def relay(web, s3):
    """`web` then logs the requests that reach S3."""

    def forward(seen):
        with closing(http.client.HTTPConnection("127.0.0.1", s3.port)) as server:
            server.request(seen.method, seen.path, seen.body, dict(seen.headers))
            answer = server.getresponse()
            return Reply(answer.status, dict(answer.getheaders()), answer.read())

    web.fallback = forward
    return taking_puts(web)


def taking_puts(web):
    handler = web._server.RequestHandlerClass
    handler.do_PUT = handler.answer
    return web


def pages_in(state):
    try:
        return query(state, "SELECT count(*) FROM pages")[0][0]
    except skitter.SkitterError:
        return 0


def test_a_crawl_leaves_large_packs_that_are_read_in_few_requests(web, new_web, s3, monkeypatch):
    monkeypatch.setattr("skitter._store.packs.writing.PACK_BYTES", 100_000)
    site = Site(web, 150)
    skitter.crawl(web.url, state=STATE, bodies_at="s3://crawls/few/", output="live.jsonl", **QUICK).run()
    assert all("Edition 0." in row["markdown"] for row in rows("live.jsonl"))
    packs = assert_sealed(s3, "few")
    assert bytes_in_rows(STATE) == 0
    assert not any(key.encode() in Path(STATE).read_bytes() for key in (s3.KEY_ID, s3.SECRET))

    with monkeypatch.context() as patch:
        counter = relay(new_web(), s3)
        patch.setenv("AWS_ENDPOINT_URL", counter.origin)
        site.assert_stored_in(STATE)
        assert len(counter.log) == len(packs) < 6
        assert all(seen.status == 206 for seen in counter.log)
        with skitter.open(STATE) as stored:
            counter.log.clear()
            assert len(list(stored.pages(after=149))) == len(counter.log) == 1

    site.change(["/7"])
    [change] = skitter.refresh(STATE, fields="diff", **QUICK)
    assert "+Edition 1." in change.diff
    skitter.copy(STATE, "copy.skitter", bodies_at="s3://crawls/copy")
    [copied, *_] = assert_sealed(s3, "copy")
    skitter.crawl(web.url, state=STATE, fresh=True, max_pages=1, **QUICK).run()
    assert not objects(s3, "few")
    site.assert_stored_in("copy.skitter")

    name = f"{query('copy.skitter', 'SELECT folder FROM pack_store')[0][0]}/{copied}"
    s3.bucket("copy").put(name, b"x")
    with pytest.raises(skitter.StateError, match=f"{name} is cut short"):
        site.assert_stored_in("copy.skitter")
    s3.bucket("copy").delete(name)
    with pytest.raises(skitter.StateError, match=f"s3://crawls/copy/{name} is missing"):
        site.assert_stored_in("copy.skitter")


def test_a_put_whose_answer_is_lost_is_waited_out(web, new_web, s3, monkeypatch, caplog):
    site, flaky = Site(web, 5), relay(new_web(), s3)
    forward = flaky.fallback

    def lose_answers(seen):
        answer = forward(seen)
        is_lost = seen.method == "PUT" and "/parts/" in seen.path and "joining again" not in caplog.text
        return Reply(503) if is_lost else answer

    flaky.fallback = lose_answers
    monkeypatch.setenv("AWS_ENDPOINT_URL", flaky.origin)
    skitter.crawl(web.url, state=STATE, bodies_at="s3://crawls/lost", **QUICK).run()
    assert "503 Service Unavailable" in caplog.text
    site.assert_stored_in(STATE)
    assert len(assert_sealed(s3, "lost")) == 1, "the orphan is gone"


def test_killing_a_worker_and_then_cutting_off_the_store_loses_and_repeats_nothing(
    web, new_web, s3, postgres, monkeypatch
):
    """A relay hangs up in the store's place, since the store itself takes long to start again."""
    link = relay(new_web(), s3)
    forward = link.fallback
    monkeypatch.setenv("AWS_ENDPOINT_URL", link.origin)
    state, site, allowed = postgres.new_database(), Site(web, 120), [30]
    answer = web.fallback

    def slowly(seen):
        wait_until(lambda: not seen.path[1:].isdecimal() or int(seen.path[1:]) < allowed[0])
        return answer(seen)

    web.fallback = slowly
    words = "crawl", web.url, "--state", state, "--bodies-at", "s3://crawls/kills", "--lease", "2s", *FLAGS
    with start(*words, "-o", "pages.jsonl") as first:
        wait_until(lambda: pages_in(state) >= 30)
        allowed[0] = 60
        wait_until(lambda: pages_in(state) > 30)
        first.send_signal(signal.SIGKILL)
    assert any(name.startswith("parts/") for name in objects(s3, "kills"))
    with skitter.open(state) as stored:
        assert all("Edition 0." in page.markdown for page in stored.pages())

    allowed[0] = 70
    with open("log", "w") as log, start(*words, "-o", "pages.jsonl", stderr=log) as second:
        try:
            wait_until(lambda: pages_in(state) == 70)
            link.fallback = sends(b"")
            allowed[0] = 120
            wait_until(lambda: "joining again" in Path("log").read_text())
            assert pages_in(state) == 70
            link.fallback = forward
            assert second.wait(120) == 0, Path("log").read_text()
        finally:
            second.kill()
    assert "cannot reach s3://crawls/kills" in Path("log").read_text()
    site.assert_stored_in(state)
    assert sorted(row["url"] for row in rows("pages.jsonl")) == site.urls
    assert_sealed(s3, "kills")


@pytest.mark.skipif(usable_cores() < 2, reason="with one core the store stays a thread")
def test_the_store_process_goes_on_with_the_same_pack(web, s3, caplog):
    """Refusals need no request, so they make the large batches that start the process."""
    caplog.set_level(logging.DEBUG, "skitter")
    site = Site(web, 10)
    answer = web.fallback
    web.file("/robots.txt", "User-agent: *\nDisallow: /private", "text/plain")
    web.page("/seed", [*(f"/private{number}" for number in range(3000)), "/"])
    web.fallback = lambda seen: wait_until(lambda: "the store moved" in caplog.text) and answer(seen)
    skitter.crawl(web.url + "seed", state=STATE, bodies_at="s3://crawls/process", **QUICK).run()
    with skitter.open(STATE) as stored:
        assert next(stored.pages(after=1)).html == site.body("/")
        assert len(list(stored.pages())) == 11
    assert len(assert_sealed(s3, "process")) == 1


def test_a_store_that_refuses_is_reported_before_the_first_request(web, s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(skitter.StateError, match=r"403 Forbidden \(SignatureDoesNotMatch\)"):
        skitter.crawl(web.url, state=STATE, bodies_at="s3://crawls/refused").run()
    assert not web.log and not Path(STATE).exists()


def test_a_store_that_is_away_is_reported_before_the_first_request(web):
    with pytest.raises(skitter.StateError, match=r"cannot reach s3://crawls/away/\w+ at http://127.0.0.1"):
        skitter.crawl(web.url, state=STATE, bodies_at="s3://crawls/away").run()
    assert not web.log and not Path(STATE).exists()


def test_keys_that_a_server_quotes_are_not_shown(web, new_web, monkeypatch):
    """Amazon's answer to a wrong signature holds the key's id and the session's token."""
    amazon = taking_puts(new_web())
    amazon.fallback = lambda seen: Reply(403, {}, f"<Error><Code>AccessDenied</Code>{seen.headers}</Error>")
    monkeypatch.setenv("AWS_ENDPOINT_URL", amazon.origin)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "hunter2")
    done = command.skitter("crawl", web.url, "--bodies-at", "s3://crawls", "-v", code=1)
    assert "403" in done.stderr and "AccessDenied" in done.stderr and "hunter2" in str(amazon.log[0].headers)
    assert not re.search(f"hunter2|{SeaweedFS.KEY_ID}|{SeaweedFS.SECRET}", done.stderr)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("AWS_SECRET_ACCESS_KEY", "", "there are no keys"),
        ("AWS_ACCESS_KEY_ID", "hunter2\r", "AWS_ACCESS_KEY_ID holds a line break"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:1", "AWS_ENDPOINT_URL is not a plain"),
        ("AWS_ENDPOINT_URL", "http://me:hunter2@127.0.0.1:1", "AWS_ENDPOINT_URL is not a plain"),
    ],
)
def test_a_bad_variable_is_named_and_not_shown(web, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(skitter.UsageError, match=message) as error:
        skitter.crawl(web.url, bodies_at="s3://crawls").run()
    assert "hunter2" not in str(error.value)


def test_ctrl_c_ends_an_export_that_waits_for_a_frozen_store(web, new_web, s3, monkeypatch):
    Site(web, 2)
    skitter.crawl(web.url, state=STATE, bodies_at="s3://crawls/frozen", **QUICK).run()
    frozen, asked, thaw = new_web(), threading.Event(), threading.Event()
    frozen.fallback = lambda seen: asked.set() or (thaw.wait(60) and Reply(500))
    monkeypatch.setenv("AWS_ENDPOINT_URL", frozen.origin)
    # A shell's background job, as the tests may be, starts with SIGINT ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with start("export", "pages", "--state", STATE, preexec_fn=heed) as export:
        assert asked.wait(60)
        export.send_signal(signal.SIGINT)
        try:
            assert export.wait(30) == 130
        finally:
            thaw.set()
