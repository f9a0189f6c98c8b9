"""Queues at both ends: records out to them, and seeds in from them. One module, so one set of servers."""

import json
import time
import uuid
from contextlib import closing, nullcontext

import pytest
import redis

import skitter as library
from skitter._io.inputs.queues import is_queue, open_seed_queue
from skitter._model.delivery import Record
from skitter._model.errors import OutputError, OutputUnavailableError, UsageError
from support.brokers import KINDS, RedisStream, sasl_broker
from support.command import rows, skitter, start, start_forked, wait_until
from support.killing import kill_repeatedly
from support.proxies import closed_port

pytestmark = pytest.mark.filterwarnings("ignore:BlockingConnection is deprecated")


@pytest.fixture(params=KINDS)
def queue(request):
    server = request.getfixturevalue(request.param)
    yield KINDS[request.param](server, uuid.uuid4().hex)
    server.start()


@pytest.fixture
def impatient_kafka(monkeypatch):
    """Opening a topic waits out its whole time limit when the broker does not let it in."""
    monkeypatch.setattr("skitter._io.outputs.kafka.CONNECT_SECONDS", 2)


def take(seeds, count):
    found, deadline = [], time.monotonic() + 60
    while len(found) < count and time.monotonic() < deadline:
        found += seeds.receive(count - len(found), 0.5)
    return found


def test_both_ends_outlast_a_broker_that_stops_and_returns(feed, queue, caplog, impatient_kafka):
    inbox = type(queue)(queue.server, f"{queue.name}-seeds")
    inbox.put("https://a.test/before")
    output = feed.output(queue.url)
    with closing(open_seed_queue(inbox.seeds_url)) as seeds:
        assert take(seeds, 1) == ["https://a.test/before"]
        assert not output.open(None)
        bookmark = output.write(feed.items({"n": 0, "text": "\ud800"}))

        queue.server.stop()
        with pytest.raises(OutputUnavailableError):
            output.write(feed.items({"n": 1}, start=1))
        output.close()
        with pytest.raises(OutputUnavailableError):
            output.open(bookmark)
        output.close()
        assert seeds.receive(10, 1) == []
        seeds.acknowledge()
        assert "trying again" in caplog.text

        queue.server.start()
        assert feed.send(output, feed.items({"n": 1}, start=1), after=bookmark)[0]
        inbox.put("https://a.test/after")
        assert any(take(seeds, 1) == ["https://a.test/after"] for _ in range(2))
    assert {key: json.loads(body) for key, body in queue.read()} == {
        "item-0": {"n": 0, "text": "\ufffd"},
        "item-1": {"n": 1},
    }


def test_only_unacknowledged_seeds_come_again(queue):
    queue.put("https://a.test/1\n", '{"url": "https://a.test/2"}', '{"url": 3}', b"\xff", "https://a.test/5")
    with closing(open_seed_queue(queue.seeds_url)) as seeds:
        assert take(seeds, 4) == ["https://a.test/1", "https://a.test/2", '{"url": 3}', "\ufffd"]
        seeds.acknowledge()
        assert take(seeds, 1) == ["https://a.test/5"]
    with closing(open_seed_queue(queue.seeds_url)) as seeds:
        assert take(seeds, 1) == ["https://a.test/5"]
        assert seeds.receive(10, 0) == []


@pytest.mark.parametrize("queue", ["redis_server", "rabbitmq"], indirect=True)
def test_a_seed_queue_that_does_not_exist_yet_is_created(queue, caplog):
    with closing(open_seed_queue(queue.seeds_url)) as seeds:
        assert seeds.receive(1, 0.1) == []
        queue.put("https://a.test/")
        assert take(seeds, 1) == ["https://a.test/"]
    assert "trying again" not in caplog.text


def test_what_a_dead_redis_consumer_held_is_reclaimed(redis_server):
    stream = RedisStream(redis_server, "orphans")
    stream.put("https://a.test/")
    with redis.from_url(redis_server.url, protocol=2) as client:
        client.xgroup_create("orphans", "skitter", id="0")
        [[_, [(entry, _)]]] = client.xreadgroup("skitter", "dead", {"orphans": ">"})
        with closing(open_seed_queue(stream.url)) as seeds:
            assert seeds.receive(1, 0.1) == []
            client.xclaim("orphans", "skitter", "dead", 0, [entry], idle=60_000)
            assert take(seeds, 1) == ["https://a.test/"]


@pytest.mark.parametrize("fixture", ["redis_server", "rabbitmq"])
def test_a_wrong_password_is_fatal_and_not_shown(feed, request, fixture):
    url = request.getfixturevalue(fixture).url.replace("guest:guest@", "").replace("//", "//me:hunter2@")
    with pytest.raises(OutputError) as writing:
        feed.send(feed.output(url))
    with pytest.raises(UsageError) as reading:
        open_seed_queue(url)
    assert writing.type is OutputError
    assert "hunter2" not in f"{writing.value} {reading.value}"


