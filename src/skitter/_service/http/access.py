"""Who may call: with a key, whoever has it; without, programs on this machine, but no web page."""

from __future__ import annotations

import hmac
import re
from hashlib import sha256
from ipaddress import ip_address

from starlette.requests import HTTPConnection

from skitter._service.errors import ApiError

_HOST = re.compile(r"([\w.-]{1,253}|\[[0-9a-f:.]+\])(?::\d{1,5})?", re.ASCII)


def is_loopback(name: str) -> bool:
    try:
        return ip_address(name.strip("[]").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


class Access:
    def __init__(self, key: str | None, own_name: str) -> None:
        self._digest = key and sha256(key.encode(errors="surrogateescape")).digest()
        self._own_names = ("localhost", own_name.lower())

    def check(self, connection: HTTPConnection, needs_key: bool) -> None:
        headers = connection.headers
        host = headers.get("host", "localhost").lower()
        if not (parts := _HOST.fullmatch(host)):
            raise ApiError(400, "the Host header is not a host name")
        if self._digest:
            if needs_key and not any(map(self._is_key, _offered(connection))):
                raise ApiError(401, "the API key is missing or wrong; send Authorization: Bearer KEY")
            return
        # A site can point its own name at this machine, but the browser then sends that name.
        if parts[1] not in self._own_names and not is_loopback(parts[1]):
            raise ApiError(
                403, "with no --api-key, the server answers only to localhost or a loopback address"
            )
        origin = headers.get("origin", f"http://{host}").lower()
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if origin not in (f"http://{host}", f"https://{host}") or (is_foreign and needs_key):
            raise ApiError(403, "with no --api-key, the server takes no request from another site's page")

    def _is_key(self, offered: str) -> bool:
        # Digests have one length, so the time does not tell the key's.
        return hmac.compare_digest(sha256(offered.encode("latin-1")).digest(), self._digest or b"")


def _offered(connection: HTTPConnection) -> list[str]:
    """A browser's WebSocket cannot send a header, so it offers the key as its subprotocol."""
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return [token.strip()] * (scheme.lower() == "bearer") + list(connection.scope.get("subprotocols", ()))[:1]
