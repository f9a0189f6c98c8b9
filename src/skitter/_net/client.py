"""Who we are to a server: the libcurl options that the Identity and Requests settings stand for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import pycurl

from skitter._model.errors import UsageError
from skitter._model.http import HttpRequest
from skitter._model.secrets import Secrets
from skitter._model.urls import host_of, origin_of
from skitter._model.version import VERSION
from skitter._net.cookies import CookieJar
from skitter._net.routes import ProxyPool, Route, Router
from skitter._settings.settings import Settings

_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_LONGEST_MILLISECONDS = 2**31 - 1
_MOST_HTTP1_HOSTS = 10_000


class Client:
    def __init__(self, settings: Settings, secrets: Secrets, checks_links: bool = False) -> None:
        self.settings = settings
        self.secrets = secrets
        self.proxies = ProxyPool(secrets.proxies, secrets.no_proxy)
        self.router = Router(self.proxies)
        self.jar = CookieJar(secrets.cookie_lines)
        contact = f" (+{settings.contact})" if settings.contact else ""
        self.agents = [agent + contact for agent in settings.user_agent or [f"skitter/{VERSION}"]]
        self._next_agent = cycle(self.agents).__next__
        # Decoded by us, not by libcurl, which discards a body whose Content-Encoding is mislabelled.
        self._headers = ["Accept-Encoding: gzip, deflate, br, zstd"]
        if checks_links:
            # Some servers answer 404 to a client that does not ask for HTML, though the link works for readers.
            self._headers.append("Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8")
        if settings._accept_language:
            self._headers.append(f"Accept-Language: {settings._accept_language}")
        if settings.contact:
            self._headers.append(f"From: {settings.contact}")
        # Left among the headers, it would be a second Cookie line beside the jar's, and servers read only one.
        self._own_headers = [line for line in settings.header if not line.lower().startswith("cookie:")]
        typed = [line.partition(":")[2].strip() for line in settings.header if line not in self._own_headers]
        self._own_cookies = "; ".join(filter(None, [*typed[-1:], secrets.cookie_header]))
        self._ca_file, self._ca_folder = _authorities(settings)
        if settings.proxy_cacert and not os.path.isfile(settings.proxy_cacert):
            raise UsageError(f"--proxy-cacert: {settings.proxy_cacert} is not a file")
        self._certificate = _client_certificate(settings)
        # The hosts whose HTTP/2 is broken, oldest first.
        self.http1_hosts: dict[str, None] = {}

    def new_handle(self) -> Any:
        settings = self.settings
        handle: Any = pycurl.Curl()
        for option, value in (
            (pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS),
            (pycurl.NOSIGNAL, 1),
            (pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_2TLS),
            # With PIPEWAIT, a request that awaits a connection which proves HTTP/1 waits for its answer too.
            (pycurl.PIPEWAIT, 0),
            (pycurl.HTTP_CONTENT_DECODING, 0),
            (pycurl.PATH_AS_IS, 1),
            (pycurl.BUFFERSIZE, min(256 * 1024, max(1024, (settings.max_bandwidth or 2**30) // 100))),
            (pycurl.TIMEOUT_MS, milliseconds(settings.timeout)),
            (pycurl.CONNECTTIMEOUT_MS, milliseconds(settings.connect_timeout)),
            # libcurl walks its cache of names after every request, and we hand it addresses.
            (pycurl.DNS_CACHE_TIMEOUT, 60 if self.proxies else 0),
            # Left unset, libcurl would read the proxy variables by itself.
            (pycurl.NOPROXY, ""),
            (pycurl.SSL_VERIFYPEER, not settings.insecure),
            (pycurl.SSL_VERIFYHOST, 0 if settings.insecure else 2),
            (pycurl.PROXY_SSL_VERIFYPEER, not settings.proxy_insecure),
            (pycurl.PROXY_SSL_VERIFYHOST, 0 if settings.proxy_insecure else 2),
        ):
            handle.setopt(option, value)
        for option, path in (
            (pycurl.CAINFO, self._ca_file),
            (pycurl.CAPATH, self._ca_folder),
            (pycurl.PROXY_CAINFO, settings.proxy_cacert or self._ca_file),
            (pycurl.PROXY_CAPATH, None if settings.proxy_cacert else self._ca_folder),
        ):
            handle.setopt(option, path and os.fsencode(path))
        if settings.low_speed:
            speed, seconds = settings.low_speed.split(":")
            handle.setopt(pycurl.LOW_SPEED_LIMIT, int(speed))
            handle.setopt(pycurl.LOW_SPEED_TIME, min(int(seconds), 65535))
        self.jar.attach(handle)
        return handle

    @property
    def is_uniform(self) -> bool:
        """Whether two plain requests to one address need the same options, apart from the URL."""
        return len(self.agents) == 1 and not self.proxies and not self.secrets.logins_by_origin

    def aim(self, handle: Any, request: HttpRequest, route: Route) -> None:
        """Set all that can differ between requests, apart from the URL: a reused handle keeps everything."""
        setopt, address, proxy = handle.setopt, route.address, route.proxy
        setopt(pycurl.USERAGENT, self._next_agent().encode())
        setopt(pycurl.PROXY, proxy.url if proxy else "")
        self.point(handle, None if proxy and proxy.resolves_names else address)
        own = self._own_headers if request.trusted else ()
        setopt(pycurl.HTTPHEADER, _merged([*self._headers, *own, *request.headers]))
        login = self.secrets.logins_by_origin.get(origin_of(request.url)) or (
            request.trusted and self.settings.user
        )
        setopt(pycurl.USERPWD, login.encode() if login else None)
        if self._certificate:
            # As blobs, since pycurl cannot unset the options that name files.
            for option, pem in zip((pycurl.SSLCERT_BLOB, pycurl.SSLKEY_BLOB), self._certificate, strict=True):
                setopt(option, pem if request.trusted else None)
        cookies = request.trusted and self._own_cookies
        setopt(pycurl.COOKIE, cookies.encode("utf-8", "surrogateescape") if cookies else None)
        if request.method == "POST":
            setopt(pycurl.NOBODY, 0)
            setopt(pycurl.POSTFIELDS, request.body or b"")
        else:
            setopt(pycurl.HTTPGET, 1)
            setopt(pycurl.NOBODY, request.method == "HEAD")
        # On a reused connection that drops, libcurl would send a POST a second time.
        setopt(pycurl.FRESH_CONNECT, request.method == "POST")

    def avoid_http2(self, url: str) -> None:
        if len(self.http1_hosts) >= _MOST_HTTP1_HOSTS:
            del self.http1_hosts[next(iter(self.http1_hosts))]
        self.http1_hosts[host_of(url)] = None

    def choose_version(self, handle: Any, url: str) -> bool:
        """Returns whether the handle may speak HTTP/2."""
        may = host_of(url) not in self.http1_hosts
        handle.setopt(
            pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_2TLS if may else pycurl.CURL_HTTP_VERSION_1_1
        )
        return may

    @staticmethod
    def point(handle: Any, address: str | None) -> None:
        """Connect to this address, whatever the URL's host."""
        target = address and (f"::[{address}]:" if ":" in address else f"::{address}:")
        handle.setopt(pycurl.CONNECT_TO, [target] if target else None)

    def close(self) -> None:
        self.jar.close()


