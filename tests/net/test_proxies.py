import asyncio
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from skitter._io.inputs.credentials import gather_secrets
from skitter._model.http import HttpRequest
from skitter._net.client import Client
from skitter._net.fetcher import Fetcher
from skitter._settings.settings import Settings
from support.command import rows, skitter
from support.crawls import crawl
from support.proxies import PASSWORD, USER, behind_tls, closed_port, microsocks, silent_port, tinyproxy
from support.tls import authority, serving
from support.web import Reply

LOGIN = f"{USER}:{PASSWORD}"
KINDS = pytest.mark.parametrize(
    ("scheme", "program"), [("http", tinyproxy), ("socks5", microsocks), ("socks5h", microsocks)]
)
SECURE = pytest.mark.parametrize("secure", [False, True])


def site(new_web, secure=False, pages=4):
    """A server whose `peers` are the addresses that its requests came from."""
    web = new_web(tls=serving(authority().issue_cert("127.0.0.1")) if secure else None)
    web.tree(pages)
    handlers, web.handlers, web.peers = web.handlers, {}, set()

    def answer(seen):
        web.peers.add(seen.socket.getpeername()[0])
        return handlers[seen.path](seen) if seen.path in handlers else Reply(404)

    web.fallback = answer
    return web


@KINDS
@SECURE
def test_everything_goes_through_the_proxy(new_web, monkeypatch, scheme, program, secure):
    web = site(new_web, secure)
    monkeypatch.setenv("no_proxy", "*")
    with program("127.0.0.7") as proxy:
        done = crawl(web.url, proxy=f"{scheme}://{LOGIN}@{proxy}", cacert="ca.pem" if secure else None)
    assert (len(done.pages), len(web.log), web.peers) == (4, 8, {"127.0.0.7"})
    assert not any("Proxy-Authorization" in seen.headers for seen in web.log)


def test_no_name_is_looked_up_where_the_proxy_does_it(web, monkeypatch):
    asked = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda name, *_, **__: asked.append(name))
    web.page("http://far.test/")
    assert list(crawl("http://far.test/", proxy=web.origin).pages) == ["http://far.test/"]
    assert (web.log[0].path, asked) == ("http://far.test/robots.txt", [])


def test_a_pool_rotates_and_fails_over(new_web):
    web = site(new_web, pages=12)
    with tinyproxy("127.0.0.7") as one, microsocks("127.0.0.8") as two, closed_port() as dead:
        pool = [dead, f"http://{USER}:wrong@{one}", f"http://{LOGIN}@{one}", f"socks5://{LOGIN}@{two}"]
        Path("proxies.txt").write_text("\n".join(pool))
        done = crawl(web.url, proxy_file="proxies.txt", retries=0)
    assert (len(done.pages), len(web.log), web.peers) == (12, 16, {"127.0.0.7", "127.0.0.8"})


@KINDS
@SECURE
@pytest.mark.parametrize("login", ["", f"{USER}:mistaken@"])
def test_a_refused_login_blames_the_proxy(new_web, scheme, program, secure, login):
    web = site(new_web, secure)
    with program() as proxy:
        summary = crawl(web.url, proxy=f"{scheme}://{login}{proxy}").summary
    assert ([host.reason for host in summary.postponed], summary.failed, web.log) == (["proxy"], 0, [])


def test_a_site_that_wants_a_login_is_not_the_fault_of_the_proxy(web):
    web.replies("/", Reply(401, {"WWW-Authenticate": "Basic realm=site"}))
    with tinyproxy() as proxy:
        assert crawl(web.url, proxy=f"http://{LOGIN}@{proxy}").summary.reasons == {"http_status": 1}


@KINDS
def test_a_dead_host_is_not_the_fault_of_the_proxy(scheme, program):
    with program() as proxy, closed_port() as dead:
        summary = crawl(f"https://{dead}/", proxy=f"{scheme}://{LOGIN}@{proxy}").summary
    assert [host.reason for host in summary.postponed] == ["connect"]


def test_a_dead_proxy_is_never_bypassed_and_its_password_never_shown(web):
    web.page("/")
    with closed_port() as dead:
        done = skitter(
            "crawl", web.url, "-x", f"http://{LOGIN}@{dead}", "-v", "--retry-delay", "10ms", code=None
        )
    assert done.returncode
    assert f"proxy http://{dead}" in done.stderr
    assert not web.log
    assert PASSWORD not in done.stderr + done.stdout
    assert not any(PASSWORD.encode() in file.read_bytes() for file in Path().iterdir())


