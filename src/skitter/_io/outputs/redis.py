"""A Redis stream: one entry a record, with the fields `id` and `data`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from skitter._io.clients import (
    ANSWER_SECONDS,
    CONNECT_SECONDS,
    is_redis_away,
    redis_client,
    refused,
    unavailable,
)
from skitter._io.outputs.values import rows_of, to_json
from skitter._model.delivery import Bookmark, Destination, Record
from skitter._model.errors import import_extra
from skitter._model.server_urls import take_option


class RedisStream:
    def __init__(self, destination: Destination) -> None:
        self._redis = import_extra("redis", "redis", "Redis output")
        self._url, self._fields = destination.target, destination.fields
        address, self._stream = take_option(self._url, "stream", destination.kind)
        self._client = redis_client(self._redis, self._url, address, CONNECT_SECONDS, ANSWER_SECONDS)

    def open(self, bookmark: Bookmark | None) -> bool:
        with self._talking():
            held = self._client.type(self._stream)
        if held not in (b"stream", b"none"):
            raise refused(
                self._url, f"the key {self._stream} is not a stream", "name another with ?stream=NAME"
            )
        return bookmark is not None

    def write(self, records: Sequence[Record]) -> Bookmark:
        with self._talking(), self._client.pipeline(transaction=False) as pipeline:
            for record, row in zip(records, rows_of(records, self._fields), strict=True):
                pipeline.xadd(self._stream, {"id": record.id, "data": to_json(row)})
            # Raised by the library, the error would quote the whole record.
            for reply in pipeline.execute(raise_on_error=False):
                if isinstance(reply, Exception):
                    raise reply
        return {"sent": True}

    def close(self) -> None:
        self._client.connection_pool.disconnect()

    @contextmanager
    def _talking(self) -> Iterator[None]:
        errors = self._redis.exceptions
        try:
            yield
        except errors.AuthenticationError as error:
            raise refused(self._url, error, "check the user and password") from None
        except errors.RedisError as error:
            if is_redis_away(self._redis, error):
                raise unavailable(self._url, error) from None
            raise refused(self._url, error, "check the URL and the user's rights") from None
