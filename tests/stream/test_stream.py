import asyncio
import base64
import gzip
import hashlib
import json
import os
import random
import signal
import socket
import sqlite3
import ssl
import sys
import threading
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
import zstandard

from skitter import stream
from skitter._model.errors import MissingExtraError, OutputError, StreamError, UsageError
from support import proxies
from support.command import rows, skitter, start, wait_until
from support.web import Reply, redirect

SSE = {"Content-Type": "text/event-stream"}


def events(web, last, gap=0.0):
    """Numbered events that honour Last-Event-ID, and 204 after the last."""

    def answer(seen):
        first = int(seen.headers.get("Last-Event-ID", 0)) + 1
        if first > last:
            return Reply(204)
        seen.socket.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\nretry: 10\n\n")
        for n in range(first, last + 1):
            seen.socket.sendall(b"id: %d\ndata: %d\n\n" % (n, n))
            time.sleep(gap)
        return None

    web.replies("/", answer)


def numbers(records):
    return [int(record["data"]) for record in records]


@pytest.fixture
def sockets():
    """Starts a `websockets` server, and gives its URL."""
    from websockets.sync.server import serve

    servers = []

    def listen(handler, **options):
        servers.append(serve(handler, "127.0.0.1", 0, **options))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"{'wss' if 'ssl' in options else 'ws'}://127.0.0.1:{servers[-1].socket.getsockname()[1]}/"

    yield listen
    for server in servers:
        server.shutdown()