def test_a_redis_key_of_another_type_is_refused(feed, redis_server):
    with redis.from_url(redis_server.url) as client:
        client.set("taken", "x")
    with pytest.raises(OutputError, match="not a stream"):
        feed.send(feed.output(f"{redis_server.url}?stream=taken"))
    with pytest.raises(UsageError, match="WRONGTYPE"):
        open_seed_queue(f"{redis_server.url}?stream=taken")


def test_rabbitmq_never_drops_a_record_in_silence(feed, rabbitmq):
    output = feed.output(f"{rabbitmq.url}?queue=small")
    with rabbitmq.connect() as connection:
        channel = connection.channel()
        channel.queue_declare("small", arguments={"x-max-length": 1, "x-overflow": "reject-publish"})
        with pytest.raises(OutputUnavailableError):
            feed.send(output, *(feed.items({"n": n}) for n in range(3)))
        output.open(None)
        channel.queue_delete("small")
    with pytest.raises(OutputUnavailableError, match="deleted"):
        output.write(feed.items({"n": 1}))
    output.close()
    with pytest.raises(OutputError, match="message size") as refusal:
        feed.send(output, feed.items({"text": "x" * 2_000_000}))
    assert refusal.type is OutputError


@pytest.mark.parametrize("scheme", ["redis", "amqp", "kafka"])
def test_a_bad_seed_queue_url_is_refused_without_its_password(scheme):
    url = f"{scheme}://me:hunter2/x@127.0.0.1:1/0"
    assert is_queue(f"{scheme}://127.0.0.1:1/0")
    assert not is_queue(f"{scheme}.txt")
    with pytest.raises(UsageError) as refusal:
        open_seed_queue(url)
    assert "hunter2" not in str(refusal.value)


def test_no_state_is_named_after_a_seed_queues_password(tmp_path):
    with pytest.raises(UsageError, match="ends it early"):
        library.crawl(input="redis://:hunter#2@127.0.0.1:1", state="auto").run()
    assert list(tmp_path.iterdir()) == []


def delivered(queue):
    """Each id's URL. A record that comes twice must be the same record."""
    messages = {(record_id, json.loads(body)["url"]) for record_id, body in queue.read()}
    assert len(messages) == len(dict(messages))
    return sorted(dict(messages).values())


def test_a_crawl_that_is_killed_delivers_every_page_with_a_stable_id(queue, web):
    urls = web.tree(200, wait=0.01)
    words = ("crawl", web.url, "--delay", 0, "-o", queue.url)
    kill_repeatedly(words, lambda: len(web.log), len(urls), 3, seed=4)
    skitter(*words)
    assert delivered(queue) == sorted(urls)


def test_a_crawl_outlasts_a_broker_that_goes_away(queue, web):
    urls = web.tree(40)
    queue.server.stop()
    words = ("crawl", web.url, "--delay", 0, "-o", queue.url)
    assert "nothing is lost" in skitter(*words, "--max-wait", "1s", "--max-pages", 20, code=4).stderr
    process = start_forked(*words, "--max-wait", "5m", "--max-pages", 40)
    wait_until(lambda: len(web.paths) == 40)
    queue.server.start()
    assert "is back" in process.communicate()[1]
    assert process.returncode == 0
    assert delivered(queue) == sorted(urls)


def test_a_service_crawls_the_seeds_that_come_and_loses_none_to_a_kill(queue, web):
    urls = sorted(web.tree(30, fanout=0, wait=0.05))
    words = ("crawl", "-i", queue.seeds_url, "--delay", 0, "-o", "p.jsonl")
    queue.put(*urls[:15], "not a url")
    process = start_forked(*words)
    wait_until(lambda: len(web.paths) > 3)
    process.kill()
    process.communicate()
    queue.put(*urls[15:])
    process = start(*words)
    wait_until(lambda: len(web.hits) == len(urls))
    process.terminate()
    process.communicate()
    assert process.returncode == 143
    assert sorted(row["url"] for row in rows("p.jsonl")) == urls


@pytest.mark.parametrize("command", ["crawl", "export"])
def test_a_full_rabbitmq_queue_gets_each_record_once(rabbitmq, web, command):
    urls, name, got = web.tree(30), uuid.uuid4().hex, []
    skitter("crawl", web.url, "--delay", 0, "--fields", "url")
    words = ("crawl",) if command == "crawl" else ("export", "pages", "--fields", "url")
    with rabbitmq.connect() as connection:
        channel = connection.channel()
        channel.queue_declare(name, arguments={"x-max-length": 7, "x-overflow": "reject-publish"})
        with start_forked(*words, "-o", f"{rabbitmq.url}?queue={name}") as writer:
            while (is_running := writer.poll() is None) | bool(
                body := channel.basic_get(name, auto_ack=True)[2]
            ):
                got += [json.loads(body)["url"]] if body else []
                time.sleep(0.01 * is_running)
    assert (sorted(got), writer.returncode) == (sorted(urls), 0)


