import base64
import json

import pytest

from skitter._model.urls import resolve
from skitter._policy.robots import LARGEST_FILE, Robots, directives, robots_text
from support.needs import need_data

# The suite is older than RFC 9309. docs/politeness.md lists these cases too.
DEPARTURES = {
    # Section 2.2.2: both sides are brought to one percent-encoding before they are compared.
    "correctness/non-ascii-paths#2",
    "correctness/non-ascii-paths#4",
    "correctness/non-ascii-paths#5",
    # Section 2.2.2: /robots.txt is implicitly allowed.
    "stress/327748#5",
    "stress/369883#5",
    "stress/369883#9",
    "stress/860237#9",
    # Section 2.2.1 allows no digit in a crawler's name. One that has a digit anyway obeys its own group.
    "stress/369883#6",
    "stress/369883#7",
}


def test_the_standard_cases_of_googles_suite():
    def verdict(case):
        rules = Robots(robots_text(base64.b64decode(case["robots_b64"])), case["agent"])
        return "allowed" if rules.allows(resolve("http://site.test/", case["url"])) else "disallowed"

    cases = json.loads((need_data("robots_spec") / "cases.json").read_text())
    standard = [case for case in cases if case["type"] == "standard"]
    assert len(standard) == 378
    assert {case["id"] for case in standard if verdict(case) != case["expected"]} == DEPARTURES


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        ("User-agent: *\nDisallow: /\nUser-agent: Skitter/2\nDisallow:", "/a", True),
        ("User-agent: skit\nUser-agent: skitterbot\nDisallow: /", "/a", True),
        ("User-agent: skitter\nSitemap: /map\nUser-agent: other\nDisallow: /", "/a", False),
        ("User-agent: skitter\nDisallow: /a\n\nUser-agent: skitter\nDisallow: /b", "/b", False),
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nAllow: /a\nDisallow: /a/b", "/a/b", False),
        ("User-agent: *\nDisallow: /*.pdf$", "/a.pdf?x", True),
        ("User-agent: *\nDisallow: /é", "/%C3%A9", False),
        ("User-agent: *\nDisallow: /%62az", "/baz", False),
        ("Disallow: /", "/a", True),
    ],
)
def test_groups_and_patterns(text, path, allowed):
    assert Robots(text, "skitter").allows("http://site.test" + path) is allowed


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("2.5", 2.5), ("600", 600), ("1e12", 86400), ("soon", 0), ("-1", 0), ("nan", 0)],
)
def test_crawl_delay(written, seconds):
    assert Robots(f"User-agent: *\nCrawl-delay: {written}", "skitter").crawl_delay == seconds


def test_a_line_that_the_size_limit_cuts_is_left_out():
    start = b"User-agent: *\nDisallow: /\n#".ljust(LARGEST_FILE - len(b"\nAllow: /"), b"x")
    assert not Robots(robots_text(start + b"\nAllow: /public"), "skitter").allows("http://site.test/a")


@pytest.mark.parametrize(
    ("values", "found"),
    [
        (["NoIndex, follow"], {"noindex"}),
        (["none"], {"noindex", "nofollow"}),
        (["max-image-preview: none"], set()),
        (["otherbot: noindex, nofollow"], set()),
        (["otherbot: noindex", "nofollow"], {"nofollow"}),
        (["otherbot: nofollow, skitter: noindex"], {"noindex"}),
        (["unavailable_after: Fri, 25 Jun 2010 15:00:00 GMT, noindex"], {"noindex"}),
    ],
)
def test_robots_tags(values, found):
    assert directives(values, "skitter") & {"noindex", "nofollow"} == found


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("10s", 10),
        ("10 seconds", 10),
        ("0,5", 0.5),
        ("5;", 5),
        ('"3"', 3),
        ("500ms", 0.5),
        ("2 min", 120),
        ("-1", 0),
        ("30\nUser-agent: *\nCrawl-delay: 1", 30),
    ],
)
def test_crawl_delay_as_sites_write_it(written, seconds):
    assert Robots(f"User-agent: *\nCrawl-delay: {written}", "skitter").crawl_delay == seconds


def test_a_directive_beside_one_with_a_value_counts():
    assert directives(["noindex max-snippet:-1 nofollow"], "skitter") == {"noindex", "nofollow"}


def test_an_agent_with_a_version_is_matched_on_its_name():
    assert directives(["mybot: noindex"], "MyBot/1.0") == {"noindex"}
    assert not Robots("User-agent: mybot\nDisallow: /", "MyBot 1.0").allows("http://site.test/a")
