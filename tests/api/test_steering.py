"""Pausing a crawl, and giving it more seeds."""

import threading

import pytest

import skitter
from support.command import rows, wait_until
from support.web import Reply, html

OPTIONS = {"delay": 0, "sitemaps": False, "fields": "url"}


def test_a_paused_crawl_sends_nothing_until_it_is_resumed(web):
    urls = web.tree(7)
    crawl = skitter.crawl(web.url, **OPTIONS, host_concurrency=1)
    web.replies("/p1", lambda seen: crawl.pause() or Reply(body=html("One", ["/p4", "/p5", "/p6"])))
    while_paused = []

    def watch(progress):
        if progress.limit == "a pause":
            while_paused.append((web.paths, progress.pages))
            if len(while_paused) == 2:
                crawl.resume()

    assert crawl.run(watch).pages == len(urls)
    paths, pages = while_paused[1]
    assert paths[-1] == "/p1" and pages == len(paths) < len(urls)


def test_a_crawl_that_starts_paused_does_not_even_read_robots_txt_and_can_be_stopped(web):
    crawl = skitter.crawl(web.url, **OPTIONS)
    crawl.pause()
    summary = crawl.run(lambda progress: progress.limit == "a pause" and crawl.stop())
    assert (summary.stopped_by, summary.queued, web.log) == ("stop", 1, [])


def test_seeds_added_from_another_thread_join_the_running_crawl(web, new_web, state):
    other, arrived = new_web(), threading.Event()
    urls = other.tree(4)
    web.replies("/", lambda seen: arrived.wait(60) and Reply(body=html("Home")))
    crawl = skitter.crawl(web.url, state=state, output="pages.jsonl", **OPTIONS)
    thread = threading.Thread(target=crawl.run)
    thread.start()
    wait_until(lambda: web.seen("/"))
    with pytest.raises(skitter.URLError):
        crawl.add([web.url + "never", "ftp://example.test/"])
    crawl.add(other.url)
    wait_until(lambda: len(other.paths) == 4)
    arrived.set()
    thread.join()
    assert sorted(row["url"] for row in rows("pages.jsonl")) == sorted({web.url, *urls})


def test_seeds_added_in_the_loop_are_crawled_even_if_the_crawl_had_run_out(web):
    for number in range(4):
        web.page(f"/{number}/")
    crawl, found = skitter.crawl(web.url + "0/", output="pages.jsonl", **OPTIONS), []
    for page in crawl:
        found.append(page.url)
        if len(found) < 4:
            crawl._run.ended.wait(60)
            crawl.add([f"{web.url}{len(found)}/", web.url + "0/"])
    assert found == [f"{web.url}{number}/" for number in range(4)]
    assert [row["url"] for row in rows("pages.jsonl")] == found
    assert crawl.summary.new_pages == 4 and set(web.hits.values()) == {1}


def test_seeds_added_before_the_start_are_kept_for_it(web):
    web.page("/a/")
    web.page("/b/")
    crawl = skitter.crawl(web.url + "a/", **OPTIONS)
    crawl.add(web.url + "b/")
    assert {page.url for page in crawl} == {web.url + "a/", web.url + "b/"}


def test_a_seed_that_comes_too_late_for_stdout_is_refused(web, capfd):
    web.page("/")
    crawl = skitter.crawl(web.url, output="-", **OPTIONS)
    for _ in crawl:
        crawl._run.ended.wait(60)
        with pytest.raises(skitter.UsageError, match="has ended"):
            crawl.add(web.url + "more")
    assert capfd.readouterr().out.count("\n") == 1
