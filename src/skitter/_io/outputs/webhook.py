"""A webhook: batches of records, posted as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import sha256
from time import monotonic

from ada_url import URL

from skitter._io.outputs.values import rows_of, to_json
from skitter._io.signed_post import Answer, SignedPost
from skitter._model.delivery import Bookmark, Destination, PausedError, Record
from skitter._model.errors import OutputError, UsageError
from skitter._model.text import identity_of, printable

_MOST_RECORDS = 100
_MOST_BYTES = 1_000_000
_LONGEST_PAUSE = 24 * 3600


def label_of(url: str) -> str:
    """The origin and a hash, since any other part of a webhook's URL may be its secret."""
    return f"{_parsed(url).origin}/~{sha256(identity_of(_parsed(url).href).encode()).hexdigest()[:8]}"


def _parsed(url: str) -> URL:
    try:
        return URL(url)
    except ValueError:
        raise UsageError(
            "the webhook's URL does not parse",
            "write it like https://HOST/PATH, with any password percent-encoded",
        ) from None


class Webhook:
    def __init__(self, destination: Destination, secret: str | None, cacert: str | None) -> None:
        self._url, self._label = _parsed(destination.target).href, label_of(destination.target)
        self._kind, self._fields = destination.kind, destination.fields
        self._secret, self._cacert = secret, cacert
        self._post: SignedPost | None = None
        self._most_bytes = _MOST_BYTES
        self._paused_until = 0.0

    def open(self, bookmark: Bookmark | None) -> bool:
        self._post = SignedPost(self._url, self._secret, self._cacert)
        return bookmark is not None

    def write(self, records: Sequence[Record]) -> Bookmark:
        assert self._post is not None
        if (left := self._paused_until - monotonic()) > 0:
            raise PausedError(f"{self._label}: it asked for a pause, of which {left:.0f} s are left", 0, left)
        rows = rows_of(records, self._fields)
        parts = [to_json({"id": record.id, "data": row}) for record, row in zip(records, rows, strict=True)]
        sent = 0
        while sent < len(parts):
            batch = self._fitting(parts[sent : sent + _MOST_RECORDS])
            body = b'{"kind":%s,"records":[%s]}' % (to_json(self._kind), b",".join(batch))
            answer = self._post.send(body)
            if 200 <= answer.status < 300:
                sent += len(batch)
            elif answer.status == 413 and len(batch) > 1:
                self._most_bytes = sum(map(len, batch)) // 2
            elif answer.is_passing:
                pause = min(answer.retry_after or 0, _LONGEST_PAUSE)
                self._paused_until = monotonic() + pause
                raise PausedError(f"{self._label}: {printable(answer.cause)}", sent, pause)
            else:
                raise self._refusal(answer, len(body))
        return {"sent": True}

    def close(self) -> None:
        post, self._post = self._post, None
        if post:
            post.close()

    def _fitting(self, parts: list[bytes]) -> list[bytes]:
        size = 0
        for place, part in enumerate(parts):
            size += len(part)
            if place and size > self._most_bytes:
                return parts[:place]
        return parts

    def _refusal(self, answer: Answer, size: int) -> OutputError:
        cause = printable(answer.cause)
        if answer.status == 413:
            cause, way_out = f"{cause} to one record of {size:,} bytes", "raise its limit, or trim --fields"
        elif 300 <= answer.status < 400:
            way_out = "a redirect is not followed, so give -o the final URL"
        elif answer.status:
            way_out = "check the URL, its credentials and --webhook-secret"
        else:
            way_out = "check the URL, or trust its certificate with --cacert or SSL_CERT_FILE"
        return OutputError(f"the webhook {self._label}: {cause}", f"{way_out}; then run the same command")
