"""The matcher agrees with Protego, and a URL costs few comparisons however many rules there are."""

import random

import pytest
from protego import Protego

from skitter._policy.robots import Robots, refusing_lines
from support.crawls import crawl

SITE = "http://site.test"
PIECES = [
    *"/ / / a a b ab A 3F 2 . = ? & ; : @ + ~ $ * % é ツ index.html /index.html robots.txt".split(),  # noqa: SIM905
    *"%2f %2F %25 %2a %2A %24 %3D %3f %61 %C3 %a9 %C3%A9 %E3%83 %FF %2 %zz %20 %32".split(),  # noqa: SIM905
]
NAMES = ["Allow", "allow", "ALLOW", "Disallow", " disallow", "Dissallow", "disalow", "Diasllow", "Disable"]
SEPARATORS = [": ", ": ", ":", " : ", " ", "\t"]
ENDINGS = ["", "", "", "", "$", "*", "*$", " ", " # why", " b", ": b", ":", "\fAllow: /a", "\u2028x"]


def some_text(chance, most, wildcards=0):
    return "".join(chance.choices(PIECES + ["*"] * wildcards, k=chance.randint(0, most)))


def some_rule(chance, shortest=0):
    start = chance.choice(["/", "/", "/", "/*", "*", "", "http://"])
    pattern = start + "".join(chance.choices(PIECES, k=shortest)) + some_text(chance, 3, wildcards=8)
    return chance.choice(NAMES) + chance.choice(SEPARATORS) + pattern + chance.choice(ENDINGS)


def some_url(chance, rules):
    """Half are made from a rule, since a random path would seldom match a long one."""
    path = some_text(chance, 5)
    if chance.random() < 0.5:
        written = chance.choice(rules).partition("/")[2].partition("\f")[0].replace("\t", "")
        path = written.replace("*", some_text(chance, 2)).removesuffix(chance.choice(["$", "index.html"]))
    return f"{SITE}/{path}{chance.choice(['', '', '', '?', '#part'])}"


@pytest.mark.parametrize(("files", "size", "shortest"), [(1500, 1, 0), (600, 10, 0), (6, 2000, 2)])
def test_every_verdict_is_protego_s(files, size, shortest):
    chance, verdicts = random.Random(size), []
    for _ in range(files):
        rules = [some_rule(chance, shortest) for _ in range(size)]
        text = "\n".join(["User-agent: *", *rules])
        ours = Robots(text, "skitter")
        # A comment runs to the end of its line, past any form feed.
        theirs = Protego.parse("\n".join(line.partition("#")[0] for line in text.split("\n")))
        for _ in range(12 + size // 10):
            url = some_url(chance, rules)
            verdicts.append(ours.allows(url))
            assert verdicts[-1] == theirs.can_fetch(url, "*"), (url, rules[:10])
            if size <= 10:
                assert verdicts[-1] == (not refusing_lines(text, "skitter", url)), (url, rules)
    assert 0.05 < sum(verdicts) / len(verdicts) < 0.95


@pytest.mark.parametrize(
    "shape",
    ["/shop/*item{}x", "*item{}x", "/*a*b*item{}x*c$", "/item{}x*a", "/item{}x", "/*" + "a" * 40 + "{}x"],
)
def test_rules_that_a_url_cannot_match_cost_it_nothing(shape):
    lines = (f"Disallow: {shape.format(number)}" for number in range(22_000))
    robots, path = Robots("\n".join(["User-agent: *", *lines]), "skitter"), "/shop/" + "ab" * 50 + "/item5c"
    assert robots.cost == 0
    assert robots.allows(SITE + path)
    assert 0 < robots.cost < 2 * len(path)
    assert not robots.allows(f"{SITE}/" + shape.format(21_999).replace("*", "-").strip("/$"))


def test_many_wildcards_in_one_rule_are_each_tried_once():
    robots = Robots("User-agent: *\nDisallow: /" + "*a" * 500 + "*b", "skitter")
    assert robots.allows(f"{SITE}/b{'a' * 2000}")
    assert robots.cost < 510


def test_a_crawl_obeys_22_000_wildcard_rules(web, new_web):
    rules = [f"Disallow: /*/item{number}-*.html" for number in range(0, 44_000, 2)]
    web.file("/robots.txt", "\n".join(["User-agent: *", *rules, "Allow: /*/item10-open.html$"]), "text/plain")
    shut = [f"/shop/item{number}-a.html" for number in range(0, 43_500, 150)]
    permitted = ["/shop/item10-open.html", *(f"/shop/item{number}-a.html" for number in range(1, 19, 2))]
    web.page("/", shut + permitted)
    for path in permitted:
        web.page(path, shut)
    other = new_web()
    others = other.tree(10)
    done = crawl([web.url, other.url])
    assert set(done.pages) == others | {web.origin + path for path in ["/", *permitted]}
    assert {done.fates[web.origin + path]["reason"] for path in shut} == {"robots"}
    assert sorted(web.paths) == sorted(["/", *permitted])
