"""One POST of JSON to an address that the user named, signed with HMAC-SHA256."""

from __future__ import annotations

import hmac
import ssl
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import certifi
import pycurl

from skitter._io.clients import ANSWER_SECONDS, CONNECT_SECONDS
from skitter._model.http import retry_after
from skitter._model.urls import port_of
from skitter._model.version import VERSION

SIGNATURE_HEADER = "X-Skitter-Signature"
_LASTING = (pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CACERT_BADFILE, pycurl.E_URL_MALFORMAT)


class Answer(NamedTuple):
    # 0 if none came.
    status: int
    # It holds nothing of the URL's path or query, or of the response's body.
    cause: str
    is_passing: bool
    retry_after: float | None = None


def signature(secret: str, body: bytes) -> str:
    return hmac.new(secret.encode(errors="surrogateescape"), body, "sha256").hexdigest()


class SignedPost:
    """It keeps its connection between posts, and follows no redirect."""

    def __init__(
        self,
        url: str,
        secret: str | None,
        cacert: str | None = None,
        headers: Sequence[str] = (),
        signature_header: str = SIGNATURE_HEADER,
        seconds: int = ANSWER_SECONDS,
    ) -> None:
        """The certificates in `cacert` are trusted as well as the system's."""
        self._url = url
        self._secret = secret
        self._headers = headers
        self._signature_header = signature_header
        self._curl = curl = pycurl.Curl()
        curl.setopt(pycurl.URL, url)
        curl.setopt(pycurl.USERAGENT, f"skitter/{VERSION}")
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.CONNECTTIMEOUT, CONNECT_SECONDS)
        curl.setopt(pycurl.TIMEOUT, seconds)
        curl.setopt(pycurl.WRITEFUNCTION, len)
        if url.startswith("https:"):
            files = filter(None, (ssl.get_default_verify_paths().cafile or certifi.where(), cacert))
            curl.setopt(
                pycurl.CAINFO_BLOB, b"\n".join(Path(file).expanduser().read_bytes() for file in files)
            )

    def pin(self, addresses: Sequence[str]) -> None:
        """Connect to one of these, which have been checked, with no look-up and no proxy."""
        listed = ",".join(f"[{address}]" if ":" in address else address for address in addresses)
        self._curl.setopt(pycurl.PROXY, "")
        self._curl.setopt(pycurl.CONNECT_TO, ["::pinned.invalid:"])
        self._curl.setopt(pycurl.RESOLVE, [f"pinned.invalid:{port_of(self._url)}:{listed}"])

    def send(self, body: bytes) -> Answer:
        curl, head = self._curl, bytearray()
        headers = ["Content-Type: application/json", "Expect:", *self._headers]
        if self._secret:
            headers.append(f"{self._signature_header}: sha256={signature(self._secret, body)}")
        curl.setopt(pycurl.HTTPHEADER, [line.encode() for line in headers])
        curl.setopt(pycurl.POSTFIELDS, body)
        curl.setopt(pycurl.HEADERFUNCTION, head.extend)
        try:
            curl.perform()
        except pycurl.error as error:
            return Answer(0, str(error.args[-1]), error.args[0] not in _LASTING)
        status = curl.getinfo(pycurl.RESPONSE_CODE)
        is_passing = status in (408, 425, 429) or (status >= 500 and status not in (501, 505))
        return Answer(status, f"it answered {status}", is_passing, retry_after(bytes(head), time.time()))

    def close(self) -> None:
        self._curl.close()
