"""What seed queues and outputs on servers share: the set-up of a broker's client, timeouts and errors."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote

from skitter._model.errors import OutputError, OutputUnavailableError
from skitter._model.server_urls import bad_url, describe

AMQP_REFUSALS = re.compile("ACCESS_REFUSED|NOT_ALLOWED|CERTIFICATE|ShortString")
_KAFKA = re.compile(r"kafka://(?:([^:/]*):([^/]*)@)?([^/?@]+)/([\w.-]{1,249})(?:\?(.*))?", re.ASCII)
_KAFKA_CUT_OFF = re.compile("(?i)disconnected|transport failure|timed out|reset by peer|broken pipe")
_REDIS_AWAY = ("OOM", "MISCONF", "BUSY ", "LOADING", "MASTERDOWN", "NOREPLICAS", "TRYAGAIN", "UNBLOCKED")
# How long an output waits for its server.
CONNECT_SECONDS = 5
ANSWER_SECONDS = 30


def kafka_address(url: str) -> tuple[str, dict[str, Any]]:
    """The topic, and librdkafka's settings for reaching it."""
    parts = _KAFKA.fullmatch(url)
    if parts is None:
        raise bad_url(url, "it needs a broker and a topic", "kafka")
    user, password, brokers, topic, query = parts.groups("")
    config = {"bootstrap.servers": brokers, "client.id": "skitter", "log_level": 0}
    if user:
        config |= {
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": "PLAIN",
            "sasl.username": unquote(user),
            "sasl.password": unquote(password),
        }
    return topic, config | dict(parse_qsl(query))


def amqp_parameters(pika: Any, url: str, address: str, connect: float, heartbeat: int) -> Any:
    """Pika's settings for reaching `address`, which is `url` without our parameters."""
    try:
        parameters = pika.URLParameters(address)
    except (ValueError, TypeError, SyntaxError) as error:
        raise bad_url(url, error, "amqp") from None
    parameters.socket_timeout = parameters.stack_timeout = connect
    parameters.heartbeat = heartbeat
    return parameters


def redis_client(redis: Any, url: str, address: str, connect: float, answer: float) -> Any:
    """A client, not yet connected, for `address`, which is `url` without our parameters. It never retries."""
    try:
        client = redis.Redis.from_url(
            address,
            protocol=2,
            socket_connect_timeout=connect,
            socket_timeout=answer,
            retry=redis.retry.Retry(redis.backoff.NoBackoff(), 0),
        )
        # This connects nothing, but finds an unknown parameter.
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)
    except (ValueError, TypeError, redis.RedisError) as error:
        raise bad_url(url, error, "redis") from None
    return client


def is_redis_away(redis: Any, error: Exception) -> bool:
    """The library takes the code off a reply for which it has a class, and has more classes in each release."""
    errors = redis.exceptions
    classes = (
        errors.ConnectionError,
        errors.TimeoutError,
        errors.ReadOnlyError,
        errors.OutOfMemoryError,
        errors.ClusterDownError,
        errors.TryAgainError,
    )
    is_away = isinstance(error, classes) or str(error).startswith(_REDIS_AWAY)
    return is_away and not isinstance(error, errors.AuthenticationError)


def is_kafka_cut_off(fault: Any) -> bool:
    """librdkafka calls it a failed authentication when the connection breaks in the middle of SASL."""
    return fault.name() == "_AUTHENTICATION" and bool(_KAFKA_CUT_OFF.search(fault.str()))


def unavailable(url: str, cause: object) -> OutputUnavailableError:
    return OutputUnavailableError(describe(url, cause))


def refused(url: str, cause: object, hint: str) -> OutputError:
    return OutputError(describe(url, cause), hint)


def amqp_channel(pika: Any, connection: Any, queue: str) -> Any:
    """A channel on which the queue exists."""
    channel = connection.channel()
    try:
        # A queue that exists keeps its own type and limits.
        channel.queue_declare(queue, passive=True)
    except pika.exceptions.ChannelClosedByBroker:
        # Pika raises the same refusal again at the next poll.
        with suppress(pika.exceptions.ChannelClosedByBroker):
            connection.process_data_events(0)
        channel = connection.channel()
        channel.queue_declare(queue, durable=True)
    return channel