def test_sse_starlette_is_read_across_reconnections():
    import uvicorn
    from sse_starlette import EventSourceResponse

    async def app(scope, receive, send):
        last = int(dict(scope["headers"]).get(b"last-event-id", 0))
        two = [{"event": "tick", "id": str(n), "data": f"{n}\n茶", "retry": 10} for n in (last + 1, last + 2)]
        await EventSourceResponse(iter(two))(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            records = list(stream(f"http://127.0.0.1:{listener.getsockname()[1]}/", max_items=5))
        finally:
            server.should_exit = True
            thread.join()
    assert records == [{"event": "tick", "id": str(n), "data": f"{n}\n茶"} for n in range(1, 6)]


def test_a_cut_event_is_asked_for_again_after_the_servers_pause(web):
    cut = Reply(200, SSE, "retry: 300\nid: 1\ndata: 1\n\nid: 2\ndata: 2")
    web.replies("/", cut, Reply(503), Reply(200, SSE, "id: 2\ndata: 2\n\n"), Reply(204))
    assert numbers(stream(web.url)) == [1, 2]
    assert [seen.headers["Last-Event-ID"] for seen in web.log] == [None, "1", "1", "2"]
    assert min(web.gaps()) >= 0.3


def test_websocket_subscribes_on_each_connection_and_answers_pings(sockets):
    greetings = []

    def handler(peer):
        greetings.append(peer.recv())
        if len(greetings) == 1:
            peer.send(["frag", "mented 茶"])
            peer.send([b"\x00", b"\xff"])
            peer.close(1012)
        elif peer.ping().wait(10) and peer.ping(b"").wait(10):
            peer.send("")
            peer.send("x" * 300_000)

    records = list(stream(sockets(handler), send="hello", retry_delay=0))
    assert greetings == ["hello", "hello"]
    assert [tuple(record.values()) for record in records] == [
        ("text", "fragmented 茶"),
        ("binary", "AP8="),
        ("text", ""),
        ("text", "x" * 300_000),
    ]


def frame(first, payload):
    size = bytes([len(payload)]) if len(payload) < 126 else b"\x7e" + len(payload).to_bytes(2)
    return bytes([first]) + size + payload


def upgrade(seen):
    key = seen.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    head = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    return head + b"Sec-WebSocket-Accept: %b\r\n\r\n" % base64.b64encode(hashlib.sha1(key.encode()).digest())


@pytest.mark.parametrize("seed", range(6))
def test_websocket_gives_the_same_records_however_it_is_split(web, seed):
    rng, text = random.Random(seed), "茶".encode() * 50
    frames = [frame(0x01, text[:4]), frame(0x89, b"ping"), frame(0x00, b""), frame(0x80, text[4:])]
    frames += [frame(0x8A, b"pong"), frame(0x02, b"\x00"), frame(0x80, b"\xff"), frame(0x88, b"\x03\xe8")]

    def answer(seen):
        data = upgrade(seen) + b"".join(frames)
        cuts = sorted(rng.sample(range(len(data)), seed * 20))
        seen.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for begin, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
            seen.socket.sendall(data[begin:end])
            time.sleep(0.001)
        while seen.socket.recv(100):
            pass

    web.replies("/", answer)
    records = list(stream(f"ws://{web.host}/", retries=0))
    assert records == [{"type": "text", "data": "茶" * 50}, {"type": "binary", "data": "AP8="}]


def test_a_cut_websocket_drops_half_a_message_and_backs_off(web):
    def cut(seen):
        seen.socket.sendall(upgrade(seen) + frame(0x81, b"1") + frame(0x01, b"half"))

    web.replies("/", cut, Reply(503))
    records = []
    with pytest.raises(StreamError, match="after record 1: the server answers 503"):
        records.extend(stream(f"ws://{web.host}/", retry_delay=0.1, retries=3))
    assert numbers(records) == [1]
    assert len(web.log) == 4
    assert web.gaps()[-1] >= 0.2


def test_a_websocket_that_refuses_us_is_not_asked_again(sockets):
    peers = []
    url = sockets(lambda peer: (peers.append(peer), peer.close(1008, "bad key")))
    with pytest.raises(StreamError, match="code 1008 bad key"):
        stream(url).run()
    assert len(peers) == 1


@pytest.fixture
def context():
    """A server's side of TLS, which ca.pem vouches for."""
    import trustme

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    return context


@pytest.mark.parametrize(("scheme", "program"), [("http", proxies.tinyproxy), ("socks5", proxies.microsocks)])
def test_streams_go_through_a_proxy(sockets, web, context, scheme, program):
    def tell_address(peer):
        peer.send(peer.remote_address[0])

    web.replies("/", lambda seen: Reply(200, SSE, f"data: {seen.socket.getpeername()[0]}\n\n"))
    # The proxy's 200 to CONNECT must not pass for the server's answer.
    locked = sockets(tell_address, ssl=context, process_request=lambda peer, _: peer.respond(403, "[1]"))
    with program("127.0.0.9") as address:
        proxy = f"{scheme}://{proxies.USER}:{proxies.PASSWORD}@{address}"
        options = {"proxy": proxy, "cacert": "ca.pem", "retries": 0}
        for url in (web.url, sockets(tell_address), sockets(tell_address, ssl=context)):
            assert [record["data"] for record in stream(url, **options)] == ["127.0.0.9"]
        with pytest.raises(StreamError, match="answers 403"):
            stream(locked.replace("wss", "https"), **options).run()
        with pytest.raises(StreamError, match="proxy") as refusal:
            stream(locked, **options | {"proxy": proxy.replace(proxies.PASSWORD, "mistyped")}).run()
        assert "mistyped" not in str(refusal.value)


def test_an_async_loop_gets_records_before_the_body_ends(web):
    got_one = threading.Event()

    def answer(seen):
        seen.socket.sendall(b'HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\n{"results": [{"n": 1}')
        if got_one.wait(50):
            seen.socket.sendall(b', {"n": 2}]}')

    async def read():
        async for record in stream(web.url, path="results.item"):
            got_one.set()
            records.append(record)

    records = []
    web.replies("/", answer)
    asyncio.run(read())
    assert records == [{"n": 1}, {"n": 2}]


def test_secure_websocket_after_a_redirect_and_its_size_limit(sockets, web, context):
    web.replies("/", redirect(sockets(lambda peer: (peer.send("1"), peer.send(["x" * 60] * 2)), ssl=context)))
    flags = ["--cacert", "ca.pem", "--allow-private", "--max-record-size", 100]
    done = skitter("stream", f"ws://{web.host}/", *flags, code=1)
    assert numbers(rows(done)) == [1]
    assert "after record 1: a message is larger than 100 bytes" in done.stderr


@pytest.mark.parametrize(
    ("pack", "headers"),
    [
        (bytes, {}),
        (gzip.compress, {}),
        (zstandard.compress, {}),
        (gzip.compress, {"Content_Encoding": "gzip"}),
        (lambda data: gzip.compress(zstandard.compress(data)), {"Content_Encoding": "gzip"}),
    ],
)
def test_bodies_are_unpacked_and_told_apart(web, pack, headers):
    items = [{"n": str(n)} for n in range(3000)]
    xml = "<r>" + "".join(f"<i><n>{n}</n></i>" for n in range(3000)) + "</r>"
    for body in (json.dumps(items), "\n".join(map(json.dumps, items)), xml):
        web.file("/", pack(body.encode()), "application/octet-stream", **headers)
        assert list(stream(web.url)) == items


def test_a_cut_body_delivers_what_came_and_exits_1(web):
    web.replies(
        "/", lambda seen: seen.socket.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n[1, 2, 3")
    )
    done = skitter("stream", web.url, "-o", "out.json", code=1)
    assert json.loads(Path("out.json").read_text()) == [{"value": 1}, {"value": 2}]
    assert "failed after record 2" in done.stderr
    assert len(web.log) == 1


def test_redirects_are_guarded_and_secrets_stay_with_their_origin(web, new_web):
    other = new_web("127.0.0.2")
    web.replies("/", redirect(other.url))
    other.file("/", "[1]", "application/json")
    with pytest.raises(StreamError, match="private address"):
        list(stream(web.url))
    assert not other.log
    assert list(stream(f"http://me:pw@{web.host}/", allow_private=True, header="X-Key: k", cookie="a=b"))
    for name in ("X-Key", "Cookie", "Authorization"):
        assert web.log[-1].headers[name]
        assert not other.log[0].headers[name]


def quiet_after_one(seen):
    seen.socket.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata:1\n\n")
    seen.socket.recv(1)


def test_silence_and_budgets_end_a_stream(web):
    web.replies("/", quiet_after_one)
    with pytest.raises(StreamError, match=r"after record 1: silent for 2s"):
        list(stream(web.url, idle_timeout=2, retries=0))
    assert stream(web.url, max_time=0.3).run().stopped_by == "max_time"


def test_a_slow_stream_reaches_outputs_at_once_and_stops_on_a_signal(web):
    web.replies("/", quiet_after_one)
    with open("out.csv", "w") as stdout, start("stream", web.url, "-f", "csv", stdout=stdout) as process:
        try:
            wait_until(lambda: Path("out.csv").read_text() == "event,id,data\nmessage,,1\n")
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 143


def test_a_slow_loop_slows_the_socket_and_leaving_it_frees_everything(web):
    sent = count()

    def flood(seen):
        seen.socket.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\n\r\n")
        while next(sent) < 2000:
            seen.socket.sendall(b'"%b"\n' % (b"x" * 100_000))

    async def read_one():
        async for _ in stream(web.url):
            await asyncio.sleep(0.5)
            break

    web.replies("/", flood)
    descriptors = len(os.listdir("/dev/fd"))
    asyncio.run(read_one())
    assert next(sent) < 1000
    assert next(iter(stream(web.url)))
    assert not [thread for thread in threading.enumerate() if thread.name == "skitter-stream"]
    wait_until(lambda: len(os.listdir("/dev/fd")) <= descriptors, 10)


def test_each_event_is_written_once_across_kills(web, state):
    events(web, 600, gap=0.002)
    words, out = ["stream", web.url, "--state", state, "-o", "out.jsonl"], Path("out.jsonl")
    for size in (1000, 6000, 12_000):
        with start(*words) as process:
            try:
                wait_until(lambda size=size: out.exists() and out.stat().st_size > size)
            finally:
                process.kill()
    skitter(*words)
    assert numbers(rows(out)) == list(range(1, 601))


def test_a_loop_goes_on_where_it_was_left(web, state):
    events(web, 50)
    assert numbers([next(iter(stream(web.url, state=state)))]) == [1]
    assert numbers(stream(web.url, state=state, max_items=3)) == [2, 3, 4]
    assert numbers(stream(web.url, state=state)) == list(range(5, 51))
    assert numbers(stream(web.url, state=state, fresh=True, max_items=1)) == [1]


def test_a_stream_state_is_not_taken_for_a_crawl(web, state):
    events(web, 3)
    assert numbers(stream(web.url, state=state, max_items=1)) == [1]
    for words in (["crawl", web.url], ["status"], ["report"]):
        assert "holds a stream, not a crawl" in skitter(*words, "--state", state, code=2).stderr
    assert numbers(stream(web.url, state=state)) == [2, 3]


def test_the_state_drops_what_is_delivered_and_so_never_empties_a_file(web):
    events(web, 9)
    options = {"state": "s.skitter", "output": "out.jsonl", "max_items": 3}
    stream(web.url, **options).run()
    with closing(sqlite3.connect("s.skitter")) as db:
        assert not db.execute("SELECT * FROM items").fetchall()
    with pytest.raises(OutputError, match="untouched"):
        stream(web.url, fields="data", **options).run()
    os.rename("out.jsonl", "rotated.jsonl")
    stream(web.url, **options).run()
    assert numbers(rows("rotated.jsonl") + rows("out.jsonl")) == [1, 2, 3, 4, 5, 6]


def test_parquet_keeps_the_events_of_earlier_runs(web):
    parquet = pytest.importorskip("pyarrow.parquet")
    events(web, 9)
    for _ in range(2):
        stream(web.url, state="s.skitter", output=["out.parquet", "out.sqlite"], max_items=2).run()
    assert numbers(parquet.read_table("out.parquet").to_pylist()) == [1, 2, 3, 4]


def test_what_cannot_work_is_refused(web, monkeypatch):
    web.file("/", "[1]", "application/json")
    for options in ({"output": "out.warc"}, {"send": "hello"}, {"protocol": "xml", "state": "s.skitter"}):
        with pytest.raises(UsageError):
            stream(web.url, **options).run()
    assert not web.log
    Path("dump.json").touch()
    with pytest.raises(UsageError, match="is a file"):
        stream("dump.json")
    with pytest.raises(UsageError, match="cannot be resumed"):
        stream(web.url, state="s.skitter").run()
    with pytest.raises(StreamError, match="answers 404"):
        stream(web.url + "missing").run()
    monkeypatch.setitem(sys.modules, "ijson", None)
    with pytest.raises(MissingExtraError) as refusal:
        stream(web.url).run()
    assert "ijson" in refusal.value.hint


@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.csv", "out.parquet"])
def test_a_run_that_fails_before_its_first_record_keeps_the_last_runs_file(web, name):
    web.file("/good", '{"n": 1}', "application/x-ndjson")
    web.file("/bad", "{oops", "application/x-ndjson")
    web.file("/none", "", "application/x-ndjson")
    stream(web.origin + "/good", output=name).run()
    before = Path(name).read_bytes()
    for path in ("/missing", "/bad"):
        with pytest.raises(StreamError):
            stream(web.origin + path, output=name).run()
        assert Path(name).read_bytes() == before
    stream(web.origin + "/good", output=name).run()
    assert Path(name).read_bytes() == before
    stream(web.origin + "/none", output=name).run()
    assert Path(name).read_bytes() != before


@pytest.mark.parametrize(
    ("body", "example"), [('{"a": [1]}', "results.item"), ("<a><b/></a>", "channel/item")]
)
def test_a_path_that_matches_nothing_is_told_its_form(web, caplog, body, example):
    web.file("/", body, "text/plain")
    assert list(stream(web.url, path="$.a[*]")) == []
    assert caplog.messages[-1].endswith(example)
