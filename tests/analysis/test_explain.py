import json

import skitter as library
from support.command import skitter
from support.web import Reply, redirect


def crawl(web, state="crawl.skitter", **options):
    library.crawl(web.url, state=state, delay=0, retry_delay="1ms", processes=1, **options).run()


def test_a_page_s_way_from_the_seed_and_each_attempt(web, state):
    web.page("/", ["/a"])
    web.page("/a", ["/old"])
    web.replies("/old", redirect("/new"))
    web.replies("/new", Reply(500), Reply(200, body="Tea"))
    crawl(web, state)
    answer = json.loads(skitter("explain", web.url + "new#part", "--json", "--state", state).stdout)
    assert (answer["outcome"], answer["trail"]) == ("fetched", [web.url, web.url + "a"])
    assert answer["redirected_from"] == [web.url + "old"]
    assert [attempt["status"] for attempt in answer["attempts"]] == [500, 200]
    assert answer["next_visit"] > answer["attempts"][-1]["at"]
    shown = skitter("explain", f"{web.host}/new", "--state", state).stdout
    assert all(
        part in shown for part in ("fetched, 200", f"linked from     {web.url}a", "attempt 2", "next visit")
    )


def test_the_very_rule_that_decided_and_how_to_lift_it(web):
    robots = (
        "User-agent: other\nDisallow: /shut/in\n\nUser-agent: *\nDisallow: /else\nDisallow: /shut # private"
    )
    web.file("/robots.txt", robots, "text/plain")
    web.page("/", ["/shut/in", "/a.zip", "/lost"])
    crawl(web, exclude=["never", r"\.zip$"])
    with library.open() as stored:
        shut, excluded, lost = (stored.explain(web.url + path) for path in ("shut/in", "a.zip", "lost"))
    assert (shut.rule, shut.attempts) == ("disallowed by robots.txt (Disallow: /shut)", ())
    assert "--ignore-robots" in shut.hint
    assert r"--exclude \.zip$" in excluded.rule
    assert excluded.next_visit is None
    assert (lost.status, lost.hint) == (404, "pass --retry-failed to try it again")


def test_a_postponed_host(web):
    web.page("/", ["/busy"])
    web.replies("/busy", Reply(429, {"Retry-After": "7200"}))
    crawl(web)
    with library.open() as stored:
        answer = stored.explain(web.url + "busy")
    assert (answer.outcome, answer.postponed.reason, answer.attempts[0].status) == (
        "queued",
        "rate_limited",
        429,
    )
    assert answer.next_visit[:13] > answer.attempts[0].at[:13]


def test_a_url_that_was_never_met_is_judged_by_the_crawl_s_rules(web, state):
    web.file("/robots.txt", "User-agent: *\nDisallow: /shut", "text/plain")
    web.page("/", ["/docs/"])
    crawl(web, state)
    with library.open(state) as stored:
        urls = (web.url + "docs", web.url + "shut", web.url + "a/a/a/a/", "https://other.test")
        answers = [stored.explain(url) for url in urls]
    assert [(a.outcome, a.reason) for a in answers] == [
        (None, reason) for reason in (None, "robots", "trap", "scope")
    ]
    assert answers[0].similar == (web.url + "docs/",)
    assert "never met" in skitter("explain", urls[0], "--state", state).stdout
    assert "not a web URL" in skitter("explain", "mailto:a@other.test", "--state", state, code=2).stderr
