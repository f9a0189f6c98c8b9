"""libcurl's errors as reasons."""

from __future__ import annotations

import errno
from typing import Any

import pycurl

from skitter._model.http import Response, header
from skitter._model.reasons import Reason
from skitter._model.text import redact
from skitter._net.routes import Proxy

# CURLE_PROXY: a SOCKS handshake failed.
_SOCKS = 97
_BY_CODE = {
    pycurl.E_UNSUPPORTED_PROTOCOL: Reason.NETWORK,
    pycurl.E_URL_MALFORMAT: Reason.BAD_URL,
    pycurl.E_COULDNT_RESOLVE_PROXY: Reason.PROXY,
    pycurl.E_COULDNT_RESOLVE_HOST: Reason.DNS,
    pycurl.E_COULDNT_CONNECT: Reason.CONNECT,
    pycurl.E_PARTIAL_FILE: Reason.TRUNCATED,
    pycurl.E_OPERATION_TIMEDOUT: Reason.TIMEOUT,
    pycurl.E_SSL_CONNECT_ERROR: Reason.TLS,
    pycurl.E_PEER_FAILED_VERIFICATION: Reason.CERTIFICATE,
    pycurl.E_SSL_CACERT_BADFILE: Reason.CERTIFICATE,
}


def reason_for(handle: Any, code: int, message: str, proxied: bool) -> Reason:
    reason = _BY_CODE.get(code, Reason.NETWORK)
    unsent = not handle.getinfo(pycurl.REQUEST_SIZE)
    if proxied:
        tunnel = handle.getinfo(pycurl.HTTP_CONNECTCODE)
        if code == _SOCKS:
            # Only a proxy that works can report on the host behind it.
            return Reason.CONNECT if "complete SOCKS" in message else Reason.PROXY
        if tunnel >= 300:
            return Reason.CONNECT if tunnel >= 500 else Reason.PROXY
        if reason is Reason.CONNECT or (unsent and reason in (Reason.TIMEOUT, Reason.NETWORK)):
            return Reason.PROXY
    if reason is Reason.TLS and ("reset" in message or "SYSCALL" in message or "unexpected eof" in message):
        # A handshake that was cut off says nothing about the next one.
        return Reason.CONNECT
    return Reason.CONNECT if reason is Reason.TIMEOUT and unsent else reason


def detail_of(fault: Reason, message: str, proxy: Proxy | None) -> str:
    return f"proxy {proxy.label}: {redact(message)}" if proxy and fault is Reason.PROXY else redact(message)


def refuses_login(response: Response) -> bool:
    """Whether a proxy itself turned us away. tinyproxy answers a wrong password with 401, as a site would."""
    if response.status == 401:
        return header(response.head, "server").startswith("tinyproxy/")
    return response.status == 407


def is_out_of_descriptors(handle: Any) -> bool:
    """To libcurl, this looks like a host that refuses connections."""
    return handle.getinfo(pycurl.OS_ERRNO) in (errno.EMFILE, errno.ENFILE)
