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
_HTTP2_STREAM = 92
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


def reason_for(handle: Any, code: int, message: str, proxy: Proxy | None) -> Reason:
    reason = _BY_CODE.get(code, Reason.NETWORK)
    unsent = not handle.getinfo(pycurl.REQUEST_SIZE)
    if proxy:
        tunnel = handle.getinfo(pycurl.HTTP_CONNECTCODE)
        if code == _SOCKS:
            # Only a proxy that works can report on the host behind it.
            return Reason.CONNECT if "complete SOCKS" in message else Reason.PROXY
        if tunnel >= 300:
            return Reason.CONNECT if tunnel >= 500 else Reason.PROXY
        # Until there is a tunnel, the only TLS is the proxy's own.
        is_own_tls = proxy.is_https and reason in (Reason.TLS, Reason.CERTIFICATE)
        is_own = is_own_tls or reason in (Reason.TIMEOUT, Reason.NETWORK)
        if reason is Reason.CONNECT or (unsent and not tunnel and is_own):
            return Reason.PROXY
    if reason is Reason.TLS and ("reset" in message or "SYSCALL" in message or "unexpected eof" in message):
        # A handshake that was cut off says nothing about the next one.
        return Reason.CONNECT
    return Reason.CONNECT if reason is Reason.TIMEOUT and unsent else reason


def detail_of(fault: Reason, message: str, proxy: Proxy | None) -> str:
    if not (proxy and fault is Reason.PROXY):
        return redact(message)
    way_out = "; pass --proxy-cacert FILE, or --proxy-insecure" if "certificate" in message else ""
    return f"proxy {proxy.label}: {redact(message)}{way_out}"


def is_broken_http2(code: int, message: str) -> bool:
    """As opposed to a stream that the server gave up on, which says nothing of the next."""
    is_given_up = any(
        cause in message for cause in ("REFUSED_STREAM", "INTERNAL_ERROR", "CANCEL", "NO_ERROR")
    )
    return code in (pycurl.E_HTTP2, _HTTP2_STREAM) and not is_given_up


def refuses_login(response: Response) -> bool:
    """Whether a proxy itself turned us away. tinyproxy answers a wrong password with 401, as a site would."""
    if response.status == 401:
        return header(response.head, "server").startswith("tinyproxy/")
    return response.status == 407


def is_out_of_descriptors(handle: Any) -> bool:
    """To libcurl, this looks like a host that refuses connections."""
    return handle.getinfo(pycurl.OS_ERRNO) in (errno.EMFILE, errno.ENFILE)
