"""Cookie files: Netscape's cookies.txt in and out, and the JSON that browsers' tools export."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from skitter._io.inputs.text_files import describe, read_text, tidy
from skitter._model.errors import OutputError, UsageError

_WHAT = "cookie file"
_HTTP_ONLY = "#HttpOnly_"
_HINT = "each line holds domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name and value, between tabs"
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_DOMAIN = re.compile(r"[\w.-]+|\[?[\da-fA-F:]+\]?")
_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_YEAR_9999 = 253_402_300_799


class _CookieError(Exception):
    """The cause, in words that hold no part of the cookie."""


def read_cookies(path: str) -> list[str]:
    """Netscape lines, each as libcurl's COOKIELIST takes it."""
    text = read_text(path, _WHAT)
    if text.lstrip().startswith(("[", "{")) and not re.match(r"\s*\[[\da-fA-F:]+\]", text):
        return _read_json(text, path)
    cookies = []
    for number, line in enumerate(text.split("\n"), 1):
        start = tidy(line).lstrip('"')
        if start and (not start.startswith("#") or start.lower().startswith(_HTTP_ONLY.lower())):
            try:
                cookies.append(_from_line(line))
            except _CookieError as error:
                raise UsageError(f"{describe(path, _WHAT, number)}: {error}", _HINT) from None
    return cookies


def is_expired(line: str, now: float) -> bool:
    return 0 < int(line.split("\t")[4]) <= now


def write_cookies(path: str, lines: Iterable[str]) -> None:
    """Replace the file in one step, readable by its owner alone."""
    text = "".join(f"{line}\n" for line in ["# Netscape HTTP Cookie File", *lines])
    data = text.encode("utf-8", "surrogateescape")
    target = os.path.expanduser(path)
    try:
        if os.path.exists(target) and not os.path.isfile(target):
            # A device or a pipe, such as /dev/null, must not be replaced.
            with open(target, "wb") as device:
                device.write(data)
        else:
            _replace(os.path.realpath(target), data)
    except OSError as error:
        message = f"cannot write {describe(path, _WHAT)}: {error.strerror}"
        raise OutputError(message, "give --cookie-jar a file in a folder that you can write to") from None


def _replace(target: str, data: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(target), prefix=".cookies-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, target)
    except BaseException:
        os.unlink(draft)
        raise


def _from_line(line: str) -> str:
    fields = line.strip().split("\t")
    if len(fields) not in (6, 7) or not all(fields[:2] + fields[3:4]):
        fields = line.strip().split(None, 6)
    if len(fields) < 6:
        raise _CookieError(f"a cookie has 7 fields, and this has {len(fields)}")
    domain, subdomains, path, secure, expiry, name = map(tidy, fields[:6])
    value = fields[6].strip().strip("\u200b") if len(fields) > 6 else ""
    # Quotes around a value are part of it, unless a spreadsheet put them around every field.
    if all(field.startswith('"') for field in (fields[0], fields[5], value)):
        value = value[1:-1].replace('""', '"')
    http_only = domain.lower().startswith(_HTTP_ONLY.lower())
    domain = domain[len(_HTTP_ONLY) :] if http_only else domain
    return _netscape(domain, _flag(subdomains), path, _flag(secure), expiry, name, value, http_only)


def _read_json(text: str, path: str) -> list[str]:
    hint = "export the cookies again, as JSON or as cookies.txt"
    try:
        exported = json.loads(text)
    except (ValueError, RecursionError) as error:
        place = describe(path, _WHAT, getattr(error, "lineno", None))
        raise UsageError(f"{place}: bad JSON: {getattr(error, 'msg', 'too large')}", hint) from None
    if isinstance(exported, dict):
        exported = exported.get("cookies", [exported])
    cookies = []
    for number, cookie in enumerate(exported if isinstance(exported, list) else [exported], 1):
        try:
            cookies.append(_from_object(cookie))
        except _CookieError as error:
            raise UsageError(f"{describe(path, _WHAT)}, cookie {number}: {error}", hint) from None
    return cookies


def _from_object(exported: Any) -> str:
    """One cookie from a browser extension, Playwright, Puppeteer or Selenium."""
    pairs = exported.items() if isinstance(exported, dict) else ()
    cookie = {key.strip().lower(): value for key, value in pairs if value is not None}
    if not all(type(cookie.get(key)) in (str, int) for key in ("domain", "name", "value")):
        raise _CookieError("it needs a domain, a name and a value")
    domain = tidy(str(cookie["domain"]))
    expiry = cookie.get("expirationdate") or cookie.get("expires") or cookie.get("expiry") or 0
    return _netscape(
        domain,
        not _flag(cookie.get("hostonly", not domain.startswith("."))),
        tidy(str(cookie.get("path", "/"))),
        _flag(cookie.get("secure", False)),
        str(expiry),
        tidy(str(cookie["name"])),
        str(cookie["value"]).strip(),
        _flag(cookie.get("httponly", False)),
    )


def _netscape(
    domain: str,
    subdomains: bool,
    path: str,
    secure: bool,
    expiry: str,
    name: str,
    value: str,
    http_only: bool,
) -> str:
    # Some tools write the port, which cookies ignore.
    host = re.sub(r"^([^:]+):\d+$", r"\1", domain).lstrip(".").lower()
    if not _DOMAIN.fullmatch(host):
        raise _CookieError("the domain is not a host name")
    if not host.isascii():
        import ada_url

        host = ada_url.idna_to_ascii(host).decode()
    if path and not path.startswith("/"):
        raise _CookieError("the path does not start with /")
    if _CONTROL.search(path + name + value):
        raise _CookieError("it holds a tab or a control character")
    if not name:
        # libcurl would take the value for the name.
        raise _CookieError("it has no name")
    domain = (_HTTP_ONLY if http_only else "") + ("." if subdomains else "") + host.strip("[]")
    flags = [str(flag).upper() for flag in (subdomains, secure)]
    return "\t".join([domain, flags[0], path or "/", flags[1], str(_seconds(expiry)), name, value])


def _flag(value: object) -> bool:
    flag = _FLAGS.get(str(value).strip().lower())
    if flag is None:
        raise _CookieError("a field that must be TRUE or FALSE is neither")
    return flag


def _seconds(expiry: str) -> int:
    """Unix time, or 0 for a session cookie."""
    try:
        if re.match(r"\d{4}-", expiry):
            moment = datetime.fromisoformat(expiry)
            return max(1, int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()))
        seconds = 0 if expiry.lower() in ("", "session") else int(float(expiry))
    except (ValueError, OverflowError):
        raise _CookieError("the expiry is not a number of seconds") from None
    # JavaScript counts in milliseconds.
    return max(0, seconds if seconds <= _YEAR_9999 else min(seconds // 1000, _YEAR_9999))