def milliseconds(seconds: float) -> int:
    return max(1, min(round(seconds * 1000), _LONGEST_MILLISECONDS))


def _merged(headers: Sequence[str]) -> list[bytes]:
    """A later header replaces an earlier one of the same name."""
    by_name = {line.partition(":")[0].lower(): line for line in headers}
    return [line.encode("utf-8", "surrogateescape") for line in by_name.values()]


def _client_certificate(settings: Settings) -> tuple[bytes, bytes] | None:
    """The certificate and its key. libcurl would report a bad one as a fault of each site."""
    if not settings.client_cert:
        if settings.client_key:
            raise UsageError("--client-key needs --client-cert")
        return None
    import ssl

    certificate, key = map(
        os.path.expanduser, (settings.client_cert, settings.client_key or settings.client_cert)
    )
    for flag, path in (("--client-cert", certificate), ("--client-key", key)):
        if not os.path.isfile(path):
            raise UsageError(f"{flag}: {path} is not a file")

    def refuse_passphrase() -> str:
        raise UsageError(
            f"the key in {key} has a passphrase", "take it off with: openssl pkey -in FILE -out key.pem"
        )

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(certificate, key, refuse_passphrase)
    except ssl.SSLError as error:
        if error.reason == "KEY_VALUES_MISMATCH":
            raise UsageError(f"the key in {key} does not belong to {certificate}") from None
        raise UsageError(
            f"--client-cert: cannot read a PEM certificate from {certificate} and its key from {key}",
            "give the key with --client-key; convert a .p12 with: openssl pkcs12 -in FILE -noenc -out client.pem",
        ) from None
    with open(certificate, "rb") as certificate_file, open(key, "rb") as key_file:
        return certificate_file.read(), key_file.read()


def _authorities(settings: Settings) -> tuple[str | None, str | None]:
    """The CA file and folder. pycurl's wheel has no bundle, and reads no variable."""
    if settings.cacert or settings.capath:
        if settings.cacert and not os.path.isfile(settings.cacert):
            raise UsageError(f"--cacert: {settings.cacert} is not a file")
        if settings.capath and not os.path.isdir(settings.capath):
            raise UsageError(f"--capath: {settings.capath} is not a folder")
        return settings.cacert, settings.capath
    # A folder turns off libcurl's cache of parsed certificates, so it is used only where no file is named.
    named, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    bundle = next(filter(os.path.isfile, [named or "", *_SYSTEM_BUNDLES]), None)
    if bundle is None:
        import certifi

        bundle = certifi.where()
    return bundle, folder if folder and not named else None
