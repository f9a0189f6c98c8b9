"""Seeds from a Kafka topic. The group's offsets move only on acknowledgement."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from skitter._io.clients import is_kafka_cut_off, kafka_address
from skitter._io.inputs.queues.broker import GROUP, BrokerUnavailableError
from skitter._model.errors import UsageError, import_extra
from skitter._model.server_urls import bad_url, describe, take_option

_FATAL = re.compile("AUTHENTICATION|AUTHORIZATION|TOPIC_EXCEPTION|FATAL")


class KafkaSeeds:
    def __init__(self, url: str) -> None:
        self._kafka = import_extra("confluent_kafka", "kafka", "reading seeds from Kafka")
        self._url = url
        address, group = take_option(url, "group", GROUP)
        topic, given = kafka_address(address)
        self._faults: list[Any] = []
        config: dict[str, Any] = {
            "group.id": group,
            "auto.offset.reset": "earliest",
            "session.timeout.ms": 10_000,
            "topic.metadata.refresh.interval.ms": 10_000,
            **given,
            "enable.auto.commit": False,
            "error_cb": self._faults.append,
        }
        try:
            self._consumer = self._kafka.Consumer(config)
            self._consumer.subscribe([topic])
        except (self._kafka.KafkaException, ValueError, TypeError) as error:
            raise bad_url(url, error, "kafka") from None
        # The offset after the last seed that was handed out, by topic and partition.
        self._unacknowledged: dict[tuple[str, int], int] = {}

    def connect(self) -> None:
        """librdkafka connects and reconnects in its own threads."""

    def fetch(self, limit: int, timeout: float) -> list[bytes]:
        messages = []
        try:
            # `consume` alone would wait out the timeout to fill its batch.
            if (first := self._consumer.poll(timeout)) is not None:
                messages.append(first)
                messages += self._consumer.consume(min(limit - 1, 100_000), 0)
        except self._kafka.KafkaException as error:
            self._faults.append(error.args[0])
        faults = [*self._faults, *(message.error() for message in messages if message.error())]
        self._faults.clear()
        for fault in faults:
            if _FATAL.search(fault.name()) and not is_kafka_cut_off(fault):
                raise UsageError(describe(self._url, fault.str()), "check the password and the user's rights")
        messages = [message for message in messages if not message.error()]
        if faults and not messages:
            raise BrokerUnavailableError(faults[0].str())
        self._unacknowledged |= {(each.topic(), each.partition()): each.offset() + 1 for each in messages}
        return [message.value() or b"" for message in messages]

    def acknowledge(self) -> None:
        if self._unacknowledged:
            # Without offsets, librdkafka would read them later, when they may include seeds fetched since.
            offsets = [self._kafka.TopicPartition(*key, end) for key, end in self._unacknowledged.items()]
            # A synchronous commit waits long for a broker that is gone. A lost one only repeats seeds.
            try:
                self._consumer.commit(offsets=offsets, asynchronous=True)
            except self._kafka.KafkaException as error:
                raise BrokerUnavailableError(error.args[0].str()) from None
            self._unacknowledged = {}

    def close(self) -> None:
        with suppress(self._kafka.KafkaException):
            self._consumer.close()
