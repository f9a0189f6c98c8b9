"""A durable RabbitMQ queue: one persistent JSON message a record, whose `message_id` is the record's id."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from typing import Any

from skitter._io.clients import (
    AMQP_REFUSALS,
    ANSWER_SECONDS,
    CONNECT_SECONDS,
    amqp_channel,
    amqp_parameters,
    refused,
    unavailable,
)
from skitter._io.outputs.values import rows_of, to_json
from skitter._model.delivery import Bookmark, Destination, Record
from skitter._model.errors import PartlyWrittenError, import_extra
from skitter._model.server_urls import describe, take_option

_MAX_ID_BYTES = 255
# An id and a body, since a synced row may have changed or gone by the next try.
_Message = tuple[str, bytes]


class AmqpQueue:
    def __init__(self, destination: Destination) -> None:
        self._pika = import_extra("pika", "amqp", "RabbitMQ output")
        self._url, self._fields = destination.target, destination.fields
        address, self._queue = take_option(self._url, "queue", destination.kind)
        self._parameters = amqp_parameters(self._pika, self._url, address, CONNECT_SECONDS, ANSWER_SECONDS)
        self._parameters.blocked_connection_timeout = ANSWER_SECONDS
        self._connection: Any = None
        # What the broker has confirmed, in a batch of which it has refused others.
        self._accepted: set[_Message] = set()

    def open(self, bookmark: Bookmark | None) -> bool:
        with self._talking():
            self._connection = self._pika.BlockingConnection(self._parameters)
            self._channel = amqp_channel(self._pika, self._connection, self._queue)
            self._returned = False
            self._channel.add_on_return_callback(self._on_return)
            self._unconfirmed: dict[int, _Message] = {}
            self._tags = count(1)
            # The blocking channel's own confirms cost a round trip, and a write to the broker's disk, a message.
            self._channel._impl.confirm_delivery(self._on_confirm, lambda _: None)
            self._channel.queue_declare(self._queue, passive=True)
        self._used_at = time.monotonic()
        return bookmark is not None

    def write(self, records: Sequence[Record]) -> Bookmark:
        # No heartbeat is sent between batches, so the broker drops a connection that was idle.
        if time.monotonic() - self._used_at > ANSWER_SECONDS:
            self.close()
            self.open(None)
        rows = rows_of(records, self._fields)
        messages = [(record.id, to_json(row)) for record, row in zip(records, rows, strict=True)]
        self._accepted.intersection_update(messages)
        with self._talking():
            for key, body in messages:
                if (key, body) in self._accepted:
                    continue
                self._unconfirmed[next(self._tags)] = key, body
                properties = self._pika.BasicProperties(
                    content_type="application/json", delivery_mode=2, message_id=_message_id(key)
                )
                self._channel.basic_publish("", self._queue, body, properties, mandatory=True)
            self._await_confirms()
        if self._returned:
            self._accepted.clear()
            raise unavailable(self._url, f"the queue {self._queue} was deleted")
        self._used_at = time.monotonic()
        taken = [*takewhile(self._accepted.__contains__, messages)]
        self._accepted.difference_update(taken)
        if len(taken) < len(records):
            raise PartlyWrittenError(describe(self._url, f"the queue {self._queue} is full"), len(taken))
        return {"sent": True}

    def _await_confirms(self) -> None:
        deadline = time.monotonic() + ANSWER_SECONDS
        while self._unconfirmed:
            if time.monotonic() > deadline:
                raise TimeoutError("the broker confirms no message")
            self._connection.process_data_events(1)
            if not self._channel.is_open:
                raise self._channel._closing_reason
        self._connection.process_data_events(0)

    def _on_confirm(self, frame: Any) -> None:
        confirm = frame.method
        tags = (
            [t for t in self._unconfirmed if t <= confirm.delivery_tag]
            if confirm.multiple
            else [confirm.delivery_tag]
        )
        answered = [self._unconfirmed.pop(tag) for tag in tags if tag in self._unconfirmed]
        if isinstance(confirm, self._pika.spec.Basic.Ack):
            self._accepted.update(answered)
        if not self._unconfirmed:
            # It ends the wait.
            self._connection.call_later(0, lambda: None)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(self._pika.exceptions.AMQPError, OSError):
                connection.close()

    def _on_return(self, *message: object) -> None:
        self._returned = True

    @contextmanager
    def _talking(self) -> Iterator[None]:
        timeouts = self._pika.adapters.utils.connection_workflow.AMQPConnectorException
        try:
            yield
        except (self._pika.exceptions.AMQPError, timeouts, OSError) as error:
            cause = repr(error)
            if "message size" in cause:
                raise refused(
                    self._url, cause, "raise the broker's max_message_size, or trim --fields"
                ) from None
            if AMQP_REFUSALS.search(cause):
                raise refused(self._url, cause, "check the user, password, virtual host and queue") from None
            raise unavailable(self._url, cause) from None


def _message_id(record_id: str) -> str:
    encoded = record_id.encode()
    return record_id if len(encoded) <= _MAX_ID_BYTES else hashlib.sha256(encoded).hexdigest()
