"""Seeds from a Redis stream, shared out by a consumer group."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from skitter._io.clients import is_redis_away, redis_client
from skitter._io.inputs.queues.broker import DEFAULT_NAME, GROUP, TIMEOUT_SECONDS, BrokerUnavailableError
from skitter._model.errors import UsageError, import_extra
from skitter._model.server_urls import describe, take_option

# A slow consumer's entries may be claimed too, which is harmless: a seed that comes twice is crawled once.
ABANDONED_MS = 10_000
_SWEEP_SECONDS = 1.0
_START = b"0-0"


class RedisSeeds:
    def __init__(self, url: str) -> None:
        self._redis = import_extra("redis", "redis", "reading seeds from Redis")
        self._url = url
        address, self._stream = take_option(url, "stream", DEFAULT_NAME)
        address, self._group = take_option(address, "group", GROUP)
        self._client = redis_client(self._redis, url, address, TIMEOUT_SECONDS, TIMEOUT_SECONDS + 1)
        self._consumer = uuid.uuid4().hex
        self._joined = False
        self._held: set[bytes] = set()
        self._sweep_from, self._sweep_at = _START, 0.0

    def connect(self) -> None:
        if self._joined:
            return
        with self._talking():
            try:
                self._client.xgroup_create(self._stream, self._group, id="0", mkstream=True)
            except self._redis.ResponseError as error:
                if "BUSYGROUP" not in str(error):
                    raise
        self._joined = True

    def fetch(self, limit: int, timeout: float) -> list[bytes]:
        with self._talking():
            entries = self._reclaim(limit) or self._read(limit, timeout)
        self._held.update(entry for entry, _ in entries)
        return [_message(fields) for _, fields in entries]

    def acknowledge(self) -> None:
        if self._held:
            with self._talking():
                self._client.xack(self._stream, self._group, *self._held)
            self._held.clear()

    def close(self) -> None:
        place = (self._stream, self._group)
        with suppress(self._redis.RedisError):
            if self._joined and self._held:
                self._client.xclaim(
                    *place, self._consumer, 0, list(self._held), idle=ABANDONED_MS, justid=True
                )
            # Deleting a consumer discards what it has pending, even entries whose delivery was lost.
            elif self._joined and not self._client.xpending_range(*place, "-", "+", 1, self._consumer):
                self._client.xgroup_delconsumer(*place, self._consumer)
        self._client.connection_pool.disconnect()

    def _reclaim(self, limit: int) -> list[Any]:
        if time.monotonic() < self._sweep_at:
            return []
        self._sweep_from, entries, *_ = self._client.xautoclaim(
            self._stream, self._group, self._consumer, ABANDONED_MS, self._sweep_from, limit
        )
        if self._sweep_from == _START:
            self._sweep_at = time.monotonic() + _SWEEP_SECONDS
        return [(entry, fields) for entry, fields in entries if fields and entry not in self._held]

    def _read(self, limit: int, timeout: float) -> list[Any]:
        # To Redis, a wait of 0 is a wait without end.
        block = int(timeout * 1000) or None
        streams = self._client.xreadgroup(self._group, self._consumer, {self._stream: ">"}, limit, block)
        return list(streams[0][1]) if streams else []

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except self._redis.RedisError as error:
            self._joined = False
            if is_redis_away(self._redis, error) or str(error).startswith("NOGROUP"):
                raise BrokerUnavailableError(error) from None
            raise UsageError(
                describe(self._url, error), "check the password, and the ?stream= name"
            ) from None


def _message(fields: dict[bytes, bytes]) -> bytes:
    for name in (b"url", b"data"):
        if name in fields:
            return fields[name]
    if len(fields) == 1:
        return next(iter(fields.values()))
    return json.dumps(
        {k.decode(errors="replace"): v.decode(errors="replace") for k, v in fields.items()}
    ).encode()
