"""Queues at both ends: records out to them, and seeds in from them. One module, so one set of servers."""

import json
import time
import uuid
from contextlib import closing

import confluent_kafka
import pytest
import redis

from skitter._inputs.queues import is_queue, open_seed_queue
from skitter._rules.errors import OutputError, OutputUnavailableError, UsageError

pytestmark = pytest.mark.filterwarnings("ignore:BlockingConnection is deprecated")


class RedisStream:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = self.seeds_url = f"{server.url}?stream={name}"

    def put(self, *messages):
        with redis.from_url(self.server.url) as client:
            for message in messages:
                client.xadd(self.name, {"url": message})

    def read(self):
        with redis.from_url(self.server.url) as client:
            return [(entry[b"id"].decode(), entry[b"data"]) for _, entry in client.xrange(self.name)]


class RabbitQueue:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = self.seeds_url = f"{server.url}?queue={name}"

    def put(self, *messages):
        with self.server.connect() as connection:
            channel = connection.channel()
            channel.queue_declare(self.name, durable=True)
            channel.confirm_delivery()
            for message in messages:
                channel.basic_publish("", self.name, message)

    def read(self):
        with self.server.connect() as connection:
            channel = connection.channel()
            messages = iter(lambda: channel.basic_get(self.name), (None, None, None))
            return [(properties.message_id, body) for _, properties, body in messages]


class KafkaTopic:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = f"{server.url}/{name}?message.timeout.ms=3000"
        self.seeds_url = f"{server.url}/{name}?group={name}&session.timeout.ms=6000&heartbeat.interval.ms=500"
        self._config = {"bootstrap.servers": server.brokers, "log_level": 0}

    def put(self, *messages):
        producer = confluent_kafka.Producer(self._config)
        for message in messages:
            producer.produce(self.name, message, partition=0)
        assert producer.flush(30) == 0

    def read(self):
        config = {"group.id": "reader", "enable.partition.eof": True, "enable.auto.commit": False}
        with closing(confluent_kafka.Consumer(self._config | config)) as consumer:
            partitions = consumer.list_topics(self.name, 30).topics[self.name].partitions
            start = confluent_kafka.OFFSET_BEGINNING
            consumer.assign([confluent_kafka.TopicPartition(self.name, n, start) for n in partitions])
            found, unread = [], len(partitions)
            while unread:
                message = consumer.poll(30)
                if message.error():
                    unread -= 1
                else:
                    found.append((message.key().decode(), message.value()))
            return found


KINDS = {"redis_server": RedisStream, "rabbitmq": RabbitQueue, "kafka": KafkaTopic}


@pytest.fixture(params=KINDS)
def queue(request):
    server = request.getfixturevalue(request.param)
    yield KINDS[request.param](server, uuid.uuid4().hex)
    server.start()


def take(seeds, count):
    found, deadline = [], time.monotonic() + 60
    while len(found) < count and time.monotonic() < deadline:
        found += seeds.receive(count - len(found), 0.5)
    return found


def test_both_ends_outlast_a_broker_that_stops_and_returns(feed, queue, caplog):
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
    assert is_queue(url)
    assert not is_queue(f"{scheme}.txt")
    with pytest.raises(UsageError) as refusal:
        open_seed_queue(url)
    assert "hunter2" not in str(refusal.value)
