"""A Kafka topic: one JSON message a record, keyed by the record's id."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from skitter._io.clients import (
    ANSWER_SECONDS,
    CONNECT_SECONDS,
    is_kafka_cut_off,
    kafka_address,
    refused,
    unavailable,
)
from skitter._io.outputs.values import rows_of, to_json
from skitter._model.delivery import Bookmark, Destination, Record
from skitter._model.errors import OutputError, import_extra
from skitter._model.server_urls import bad_url

_FATAL = re.compile("AUTHENTICATION|AUTHORIZATION|TOO_LARGE|INVALID|TOPIC_EXCEPTION|UNSUPPORTED")


class KafkaTopic:
    def __init__(self, destination: Destination) -> None:
        self._kafka = import_extra("confluent_kafka", "kafka", "Kafka output")
        self._url, self._fields = destination.target, destination.fields
        self._topic, given = kafka_address(self._url)
        self._config: dict[str, Any] = {
            "enable.idempotence": True,
            "compression.type": "lz4",
            "message.timeout.ms": ANSWER_SECONDS * 1000 // 2,
            # The broker's own limit decides, after compression.
            "message.max.bytes": 1_000_000_000,
            "batch.size": 500_000,
            **given,
        }
        self._producer: Any = None
        self._faults: list[Any] = []

    def open(self, bookmark: Bookmark | None) -> bool:
        self._faults = []
        try:
            self._producer = self._kafka.Producer({**self._config, "error_cb": self._faults.append})
        except (self._kafka.KafkaException, ValueError, TypeError) as error:
            raise bad_url(self._url, error, "kafka") from None
        try:
            fault = self._producer.list_topics(self._topic, timeout=CONNECT_SECONDS).topics[self._topic].error
        except self._kafka.KafkaException as error:
            self._producer.poll(0)
            raise self._failure(error.args[0]) from None
        if fault and _FATAL.search(fault.name()):
            raise self._failure(fault)
        return bookmark is not None

    def write(self, records: Sequence[Record]) -> Bookmark:
        self._faults.clear()
        rejections: list[Any] = []

        def delivered(error: Any, message: Any) -> None:
            if error:
                rejections.append(error)

        try:
            for record, row in zip(records, rows_of(records, self._fields), strict=True):
                self._producer.produce(self._topic, to_json(row), record.id, on_delivery=delivered)
            waiting = self._producer.flush(ANSWER_SECONDS)
        except self._kafka.KafkaException as error:
            raise self._failure(error.args[0]) from None
        except BufferError as error:
            raise unavailable(self._url, error) from None
        if rejections:
            raise self._failure(rejections[0])
        if waiting:
            raise unavailable(self._url, f"{waiting} messages were not acknowledged")
        return {"sent": True}

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.purge(blocking=False)
            producer.flush(0)

    def _failure(self, fault: Any) -> OutputError:
        for error in (fault, *self._faults):
            if "TOO_LARGE" in error.name():
                return refused(
                    self._url, error.str(), "raise the topic's max.message.bytes, or trim --fields"
                )
            if _FATAL.search(error.name()) and not is_kafka_cut_off(error):
                return refused(self._url, error.str(), "check the URL, the password and the user's rights")
        return unavailable(self._url, fault.str())
