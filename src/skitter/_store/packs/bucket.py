"""Packs as objects in an S3 bucket. Its address and keys come from the `AWS_*` variables, and stay there."""

from __future__ import annotations

import operator
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any

from skitter._model.errors import StateError, UsageError, import_extra
from skitter._store.database import StateUnavailableError
from skitter._store.packs.storage import R, T

_AT_ONCE = 16
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_ROLES = (
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_METADATA_ENDPOINT",
    "AWS_SKIP_SIGNATURE",
)
# The first that is set counts.
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_REGIONS = ("AWS_REGION", "AWS_DEFAULT_REGION")
_ADDRESS = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?(?:/[\w.~/-]*)?", re.ASCII)
_STATUS = re.compile(r"status code: (\d{3})([\w ]*)")
_CODE = re.compile(r"<Code>(\w+)</Code>")
_PASSING_CODES = ("RequestTimeout", "SlowDown", "InternalError")


class Bucket:
    cheap_gap = 1024 * 1024

    def __init__(self, url: str) -> None:
        self.label = url
        self._bucket, _, self._prefix = url.removeprefix("s3://").partition("/")

    def put(self, name: str, data: bytes) -> None:
        # An upload in several parts that is killed leaves them behind, unlisted and paid for.
        with self._request("write to") as store:
            _interruptibly(lambda: store.put(name, data, use_multipart=False))

    def append(self, name: str, offset: int, data: bytes) -> bool:
        return False

    def read(self, name: str, start: int, end: int) -> bytes | None:
        with self._request("read") as store:
            try:
                return bytes(_interruptibly(lambda: store.get_range(name, start=start, end=end)))
            except Exception as error:
                status, code = _answer_in(error)
                if status.startswith("416"):
                    return b""
                if isinstance(error, FileNotFoundError) and code != "NoSuchBucket":
                    return None
                raise

    def sizes(self, folder: str = "") -> Iterator[tuple[str, int]]:
        with self._request("list") as store:
            for chunk in store.list(folder or None, chunk_size=1000):
                yield from ((found["path"], found["size"]) for found in chunk)

    def delete(self, names: Sequence[str]) -> None:
        if names:
            with self._request("delete from") as store, suppress(FileNotFoundError):
                store.delete(list(names))

    def map(self, request: Callable[[T], R], values: Sequence[T]) -> list[R]:
        if len(values) < 2:
            return [request(value) for value in values]
        return _in_threads(request, values)

    @contextmanager
    def _request(self, verb: str) -> Iterator[Any]:
        variables = tuple((name, value) for name, value in os.environ.items() if name.startswith("AWS_"))
        store = _client(self._bucket, self._prefix, variables)
        try:
            yield store
        except Exception as error:
            raise self._as_state_error(verb, error) from None

    def _as_state_error(self, verb: str, error: Exception) -> StateError:
        """Only the status and the code are passed on, since Amazon's answers quote the key's id and token."""
        status, code = _answer_in(error)
        endpoint = _endpoint(dict(os.environ))
        where = self.label + (f" at {endpoint}" if endpoint else "")
        if "redirect without LOCATION" in str(error) or code in (
            "PermanentRedirect",
            "AuthorizationHeaderMalformed",
        ):
            return StateError(f"cannot {verb} {where}: the bucket is in another region", "set AWS_REGION")
        if not status:
            cause = "its certificate is not trusted" if "InvalidCertificate" in str(error) else "no answer"
            hint = "check AWS_ENDPOINT_URL, and that the server runs"
            return StateUnavailableError(f"cannot reach {where}: {cause}", hint)
        message = f"cannot {verb} {where}: {status}" + (f" ({code})" if code else "")
        if status.startswith(("5", "408", "429")) or code in _PASSING_CODES:
            return StateUnavailableError(message, "check the server")
        if code == "NoSuchBucket":
            return StateError(message, "create the bucket; Skitter makes only objects")
        return StateError(
            message,
            f"check {' and '.join(_KEYS)}; they must allow reading, writing, listing and deleting there",
        )


def _in_threads(request: Callable[[T], R], values: Sequence[T]) -> list[R]:
    threads = ThreadPoolExecutor(_AT_ONCE, "skitter-s3")
    try:
        return list(threads.map(request, values))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _interruptibly(request: Callable[[], R]) -> R:
    """Python handles a signal only in the main thread, and not while obstore waits there."""
    is_main = threading.current_thread() is threading.main_thread()
    return _in_threads(operator.call, [request])[0] if is_main else request()


def _answer_in(error: Exception) -> tuple[str, str]:
    """obstore gives an answer's status and S3's code only as text."""
    status, code = _STATUS.search(str(error)), _CODE.search(str(error))
    return status[1] + status[2].rstrip() if status else "", code[1] if code else ""


def _endpoint(variables: dict[str, str]) -> str | None:
    return next(filter(None, map(variables.get, _ENDPOINTS)), None)


@lru_cache(maxsize=8)
def _client(bucket: str, prefix: str, environment: tuple[tuple[str, str], ...]) -> Any:
    """Kept out of `Bucket`, which is pickled for the store's process. obstore reads the variables itself."""
    module = import_extra("obstore.store", "s3", "--bodies-at s3://")
    variables = dict(environment)
    _check(variables)
    endpoint = _endpoint(variables)
    options = {
        "allow_http": bool(endpoint and endpoint.startswith("http://")),
        "connect_timeout": "5s",
        "timeout": variables.get("AWS_TIMEOUT", "120s"),
    }
    # A longer outage is the caller's to wait out.
    retries = {"max_retries": 3, "retry_timeout": timedelta(seconds=4)}
    address = {"aws_endpoint_url_s3": endpoint} if endpoint else {}
    try:
        return module.S3Store(bucket, prefix=prefix, client_options=options, retry_config=retries, **address)
    except Exception:
        names = ", ".join(sorted(variables))
        raise UsageError(f"the S3 client refuses one of {names}", "correct it, or unset it") from None


def _check(variables: dict[str, str]) -> None:
    """obstore panics on a value that fits in no request, and without keys it waits for a cloud's metadata."""
    if not all(map(variables.get, _KEYS)) and not any(map(variables.get, _ROLES)):
        raise UsageError(
            "the bodies are in S3, and there are no keys for it",
            f"set {' and '.join(_KEYS)}, or for an EC2 instance's role, AWS_METADATA_ENDPOINT",
        )
    for name in (*_ENDPOINTS, "AWS_METADATA_ENDPOINT"):
        if variables.get(name) and not _ADDRESS.fullmatch(variables[name]):
            raise UsageError(f"{name} is not a plain http or https address", "write https://HOST[:PORT]")
    for name in (*_KEYS, "AWS_SESSION_TOKEN", "AWS_TOKEN", *_REGIONS):
        if not re.fullmatch(r"[\w-]*" if name in _REGIONS else "[ -~]*", variables.get(name, ""), re.ASCII):
            raise UsageError(f"{name} holds a line break or another stray character", "set it again")
