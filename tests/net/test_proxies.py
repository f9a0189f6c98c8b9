import socket
from pathlib import Path

import pytest

from support.command import skitter
from support.crawls import crawl
from support.proxies import PASSWORD, USER, closed_port, microsocks, tinyproxy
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
