import os
import pty

import pytest

import skitter as library
from support.command import read_terminal, rows, skitter, start
from support.services import free_port
from support.web import Reply, redirect

QUICK = ("--delay", 0, "--retries", 0, "--processes", 1)


def check(web, *words, code=3):
    return skitter("check", web.url, *QUICK, *words, code=code)


def brief(found, web):
    return sorted(
        (
            r["source"].removeprefix(web.origin),
            r["target"].removeprefix(web.origin),
            r["status"] or r["reason"],
        )
        for r in found
    )


def test_every_broken_target_comes_with_every_page_that_links_it(web, new_web, state):
    other, dead = new_web(), f"http://127.0.0.1:{free_port()}/"
    other.page("/fine", ["/never"])
    other.replies("/no-head", lambda seen: Reply(405 if seen.method == "HEAD" else 200))
    assets = '<link rel="stylesheet" href="/a.css"><script src="/a.js"></script>'
    offsite = [other.url + path for path in ("fine", "no-head", "lost")]
    web.page("/", ["/a", "/lost", "/lost#again", "/old", "/loop", dead, *offsite], head=assets)
    web.page("/a", ["/lost?utm_source=a", *offsite], text='<img src="/a.png" alt="A cup"><img src="/b.png">')
    web.file("/b.png", b"\x89PNG\r\n\x1a\n", "image/png")
    web.replies("/old", redirect("/older"))
    web.replies("/older", redirect("/gone"))
    web.replies("/gone", Reply(410))
    web.replies("/loop", redirect("/loop"))
    found = rows(check(web, "--state", state))
    assert brief(found, web) == [
        ("/", "/a.css", 404),
        ("/", "/a.js", 404),
        ("/", "/loop", 302),
        ("/", "/lost", 404),
        ("/", "/old", 410),
        *sorted([("/", dead, "connect"), ("/", other.url + "lost", 404)]),
        ("/a", "/a.png", 404),
        ("/a", "/lost?utm_source=a", 404),
        ("/a", other.url + "lost", 404),
    ]
    assert {row["text"] for row in found if row["target"].endswith(".png")} == {"A cup"}
    assert [seen.method for seen in other.seen("/fine")] == ["HEAD"]
    assert "/never" not in other.paths
    assert rows(skitter("export", "broken", "--state", state)) == found


def test_what_could_not_be_asked_is_listed_apart_and_is_not_broken(web, new_web):
    busy, shut, private = new_web(), new_web(), new_web("127.0.0.2")
    busy.replies("/", Reply(429, {"Retry-After": "3600"}))
    shut.file("/robots.txt", "User-agent: *\nDisallow: /", "text/plain")
    web.page("/", [busy.url, shut.url, private.url])
    done = check(web, code=0)
    assert done.stdout == ""
    assert all(f"not checked: {server.url}" in done.stderr for server in (busy, shut, private))
    assert done.stderr.endswith("no broken links; 3 targets not checked\n")
    assert shut.paths == private.log == []


def test_a_second_check_sees_the_fix(web, new_web, state):
    other = new_web()
    web.page("/", ["/a", "/typo", other.url], headers={"ETag": '"same"'})
    assert len(rows(check(web, "--state", state))) == 3
    web.page("/", ["/a", other.url], headers={"ETag": '"same"'})
    web.page("/a")
    other.page("/")
    assert "no broken links" in check(web, "--state", state, code=0).stderr


def test_a_second_check_asks_again_for_files_that_it_does_not_read(web, state):
    files = {"/a.zip": "application/zip", "/a.mp4": "video/mp4", "/download": "image/png"}
    web.page("/", list(files))
    for path, content_type in files.items():
        web.file(path, bytes(range(256)), content_type)
    check(web, "--state", state, code=0)
    for path in files:
        web.replies(path, Reply(404))
    assert brief(rows(check(web, "--state", state)), web) == [("/", path, 404) for path in sorted(files)]


def test_a_check_after_a_crawl_tests_what_the_crawl_left_out(web, new_web):
    other = new_web()
    web.page("/", ["/lost", other.url], text='<img src="/a.png">')
    skitter("crawl", web.url, *QUICK)
    assert brief(rows(skitter("export", "broken")), web) == [("/", "/lost", 404)]
    assert [target for _, target, _ in brief(rows(check(web)), web)] == ["/a.png", "/lost", other.url]


@pytest.mark.parametrize("command", [library.check, library.crawl])
def test_a_fragment_is_missing_only_when_a_browser_would_miss_it(web, command):
    fine = [
        "",
        "one",
        "old",
        "caf%C3%A9",
        "café",
        "a%20b",
        "top",
        "TOP",
        ":~:text=x",
        "one:~:text=x",
        "/x",
        "!x",
    ]
    web.page(
        "/", [*(f"/a#{name}" for name in fine), "/a#One", "/moved#one", "/moved#two", "#here", "/t#line=1"]
    )
    web.page("/a", text='<b id="one"></b><a name="old"></a><b id="café"></b><b id="a b"></b>')
    web.replies("/moved", redirect("/a"))
    web.file("/t", "words", "text/plain")
    command(web.url, state="crawl.skitter", delay=0).run()
    with library.open() as stored:
        assert list(stored.broken()) == []
        missing = brief(stored.broken(fragments=True), web)
    assert missing == [("/", target, "missing_fragment") for target in ("/#here", "/a#One", "/moved#two")]


def test_the_api_yields_the_rows(web):
    web.page("/", ["/lost", "#nowhere"])
    assert brief(library.check(web.url, delay=0, fragments=True), web) == [
        ("/", "/#nowhere", "missing_fragment"),
        ("/", "/lost", 404),
    ]


def test_a_terminal_gets_a_table_with_no_control_codes(web):
    web.page("/", text='<a href="/lost">Tea \x1b[31m</a>')
    screen, terminal = pty.openpty()
    process = start("check", web.url, *QUICK, stdout=terminal)
    process.communicate()
    os.close(terminal)
    shown = read_terminal(screen)
    assert process.returncode == 3
    assert shown.splitlines()[:2] == [f"404  {web.url}lost", f'       on {web.url}  "Tea \\x1b[31m"']
