"""`-o http://…`, against a receiver on loopback."""

import hmac
import json
import ssl
from pathlib import Path

import pytest
import trustme

import skitter as library
from support.command import skitter
from support.crawls import QUICK, STATE
from support.web import Reply, redirect


@pytest.fixture
def receiver(new_web):
    receiver = new_web()
    receiver.fallback = lambda seen: Reply(204)
    return receiver


def taken(receiver):
    return [r for seen in receiver.log if seen.status == 204 for r in json.loads(seen.body)["records"]]


def export(web, target):
    library.crawl(web.url, **QUICK).run()
    with library.open(STATE) as stored:
        return stored.export("pages", target)


def test_records_arrive_signed_and_no_secret_is_kept(web, receiver):
    urls = web.tree(4)
    path = "/hook/PATHSECRET?code=QUERY%2BSECRET&rows=10&&x"
    receiver.replies(path, Reply(503), Reply(204))
    target = f"http://ada:USERSECRET@{receiver.host}{path}&sync=true"
    done = skitter("crawl", web.url, "--delay", 0, "-v", "-o", target, "--webhook-secret", "KEYSECRET")
    assert {record["id"] for record in taken(receiver)} == urls
    for seen in receiver.log:
        assert seen.path == path and seen.headers["Authorization"].startswith("Basic ")
        assert (
            seen.headers["X-Skitter-Signature"]
            == "sha256=" + hmac.new(b"KEYSECRET", seen.body, "sha256").hexdigest()
        )
    assert "503" in done.stderr and "SECRET" not in done.stderr
    assert not any(b"SECRET" in file.read_bytes() for file in Path().iterdir())

    receiver.log.clear()
    web.replies("/p1", Reply(404))
    skitter("export", "pages", "-o", target)
    skitter("refresh", "-o", target)
    gone = web.origin + "/p1"
    assert taken(receiver) == [{"id": gone, "data": {"id": gone, "url": gone, "_op": "delete"}}]


@pytest.mark.parametrize("while_crawling", [True, False])
def test_retry_after_is_honoured_and_the_ids_stay(web, receiver, while_crawling):
    web.page("/")
    receiver.replies("/", Reply(429, {"Retry-After": "1"}), Reply(204))
    if while_crawling:
        assert not library.crawl(web.url, output=receiver.url, **QUICK).run().undelivered
    else:
        export(web, receiver.url)
    first, second = receiver.log
    assert first.body == second.body and second.started - first.ended >= 1


def test_a_batch_that_is_too_large_is_halved(web, receiver):
    urls = web.tree(9)
    receiver.fallback = lambda seen: Reply(413 if len(seen.body) > 1500 else 204)
    export(web, receiver.url)
    assert sorted(record["data"]["url"] for record in taken(receiver)) == sorted(urls)


@pytest.mark.parametrize(
    ("reply", "message"),
    [(Reply(401), "answered 401"), (Reply(413), "one record"), (redirect("/b", 307), "answered 307")],
)
def test_a_lasting_refusal_is_an_error(web, receiver, reply, message):
    web.page("/")
    receiver.replies("/", reply)
    with pytest.raises(library.OutputError, match=message):
        export(web, receiver.url)
    assert receiver.paths == ["/"]


def test_a_certificate_is_checked(web, new_web):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    receiver = new_web(tls=context)
    receiver.replies("/", Reply(204))
    web.page("/")
    with pytest.raises(library.OutputError, match="certificate"):
        export(web, receiver.url)
    library.crawl(web.url, output=receiver.url, cacert="ca.pem", **QUICK).run()
    assert [record["data"]["url"] for record in taken(receiver)] == [web.url]


def test_a_plugin_keeps_the_scheme(web, receiver, monkeypatch, tmp_path):
    Path("own-1.dist-info").mkdir()
    Path("own-1.dist-info/METADATA").write_text("Name: own\nVersion: 1\n")
    Path("own-1.dist-info/entry_points.txt").write_text("[skitter.outputs]\nhttp = own_http:Output\n")
    Path("own_http.py").write_text(
        "import pathlib\nclass Output:\n"
        "    def __init__(self, destination): pathlib.Path('target').write_text(destination.target)\n"
        "    open = write = close = lambda *_: {}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    web.page("/")
    export(web, receiver.url + "?rows=10")
    assert Path("target").read_text() == receiver.url + "?rows=10" and not receiver.log
