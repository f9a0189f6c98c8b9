import json
import random
from pathlib import Path
from urllib.parse import unquote_to_bytes

import pytest
from publicsuffixlist import PSLFILE, PublicSuffixList

import skitter
from skitter._extract.links import LinkResolver
from skitter._model.urls import domain_of, resolve, url_key
from support.needs import need_data

WEB = ("http:", "https:")
SITE = "http://site.test"
PATH_PIECES = [*"//aAb4.~;%2", "%41", "%61", "%2F", "%2f", "%25", "%2e", "%3F", "%3B", "%E9", "é", " "]
QUERY_PIECES = [*"&&==ab1%?+", "%26", "%3D", "%61", "utm_x=", "%75tm_x", "sid=", "x" * 24, ";jsessionid=1"]
HREF_PIECES = [
    *"///ab.?#:@\\ \t\n%~-!é\0",
    *("../", "../", "./", "..", "//", "a.html", "%2e", "%2E%2e/", "#/", "http:", "http://", "https://"),
    *("http://site.test:80/", "http://0x7f.1/", "http://a..b:99999/", "a/", "/a"),
]
BASES = [
    f"{SITE}/",
    f"{SITE}/?q=/x/",
    f"{SITE}/a/b/one",
    f"{SITE}/a/b/two?q=1",
    f"{SITE}/a//b/",
    "https://site.test:8443/a/",
]


def some(chance, pieces, most):
    return "".join(chance.choices(pieces, k=chance.randint(0, most)))


def test_the_web_platform_tests():
    cases = json.loads((need_data("url_wpt") / "urltestdata.json").read_text())
    parsed = 0
    for case in (case for case in cases if isinstance(case, dict)):
        if case.get("protocol") not in WEB:
            with pytest.raises(skitter.URLError):
                skitter.parse_url(case["input"], case["base"])
            continue
        url = skitter.parse_url(case["input"], case["base"])
        assert (url.url, url.scheme, url.host, url.port, url.path, url.query, url.fragment) == (
            case["href"],
            case["protocol"][:-1],
            case["hostname"],
            int(case["port"] or {"http:": 80, "https:": 443}[case["protocol"]]),
            case["pathname"],
            case["search"][1:],
            case["hash"][1:],
        ), case
        parsed += 1
    assert parsed > 200


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("/%7Eann/%c3%a9", "/~ann/%C3%A9", True),
        ("/?b=2&a=1", "/?a=1&b=2", True),
        ("/a;jsessionid=9?utm_source=x&PHPSESSID=1", "/a", True),
        ("/a?", "/a", True),
        ("/?sid=" + "f" * 32, "/", True),
        ("/?sid=7", "/?sid=8", False),
        ("/?a=1&a=2", "/?a=2&a=1", False),
        ("/?a=1%26b=2", "/?a=1&b=2", False),
        ("/docs", "/docs/", False),
        ("/A", "/a", False),
        ("/a%2Fb", "/a/b", False),
        ("/a//b", "/a/b", False),
        ("/index.html", "/", False),
    ],
)
def test_what_counts_as_one_url(one, other, same):
    assert (url_key(SITE + one) == url_key(SITE + other)) is same


def test_the_key_is_idempotent():
    chance = random.Random(1)
    for _ in range(10_000):
        path = some(chance, [*PATH_PIECES, ";jsessionid=", ";%6Asessionid=1"], 6)
        key = url_key(resolve(SITE, f"{SITE}/{path}?{some(chance, QUERY_PIECES, 8)}"))
        assert url_key(key) == key


def test_the_key_never_merges_paths_that_a_server_can_tell_apart():
    chance, paths = random.Random(2), {}
    urls = {resolve(SITE, f"{SITE}/{some(chance, PATH_PIECES, 5)}") for _ in range(20_000)}
    for url in urls:
        segments = [unquote_to_bytes(segment) for segment in url.split("/")]
        assert paths.setdefault(url_key(url), segments) == segments, url
    assert len(paths) < len(urls)


@pytest.mark.parametrize("keep_routes", [False, True])
def test_the_link_cache_agrees_with_the_parser(keep_routes):
    chance, resolver = random.Random(3), LinkResolver(keep_routes)
    for _ in range(30_000):
        base, href = chance.choice(BASES), some(chance, HREF_PIECES, 4)
        expected = resolve(base, href, keep_routes)
        assert list(resolver.resolve_all(base, [href])) == ([expected] if expected else []), (base, href)


def test_every_public_suffix_gives_the_domain_that_the_whole_list_gives():
    whole = PublicSuffixList()
    lines = Path(PSLFILE).read_text("utf-8").splitlines()
    rules = [line.lstrip("!").replace("*", "any") for line in lines if line and not line.startswith("//")]
    names = [f"www.shop.{rule}".encode("idna").decode() for rule in rules]
    for name in [*names, "www.shop.unlisted", "www.shop.co.uk.", "WWW.SHOP.CO.UK", "www.shop.公司.香港"]:
        assert domain_of(name) == whole.privatesuffix(name)
