import ssl
import subprocess
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
import trustme

from skitter import UsageError
from support.command import skitter
from support.crawls import crawl
from support.needs import need_program
from support.nginx import nginx_with_http2
from support.tls import authority, serving
from support.web import Reply, html


@pytest.mark.parametrize("way", ["cacert", "capath", "SSL_CERT_FILE", "SSL_CERT_DIR", "insecure"])
def test_ways_to_trust(new_web, monkeypatch, way):
    web = new_web(tls=serving(authority("trusted/ca.pem").issue_cert("127.0.0.1")))
    subprocess.run([need_program("openssl"), "rehash", "trusted"], check=True)
    value = "trusted" if way in ("capath", "SSL_CERT_DIR") else "trusted/ca.pem"
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    if way.isupper():
        monkeypatch.setenv(way, value)
    urls = web.tree(3)
    assert set(crawl(web.url, **{} if way.isupper() else {way: way == "insecure" or value}).pages) == urls


@pytest.mark.parametrize("fault", ["stranger", "expired", "incomplete", "misnamed"])
def test_a_bad_certificate_is_named_and_not_retried(new_web, fault):
    root = authority()
    issuer = {"stranger": trustme.CA(), "incomplete": root.create_child_ca()}.get(fault, root)
    expiry = datetime(2020, 1, 1, tzinfo=UTC) if fault == "expired" else None
    certificate = issuer.issue_cert("other.test" if fault == "misnamed" else "127.0.0.1", not_after=expiry)
    del certificate.cert_chain_pems[1:]
    certificate.private_key_and_cert_chain_pem = trustme.Blob(
        certificate.private_key_pem.bytes() + certificate.cert_chain_pems[0].bytes()
    )
    context, greetings = serving(certificate), []
    context.sni_callback = lambda *_: greetings.append(1)
    web = new_web(tls=context)
    done = skitter("crawl", web.url, "--cacert", "ca.pem", code=1)
    assert "certificate" in done.stderr
    assert "--cacert" in done.stderr
    assert (len(greetings), web.log) == (1, [])


def test_http2(tmp_path):
    Path("index.html").write_text(html("Home", [*(f"{n}.html" for n in range(20)), "moved", "gone"]))
    for n in range(20):
        Path(f"{n}.html").write_text(html(f"Page {n}"))
    with nginx_with_http2(tmp_path, "gzip on; location /moved { return 301 /; }") as site:
        summary = crawl(site.url, cacert="ca.pem", host_concurrency=8).summary
        assert {protocol for _, _, protocol in site.requests()} == {"HTTP/2.0"}
    assert (summary.pages, summary.redirected, summary.failed) == (21, 1, 1)


def test_no_request_waits_behind_a_slow_one_that_is_still_connecting(new_web):
    context = serving(authority().issue_cert("127.0.0.1"))
    context.sni_callback = lambda *_: time.sleep(0.05)
    web, together = new_web(tls=context), threading.Barrier(3, timeout=10)

    def once_all_have_come(seen):
        together.wait()
        return Reply(200, {}, html(seen.path))

    urls = {web.url + name for name in "abc"}
    for name in "abc":
        web.replies(f"/{name}", once_all_have_come)
    options = {"ignore_robots": True, "sitemaps": False, "host_concurrency": 3, "retries": 0}
    assert set(crawl(sorted(urls), cacert="ca.pem", **options).pages) == urls


def test_a_client_certificate_goes_to_the_seeds_origins_only(new_web):
    issuer = authority()
    context = serving(issuer.issue_cert("127.0.0.1"))
    issuer.configure_trust(context)
    context.verify_mode = ssl.CERT_OPTIONAL
    seed, other, shown = new_web(tls=context), new_web(tls=context), {}
    for web in (seed, other):

        def answer(seen, web=web):
            shown[web] = bool(seen.socket.getpeercert())
            return Reply(200, {}, html(web.host, [other.url]))

        web.replies("/", answer)
    client = issuer.issue_cert("ada.test")
    client.cert_chain_pems[0].write_to_path("client.pem")
    client.private_key_pem.write_to_path("key.pem")
    options = {"cacert": "ca.pem", "scope": "any", "client_cert": "client.pem"}
    assert len(crawl(seed.url, client_key="key.pem", **options).pages) == 2
    assert shown == {seed: True, other: False}

    issuer.issue_cert("bob.test").private_key_pem.write_to_path("other.pem")
    for key, message in ((None, "cannot read"), ("other.pem", "does not belong"), ("none.pem", "not a file")):
        with pytest.raises(UsageError, match=message):
            crawl(seed.url, client_key=key, **options)
