"""Seeds from a RabbitMQ queue. The broker requeues what a closed connection had not acknowledged."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from skitter._io.clients import AMQP_REFUSALS, amqp_channel, amqp_parameters
from skitter._io.inputs.queues.broker import DEFAULT_NAME, TIMEOUT_SECONDS, BrokerUnavailableError
from skitter._model.errors import UsageError, import_extra
from skitter._model.server_urls import describe, take_option

_PREFETCH = 1000
_HEARTBEAT_SECONDS = 30


class AmqpSeeds:
    def __init__(self, url: str) -> None:
        self._pika = import_extra("pika", "amqp", "reading seeds from RabbitMQ")
        self._url = url
        address, self._queue = take_option(url, "queue", DEFAULT_NAME)
        self._parameters = amqp_parameters(self._pika, url, address, TIMEOUT_SECONDS, _HEARTBEAT_SECONDS)
        self._connection: Any = None
        self._arrived: deque[tuple[int, int | None, bytes]] = deque()
        self._may_be_stream = True
        # A stream keeps no consumer's place. These are where to go on, and the last message that was handed out.
        self._offset: int | str = "first"
        self._last_offset: int | None = None
        self._last_tag = 0

    def connect(self) -> None:
        if self._connection is not None:
            return
        with self._talking():
            self._connection = self._pika.BlockingConnection(self._parameters)
            if self._may_be_stream:
                try:
                    # A stream would otherwise leave out what it holds already. Other queues refuse this.
                    self._consume({"x-stream-offset": self._offset})
                    return
                except self._pika.exceptions.ChannelClosedByBroker as error:
                    if "x-stream-offset" not in error.reply_text:
                        raise
                    self._may_be_stream = False
                    with suppress(self._pika.exceptions.ChannelClosedByBroker):
                        self._connection.process_data_events(0)
            self._consume({})

    def _consume(self, arguments: dict[str, Any]) -> None:
        self._channel = amqp_channel(self._pika, self._connection, self._queue)
        self._channel.basic_qos(prefetch_count=_PREFETCH)
        self._channel.basic_consume(self._queue, self._on_message, arguments=arguments)

    def fetch(self, limit: int, timeout: float) -> list[bytes]:
        with self._talking():
            self._connection.process_data_events(0 if self._arrived else timeout)
        if not (self._channel.is_open and self._channel.consumer_tags):
            self.close()
            raise BrokerUnavailableError(f"the broker stopped delivering from {self._queue}")
        bodies: list[bytes] = []
        while self._arrived and len(bodies) < limit:
            self._last_tag, self._last_offset, body = self._arrived.popleft()
            bodies.append(body)
        return bodies

    def acknowledge(self) -> None:
        if self._last_tag:
            with self._talking():
                self._channel.basic_ack(self._last_tag, multiple=True)
            self._last_tag = 0
            if self._may_be_stream and self._last_offset is not None:
                self._offset = self._last_offset + 1

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(self._pika.exceptions.AMQPError, OSError):
                connection.close()
        # Tags belong to one connection: on the next they would acknowledge other messages.
        self._arrived.clear()
        self._last_tag = 0

    def _on_message(self, channel: Any, method: Any, properties: Any, body: bytes) -> None:
        self._arrived.append((method.delivery_tag, (properties.headers or {}).get("x-stream-offset"), body))

    @contextmanager
    def _talking(self) -> Iterator[None]:
        timeouts = self._pika.adapters.utils.connection_workflow.AMQPConnectorException
        try:
            yield
        except (self._pika.exceptions.AMQPError, timeouts, OSError) as error:
            self.close()
            if AMQP_REFUSALS.search(repr(error)):
                hint = "check the user, password, virtual host and queue"
                raise UsageError(describe(self._url, repr(error)), hint) from None
            raise BrokerUnavailableError(repr(error)) from None
