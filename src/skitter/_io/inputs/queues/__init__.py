"""Seeds from a Redis stream, a Kafka topic or a RabbitMQ queue. Clients are imported on first use."""

from __future__ import annotations

import logging
import threading
import time
from pkgutil import resolve_name

import msgspec

from skitter._io.inputs.queues.broker import Broker, BrokerUnavailableError
from skitter._model.errors import UsageError
from skitter._model.server_urls import check_credentials, describe

log = logging.getLogger("skitter")

_BROKERS = {
    "redis": "redis:RedisSeeds",
    "rediss": "redis:RedisSeeds",
    "kafka": "kafka:KafkaSeeds",
    "amqp": "amqp:AmqpSeeds",
    "amqps": "amqp:AmqpSeeds",
}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 10.0
_LONGEST_FETCH = 1.0
_CLOSE_SECONDS = 3.0


def is_queue(url: str) -> bool:
    """Raises for a password that cannot be redacted, before a message or a state is named after the URL."""
    scheme, found, _ = url.partition("://")
    if found:
        check_credentials(url)
    return bool(found) and scheme.lower() in _BROKERS


def open_seed_queue(url: str) -> SeedQueue:
    """A bad URL or a refused login is a UsageError. A broker that is down is waited for."""
    if not is_queue(url):
        raise UsageError(describe(url, "it is not a queue"), "use redis://, kafka:// or amqp://")
    scheme, _, rest = url.partition("://")
    url = f"{scheme.lower()}://{rest}"
    return SeedQueue(url, resolve_name(f"{__name__}.{_BROKERS[scheme.lower()]}")(url))


class SeedQueue:
    """Seeds that are received but never acknowledged come again. For one thread."""

    def __init__(self, url: str, broker: Broker) -> None:
        self._url = url
        self._broker = broker
        self._pause = 0.0
        self._retry_at = 0.0
        self._closed = False
        try:
            broker.connect()
        except BrokerUnavailableError as error:
            self._back_off(error)

    def receive(self, limit: int, timeout: float) -> list[str]:
        """Up to `limit` seeds, as soon as there is one, or none after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while limit > 0:
            time.sleep(max(0, min(self._retry_at, deadline) - time.monotonic()))
            if self._retry_at > deadline:
                break
            try:
                self._broker.connect()
                messages = self._broker.fetch(limit, min(max(0, deadline - time.monotonic()), _LONGEST_FETCH))
            except BrokerUnavailableError as error:
                self._back_off(error)
                continue
            self._pause = 0.0
            if messages or time.monotonic() >= deadline:
                return [_seed(message) for message in messages]
        return []

    def acknowledge(self) -> None:
        """Tell the broker that every seed received so far is safe."""
        try:
            self._broker.acknowledge()
        except BrokerUnavailableError as error:
            self._back_off(error)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # Closing a client blocks for long when its broker is down, and nothing depends on it.
        goodbye = threading.Thread(target=self._broker.close, name="skitter-seeds-close", daemon=True)
        goodbye.start()
        goodbye.join(_CLOSE_SECONDS)

    def _back_off(self, error: BrokerUnavailableError) -> None:
        self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)
        self._retry_at = time.monotonic() + self._pause
        log.warning("seed queue %s; trying again in %gs", describe(self._url, error), self._pause)


def _seed(message: bytes) -> str:
    """The URL in a message. Junk is returned as it is, for the caller to report."""
    text = message.decode(errors="replace").removeprefix("\ufeff").strip()
    if text.startswith("{"):
        try:
            url = msgspec.json.decode(text).get("url")
        except (msgspec.DecodeError, RecursionError):
            return text
        if isinstance(url, str):
            return url
    return text
