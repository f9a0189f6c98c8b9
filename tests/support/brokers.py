"""Putting messages into each kind of broker, and reading them back, with its own client."""

from contextlib import closing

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