@pytest.mark.parametrize("option", ["", "&sync=false"])
def test_a_queue_with_less_room_than_a_page_gets_each_chunk_once(web, rabbitmq, option):
    name, messages = f"narrow{len(option)}", []

    def run(*words):
        with start_forked(
            *words, "--delay", 0, "-o", f"{rabbitmq.url}?queue={name}&rows=chunks{option}"
        ) as writer:
            while (is_running := writer.poll() is None) | bool(
                body := channel.basic_get(name, auto_ack=True)[2]
            ):
                messages.extend([json.loads(body)] if body else [])
                time.sleep(0.01 * is_running)
        assert writer.returncode == 0
        return [(row["id"],) for row in map(json.loads, skitter("export", "chunks").stdout.splitlines())]

    def publish(word):
        web.file("/", "".join(f"# Part {n}\n\n{word} {n}.\n\n" for n in range(7)), "text/markdown")

    with rabbitmq.connect() as connection:
        channel = connection.channel()
        channel.queue_declare(name, arguments={"x-max-length": 3, "x-overflow": "reject-publish"})
        publish("Old")
        old = run("crawl", web.url)
        publish("New")
        new = run("refresh")
    assert len(old) == len(new) == 7
    assert sorted((m["id"],) for m in messages if m.get("_op") != "delete") == sorted(old + new)
    assert sorted((m["id"],) for m in messages if m.get("_op") == "delete") == ([] if option else sorted(old))


def test_a_row_that_changes_while_a_queue_is_full_is_sent_again(feed, rabbitmq):
    output = feed.output(f"{rabbitmq.url}?queue=light")
    with rabbitmq.connect() as connection, closing(output):
        channel = connection.channel()
        channel.queue_declare("light", arguments={"x-max-length-bytes": 99, "x-overflow": "reject-publish"})
        output.open(None)
        with pytest.raises(OutputUnavailableError, match="full"):
            output.write([Record("a", {"text": "x" * 100}), Record("b", {"text": "old"})])
        output.write([Record("b", {"text": "new"})])
        bodies = [channel.basic_get("light", auto_ack=True)[2] for _ in range(2)]
    assert [json.loads(body)["text"] for body in bodies] == ["old", "new"]


def test_seeds_come_from_a_rabbitmq_stream(rabbitmq):
    with rabbitmq.connect() as connection:
        channel = connection.channel()
        channel.queue_declare("log", durable=True, arguments={"x-queue-type": "stream"})
        channel.confirm_delivery()
        channel.basic_publish("", "log", "https://a.test/early")
        with closing(open_seed_queue(f"{rabbitmq.url}?queue=log")) as seeds:
            assert take(seeds, 1) == ["https://a.test/early"]
            seeds.acknowledge()
            channel.basic_publish("", "log", "https://a.test/late")
            assert take(seeds, 1) == ["https://a.test/late"]


def test_a_redis_replica_without_its_master_is_waited_for(feed, redis_server):
    queue = RedisStream(redis_server, uuid.uuid4().hex)
    queue.put("https://a.test/")
    output = feed.output(queue.url)
    with redis.from_url(redis_server.url) as admin, closed_port() as nobody:
        admin.config_set("replica-serve-stale-data", "no")
        admin.replicaof(*nobody.split(":"))
        try:
            with pytest.raises(OutputUnavailableError, match="MASTER is down"):
                output.open(None)
            seeds = open_seed_queue(queue.url)
            assert seeds.receive(1, 0.1) == []
        finally:
            admin.replicaof("NO", "ONE")
    with closing(seeds):
        assert take(seeds, 1) == ["https://a.test/"]


@pytest.mark.parametrize("refuses", [False, True])
def test_kafka_s_login_is_fatal_only_if_the_broker_refuses_it(feed, refuses, impatient_kafka):
    with sasl_broker(refuses) as broker:
        url = f"kafka://ann:pw@{broker.address}/topic?security.protocol=SASL_PLAINTEXT"
        with pytest.raises(OutputError) as failure:
            feed.output(url).open(None)
        assert isinstance(failure.value, OutputUnavailableError) != refuses and broker.logins
        with closing(open_seed_queue(url)) as seeds, pytest.raises(UsageError) if refuses else nullcontext():
            logins = broker.logins + 3
            wait_until(lambda: seeds.receive(1, 0.1) or (broker.logins >= logins and not refuses))
