"""Putting messages into each kind of broker, and reading them back, with its own client."""

import socketserver
import struct
import threading
from contextlib import closing, contextmanager, suppress

import confluent_kafka
import redis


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
        topic = f"{server.url}/{name}?reconnect.backoff.max.ms=200"
        self.url = f"{topic}&message.timeout.ms=3000"
        self.seeds_url = (
            f"{topic}&group={name}&session.timeout.ms={server.session_ms}&heartbeat.interval.ms=250"
        )
        self._config = {"bootstrap.servers": server.brokers, "log_level": 0}

    def put(self, *messages):
        producer = confluent_kafka.Producer(self._config)
        for message in messages:
            producer.produce(self.name, message, partition=0)
        assert producer.flush(30) == 0

    def read(self):
        config = {"group.id": "reader", "enable.partition.eof": True, "enable.auto.commit": False}
        config["fetch.wait.max.ms"] = 10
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


@contextmanager
def sasl_broker(refuses):
    """Speaks Kafka's protocol as far as SASL. It `refuses` the password, or else hangs up before that."""
    versions, handshake, authenticate = 18, 17, 36

    class Broker(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError, struct.error):
                while True:
                    request = self.rfile.read(struct.unpack("!i", self.rfile.read(4))[0])
                    key, version = struct.unpack_from("!hh", request)
                    server.logins += key == handshake
                    if not (answer := self.answer(key, version)):
                        return
                    self.wfile.write(struct.pack("!i", 4 + len(answer)) + request[4:8] + answer)

        def answer(self, key, version):
            if key == versions:
                offered = [(versions, 0, 0), (handshake, 0, 1), (authenticate, 0, 0), (3, 0, 2)]
                listing = b"".join(struct.pack("!hhh", *one) for one in offered)
                return struct.pack("!hi", 35 if version else 0, len(offered)) + listing
            if key == handshake:
                return refuses and struct.pack("!hih5s", 0, 1, 5, b"PLAIN")
            text = b"Authentication failed: Invalid username or password"
            return struct.pack(f"!hh{len(text)}si", 58, len(text), text, 0)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Broker) as server:
        server.daemon_threads, server.logins, server.address = (
            True,
            0,
            f"127.0.0.1:{server.server_address[1]}",
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
