import base64
import os
import socket
from pathlib import Path

import pytest

from skitter._settings import values
from support.command import skitter
from support.crawls import STATE, crawl
from support.web import Reply, redirect

HERE = "*:*:127.0.0.1"


def test_the_default_agent_and_the_contact(web):
    web.page("/")
    crawl(web.url, contact="ops@example.org")
    for seen in web.log:
        assert seen.headers["From"] == "ops@example.org"
        assert seen.headers["User-Agent"].startswith("skitter/")
        assert "ops@example.org" in seen.headers["User-Agent"]


def test_agents_rotate_while_robots_txt_is_matched_on_one_token(web):
    web.tree(4)
    web.file("/robots.txt", "User-agent: one\nDisallow: /p1\nUser-agent: mine\nDisallow: /p2", "text/plain")
    crawl(web.url, user_agent=["one", "two"], robots_agent="mine")
    assert {seen.headers["User-Agent"] for seen in web.log} == {"one", "two"}
    assert set(web.paths) == {"/", "/p1", "/p3"}


@pytest.mark.parametrize("in_seed", [False, True])
def test_a_login_is_sent_and_never_stored(web, in_seed):
    web.tree(2)
    secrets = {"header": "X-Key: hush-header", "cookie": "c=hush-cookie"}
    if in_seed:
        crawl(f"http://ann:hush%3Aword@{web.host}/", **secrets)
    else:
        crawl(web.url, user="ann:hush:word", **secrets)
    assert {s.headers["Authorization"] for s in web.log} == {
        "Basic " + base64.b64encode(b"ann:hush:word").decode()
    }
    assert not any(b"hush" in file.read_bytes() for file in Path().glob(STATE + "*"))


def test_headers_still_go_to_the_seed_after_a_resume_without_seeds(web):
    web.tree(4)
    crawl(web.url, max_pages=1)
    crawl((), max_pages=4, header="X-Key: k")
    assert web.seen("/p3")[-1].headers["X-Key"] == "k"


def test_cookie_files_in_and_out(web):
    Path("in.txt").write_text(
        "a.test\tFALSE\t/\tFALSE\t0\tgiven\t1\nb.test\tFALSE\t/\tFALSE\t0\tforeign\t1\n"
    )
    web.page("/", ["/next"], headers={"Set-Cookie": "fresh=2; HttpOnly"})
    seed = f"http://a.test:{web.port}/"
    crawl(seed, resolve=HERE, cookie="in.txt", cookie_jar="jar.txt")
    assert set(web.seen("/next")[0].headers["Cookie"].split("; ")) == {"given=1", "fresh=2"}
    assert os.stat("jar.txt").st_mode & 0o777 == 0o600
    crawl(seed, resolve=HERE, cookie_jar="jar.txt", fresh=True)
    assert "fresh=2" in web.seen("/")[1].headers["Cookie"]


def test_a_cookie_stays_with_the_host_that_set_it(web):
    web.page("/", [f"http://b.test:{web.port}/b"], headers={"Set-Cookie": "own=1"})
    crawl(f"http://a.test:{web.port}/", resolve=HERE, scope="any")
    assert "Cookie" not in web.seen("/b")[0].headers


def test_ipv6(new_web):
    try:
        web = new_web("::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    urls = web.tree(3)
    assert set(crawl(web.url).pages) == urls
    assert len(crawl(f"http://six.test:{web.port}/", resolve="six.test:*:[::1]", fresh=True).pages) == 3


def test_the_next_address_is_tried_at_once(web):
    web.tree(3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.2", web.port))
        rule = f"a.test:{web.port}:127.0.0.2,127.0.0.1"
        assert len(crawl(f"http://a.test:{web.port}/", resolve=rule, retries=0).pages) == 3


def test_a_name_that_leads_to_a_private_address_is_refused(web, new_web, monkeypatch):
    inner = new_web("127.0.0.2")
    found = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.2", 0))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    web.page("/", [f"http://inner.test:{inner.port}/"])
    assert crawl(web.url, scope="any").summary.reasons == {"private_address": 1}
    assert not inner.log


def test_the_connect_timeout_ends_a_silent_handshake():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        seed = f"https://127.0.0.1:{silent.getsockname()[1]}/"
        summary = crawl(seed, connect_timeout="200ms", timeout="1h", retries=0).summary
    assert [host.reason for host in summary.postponed] == ["connect"]


def test_resolve_takes_a_name_and_port_however_they_are_spelled(web):
    # Unpinned, a name under .localhost means 127.0.0.1, so no look-up is made either way.
    web.page("/")
    seed = f"http://bücher.localhost:{web.port}/"
    skitter("crawl", seed, "--resolve", f"BÜCHER.localhost:{web.port}:127.0.0.1")
    assert web.log[0].host == f"xn--bcher-kva.localhost:{web.port}"
    assert values.address_rule("BÜCHER.test:080:127.0.0.1") == "xn--bcher-kva.test:80:127.0.0.1"
    refused = skitter("crawl", web.url, "--resolve", "*.site.test:*:127.0.0.1", code=2)
    assert "neither one host name nor *" in refused.stderr


@pytest.mark.parametrize(
    ("text", "holds"), [("", "no cookie"), ("127.0.0.1\tFALSE\t/\tFALSE\t1000\ta\tb", "only expired cookies")]
)
def test_a_cookie_file_that_logs_nobody_in_is_reported(web, tmp_path, text, holds):
    web.page("/")
    (tmp_path / "cookies.txt").write_text(text)
    assert f"cookies.txt holds {holds}" in skitter("crawl", web.url, "-b", tmp_path / "cookies.txt").stderr


def test_a_folder_is_refused_as_the_jar_before_any_request(web, tmp_path):
    assert "is a folder" in skitter("crawl", web.url, "--cookie-jar", tmp_path, code=2).stderr
    assert web.log == []


def test_a_bad_proxy_variable_is_named(web, monkeypatch):
    monkeypatch.delenv("https_proxy", raising=False)
    monkeypatch.setenv("HTTPS_PROXY", f"socks://me:hunter2@{web.host}")
    said = skitter("crawl", web.url, code=2).stderr
    assert "bad proxy in $HTTPS_PROXY" in said
    assert "hunter2" not in said


def test_a_seed_that_turns_us_away_gets_the_hint_that_fits(web):
    web.replies("/", Reply(401))
    web.replies("/moved", redirect(f"http://localhost:{web.port}/"))
    assert "if it needs a login" in skitter("crawl", web.url, code=1).stderr
    assert "check the login" in skitter("crawl", web.url, "-u", "a:b", code=1).stderr
    moved = skitter("crawl", web.url + "moved", "-u", "a:b", "--resolve", "localhost:*:127.0.0.1", code=1)
    assert "make this URL the seed" in moved.stderr
    assert "write the seed with http://" in skitter("crawl", web.host, "--fresh", code=1).stderr