@pytest.mark.parametrize(
    ("variable", "no_proxy", "settings", "used"),
    [
        ("http_proxy", "", {}, True),
        ("ALL_PROXY", "other.test", {}, True),
        ("https_proxy", "", {}, False),
        ("http_proxy", "other.test, 127.0.0.0/8", {}, False),
        ("http_proxy", "", {"proxy": "none"}, False),
    ],
)
def test_the_proxy_variables(new_web, monkeypatch, variable, no_proxy, settings, used):
    web = site(new_web)
    with tinyproxy("127.0.0.7") as proxy:
        monkeypatch.setenv(variable, f"http://{LOGIN}@{proxy}")
        monkeypatch.setenv("no_proxy", no_proxy)
        crawl(web.url, **settings)
    assert web.peers == {"127.0.0.7" if used else "127.0.0.1"}


def test_the_guard_holds_behind_a_proxy(web, new_web):
    inner = new_web("127.0.0.2")
    web.page("/", [inner.url, f"http://localhost:{web.port}/inner"])
    with tinyproxy() as proxy:
        summary = crawl(web.url, proxy=f"http://{LOGIN}@{proxy}", scope="any").summary
    assert (summary.reasons, inner.log) == ({"private_address": 2}, [])


@pytest.mark.parametrize(("scheme", "program"), [("http", tinyproxy), ("socks5h", microsocks)])
def test_a_link_to_a_silent_site_is_broken_and_no_fault_of_the_proxy(web, scheme, program):
    with program() as proxy, ExitStack() as ports:
        links = [
            f"{kind}://{ports.enter_context(silent_port(accepts))}/"
            for kind in ("http", "https")
            for accepts in (True, False)
        ]
        web.page("/", links)
        flags = (
            "--timeout",
            "1s",
            "--connect-timeout",
            "700ms",
            "--retries",
            0,
            "--delay",
            0,
            "--allow-private",
        )
        done = skitter("check", web.url, "-x", f"{scheme}://{LOGIN}@{proxy}", *flags, code=None)
    assert (sorted(row["target"] for row in rows(done)), done.returncode) == (sorted(links), 3), done.stderr


@SECURE
def test_a_silent_proxy_is_no_fault_of_the_site(new_web, secure):
    web = site(new_web, secure)
    with silent_port() as proxy:
        done = crawl(web.url, proxy=proxy, timeout="300ms", connect_timeout="200ms", retries=0)
    assert [host.reason for host in done.summary.postponed] == ["proxy"]


@SECURE
def test_an_https_proxy_s_certificate_has_flags_of_its_own(new_web, secure):
    web = site(new_web, secure)
    context = serving(authority("proxy.pem").issue_cert("127.0.0.1"))
    with tinyproxy() as plain, behind_tls(plain, context) as proxy:
        through = {"proxy": f"https://{LOGIN}@{proxy}", "retries": 0, "fresh": True, "insecure": True}
        [host] = crawl(web.url, **through).summary.postponed
        assert host.reason == "proxy" and f"proxy https://{proxy}" in host.detail
        assert "--proxy-cacert" in host.detail and not web.log
        for trust in ({"proxy_cacert": "proxy.pem"}, {"proxy_insecure": True}):
            assert len(crawl(web.url, **through, **trust).pages) == 4
        if secure:
            fates = crawl(web.url, **through | {"insecure": False}, proxy_insecure=True).fates
            assert fates[web.url]["reason"] in ("certificate", "tls")


def test_a_request_does_not_wait_for_another_proxy_s_connection(new_web):
    web = site(new_web, secure=True)

    async def fetch_two(pool):
        settings = Settings(proxy=pool, insecure=True, connect_timeout=50)
        with closing(Fetcher(Client(settings, gather_secrets(settings)), 8, lambda: None)) as fetcher:
            fetcher.send([(number, HttpRequest(web.url, [])) for number in range(2)])
            for _ in range(3000):
                if answers := fetcher.finished():
                    return [(number, response.status) for number, response in answers]
                await asyncio.sleep(0.01)
        return None

    with tinyproxy() as working, silent_port() as slow:
        assert asyncio.run(fetch_two([f"http://{LOGIN}@{working}", slow])) == [(1, 200)]
