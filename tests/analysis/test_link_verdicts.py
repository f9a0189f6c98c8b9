import pytest

import skitter as library
from skitter._analysis.link_verdicts import LinkVerdict, verdict_on
from support.command import rows, skitter
from support.web import Reply, redirect

QUICK = ("--delay", 0, "--retries", 0, "--processes", 1)
BROKEN, UNVERIFIED = LinkVerdict


def statuses(found):
    return sorted(row["status"] for row in found)


@pytest.mark.parametrize(
    ("reason", "status", "accept", "verdict"),
    [
        ("challenge", 403, (), UNVERIFIED),
        ("challenge", 403, ("403-403",), None),
        ("challenge", 200, ("200-299",), UNVERIFIED),
        ("login_required", 302, (), UNVERIFIED),
        ("soft_404", 200, ("200-299",), BROKEN),
        ("redirect_loop", 302, ("300-399",), BROKEN),
        ("http_status", 429, (), UNVERIFIED),
        ("http_status", 999, ("999-999",), None),
        ("http_status", 998, (), BROKEN),
        ("action", None, (), None),
    ],
)
def test_the_verdict_on_a_fate(reason, status, accept, verdict):
    assert verdict_on(reason, status, None, accept) is verdict


def test_999_and_429_are_unverified_unless_they_are_accepted(web, new_web):
    proud, busy = new_web(), new_web()
    proud.replies("/", Reply(999))
    busy.replies("/", Reply(429))
    web.page("/", [proud.url, busy.url])
    done = skitter("check", web.url, *QUICK, "--retry-delay", "10ms")
    assert done.stdout == ""
    assert "2 unverified" in done.stderr
    assert f"{proud.url} (it answers 999)" in done.stderr
    done = skitter("check", web.url, *QUICK, "--accept", 429)
    assert "1 unverified" in done.stderr and busy.url not in done.stderr
    assert "unverified" not in skitter("check", web.url, *QUICK, "--accept", "429,999").stderr


def test_the_summary_counts_neither_unverified_nor_accepted_targets_as_failed(web):
    web.page("/", ["/403", "/404", "/999"])
    for status in (403, 999):
        web.replies(f"/{status}", Reply(status))
    told = skitter("check", web.url, *QUICK, "--accept", 403, code=3).stderr
    assert "1 page, 1 failed;" in told and " 1 http_status" in told
    told = skitter("check", web.url, *QUICK, "--accept", "403,404").stderr
    assert "failed" not in told and "http_status" not in told
    assert "3 failed" in skitter("crawl", web.url, *QUICK).stderr


def test_accepted_statuses_pass_wherever_broken_links_are_read(web):
    web.page("/", ["/403", "/404", "/500", "/moved"])
    web.replies("/moved", redirect("/403"))
    for status in (403, 500):
        web.replies(f"/{status}", Reply(status))

    def check(*words, code=3):
        return statuses(rows(skitter("check", web.url, *QUICK, *words, code=code)))

    assert check("--accept", "403,500-599") == statuses(rows(skitter("export", "broken"))) == [404]
    report = library.report()
    assert web.url + "404" in report and web.url + "403" not in report
    assert statuses(rows(skitter("export", "broken", "--accept", "4xx"))) == [500]
    assert "does not apply" in skitter("export", "pages", "--accept", 404, code=2).stderr
    with library.open() as stored:
        assert statuses(stored.broken()) == [404]
        assert statuses(stored.broken(accept=404)) == statuses(stored.broken(accept=[404])) == [403, 403, 500]
    assert check() == [404]
    assert check("--accept", "400-599", code=0) == []
    assert check("--accept", "") == [403, 403, 404, 500]
    assert statuses(library.check(web.url, delay=0, retries=0, accept="403-404")) == [500]


def test_a_hidden_email_address_is_no_broken_link_in_a_crawl_either(web):
    web.page("/", ["/cdn-cgi/l/email-protection#1f2e", "/email-protection"])
    skitter("crawl", web.url, *QUICK)
    assert [row["target"] for row in rows(skitter("export", "broken"))] == [web.url + "email-protection"]


def test_exclude_silences_a_mistyped_link(web):
    web.page("/", ["htp://known/", "htp://other/"])
    done = skitter("check", web.url, *QUICK, "--exclude", "known", code=3)
    assert [row["target"] for row in rows(done)] == ["htp://other/"]
