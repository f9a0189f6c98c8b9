"""Gathering proxies and cookies from flags, files and the usual variables."""

from __future__ import annotations

import logging
import os
import time

from skitter._model.errors import URLError, UsageError
from skitter._model.secrets import Secrets
from skitter._model.urls import seed_url
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")


def gather_secrets(settings: Settings) -> Secrets:
    secrets = Secrets(*_proxies(settings), sign_in_url=_sign_in_url(settings))
    files = [cookie for cookie in settings.cookie if "=" not in cookie or os.path.isfile(cookie)]
    secrets.cookie_header = "; ".join(cookie.strip("; ") for cookie in settings.cookie if cookie not in files)
    if jar := settings.cookie_jar:
        path = os.path.abspath(os.path.expanduser(jar))
        if not os.access(os.path.dirname(path), os.W_OK):
            raise UsageError(f"--cookie-jar: cannot write in {os.path.dirname(path)}")
        if os.path.isdir(path):
            raise UsageError(f"--cookie-jar: {path} is a folder", "name a file in it")
        if os.path.isfile(path) and os.path.getsize(path):
            files.append(jar)
    if files:
        secrets.cookie_lines = [line for file in files for line in _cookies(file, is_jar=file == jar)]
    return secrets


def _sign_in_url(settings: Settings) -> str | None:
    if not settings.login:
        if settings.login_field:
            raise UsageError("--login-field needs --login", "give the address of the page with the form")
        return None
    try:
        url = seed_url(settings.login)
    except URLError:
        # Not shown: it may be the USER:PASSWORD that belongs to -u.
        raise UsageError(
            "--login takes the URL of a sign-in form", "for basic authentication, pass -u"
        ) from None
    if not settings.login_field:
        raise UsageError(
            "--login needs what to type", "add --login-field NAME=VALUE for the user and the password"
        )
    return url


def _cookies(path: str, is_jar: bool) -> list[str]:
    from skitter._io.inputs.cookie_files import is_expired, read_cookies
    from skitter._io.inputs.text_files import describe

    lines = read_cookies(path)
    # Otherwise the crawl would be logged out, and nothing would say why.
    if not is_jar and all(is_expired(line, time.time()) for line in lines):
        holds = "only expired cookies" if lines else "no cookie"
        log.warning("%s holds %s; export it again", describe(path, "cookie file"), holds)
    return lines


def _proxies(settings: Settings) -> tuple[dict[str, list[str]], list[str]]:
    """The proxies by scheme, and the entries of no_proxy."""
    named = [proxy for proxy in settings.proxy if proxy not in ("", "none")]
    if named or settings.proxy_file:
        from skitter._io.inputs.proxy_lists import parse_proxy, read_proxies

        # no_proxy belongs to the variables: a proxy that was asked for by name takes everything.
        pool = [*map(parse_proxy, named), *(read_proxies(settings.proxy_file) if settings.proxy_file else ())]
        return {"http": pool, "https": pool}, []
    found = {scheme: _variable(f"{scheme}_proxy") or _variable("all_proxy") for scheme in ("http", "https")}
    if settings.proxy or not any(found.values()):
        return {}, []
    from skitter._io.inputs.proxy_lists import parse_proxy

    by_scheme = {scheme: [parse_proxy(os.environ[name], name)] for scheme, name in found.items() if name}
    bypass = os.environ.get(_variable("no_proxy"), "")
    return by_scheme, bypass.replace(",", " ").split()


def _variable(name: str) -> str:
    """The spelling of `name` that is in force, or "" if it has no value."""
    # Under CGI, HTTP_PROXY is a header that the visitor chose.
    if name not in os.environ and not (name == "http_proxy" and "REQUEST_METHOD" in os.environ):
        name = name.upper()
    return name if os.environ.get(name) else ""
