"""Recognising a redirect to a sign-in form."""

from __future__ import annotations

import re
from functools import cache
from urllib.parse import unquote

from skitter._model.urls import host_of, path_of
from skitter._policy.markup import LARGEST, split

# The `detail` of a URL that holds little but a sign-in form.
SIGN_IN_FORM = "a sign-in form"
# Characters of text outside forms, links and menus. A page with more has a form in its sidebar, or is about forms.
_MOST_TEXT = 250
_SHELL_TEXT = 60
_AROUND = rb"(?is)<(script|title|form|a|nav|header|footer)\b.*?(?:</\1\s*>|\Z)"
_REFUSED = r"""(?x) wrong | incorrect | invalid | fail(?:ed|ure) | denied | try\ again | [/?&_-]error | falsch
    | ungültig | fehlgeschlagen | erron | inválid | errat[oa] | onjuist | неверн | 错误 | 間違 | 正しくありません"""
PERMANENT = (301, 308)

_WORDS = r"""(?:wp-|user-?|customer-?)?log[-_]?[io]n|sign[-_]?(?:in|on)|servicelogin|sso|saml2?|authenticate
    |anmeld(?:en|ung)|einloggen|connexion|se-connecter|identification|iniciar[-_]?sesi[oó]n|ingresar|entrar|accedi
    |inloggen|logowanie|zaloguj|prihlaseni|logga-in|logg-inn|log-ind|kirjaudu|bejelentkezes|giris|vhod|вход|войти
    |ログイン|登录|登入|로그인"""
_SIGN_IN_PATH = rf"""(?x) [/:](?:{_WORDS})(?:\.\w{{2,5}})?(?:/?$|[;&]|/(?:identifier|oauth|v\d|redirect)\b)
    | /(?:oauth2?|openid-connect|connect)/(?:[\w.]+/)?auth(?:orize)?/?$ | /sessions?/new/?$"""
_SIGN_IN_QUERY = rf"(?x) (?:^|&)(?:action|do|mode|view|page|route|title)=(?:[^&=]*[:/])?(?:{_WORDS})(?:&|$)"
_SIGN_IN_HOST = r"(?:login|signin|sso|auth|idp)\."
_PASSWORD = r"""<input\b[^<>]{0,500}?\btype\s*=\s*["']?password\b[^<>]*+"""
_SCRIPT = r"(?s)<script\b.*?(?:</script|\Z)"
_USER = r"""<input\b[^<>]{0,500}?=\s*["']?(?:e-?mail|user|login|identifier)"""
_NAME = r"""\sname\s*=\s*["']?([^"'\s>]*)"""

_compiled = cache(re.compile)


def names_sign_in(url: str) -> bool:
    """Whether a URL is named as sign-in forms are. `/help/how-to-log-in` is not."""
    path, _, query = unquote(path_of(url)[:2048]).lower().partition("?")
    return bool(
        _compiled(_SIGN_IN_PATH).search(path)
        or _compiled(_SIGN_IN_QUERY).search(query)
        or _compiled(_SIGN_IN_HOST).match(host_of(url))
    )


def leads_back(location: str, source: str) -> bool:
    """Whether a redirect's target carries the URL that was asked for, to return to it later."""
    path = unquote(path_of(source))
    values = [unquote(unquote(pair.partition("=")[2])) for pair in location.partition("?")[2].split("&")]
    return any(value in (path, path.partition("?")[0], unquote(source)) for value in values)


def may_be_turned_away(source: str, status: int | None, location: str) -> bool:
    """False for a redirect that only says where the page is now, as from `/signin` to `/login`."""
    if names_sign_in(source):
        return False
    before, after = (path_of(url).partition("?")[0].rstrip("/") for url in (source, location))
    if names_sign_in(location):
        return True
    return status not in PERMANENT and not (after.endswith(before) if before else not after)


def asks_for_name(body: bytes) -> bool:
    """Whether a page is little but a form for an email address or a user name."""
    return _compiled(_USER).search(split(body).code) is not None and len(_own_text(body)) <= _MOST_TEXT


def may_ask_for_name(body: bytes) -> bool:
    """As a form does that asks for the name first, or that a script builds. An article has a paragraph."""
    code, own = split(body).code, len(_own_text(body))
    return ("<form" in code and own <= _MOST_TEXT) or ("<script" in code and own <= _SHELL_TEXT)


def password_field(body: bytes, is_expected: bool = False) -> str | None:
    """Its name in lower case, if the page asks for a password and, unless that `is_expected`, has little else."""
    fields = _compiled(_PASSWORD).findall(_compiled(_SCRIPT).sub("", split(body).code))
    if not fields or not (is_expected or len(_own_text(body)) <= _MOST_TEXT):
        return None
    name = _compiled(_NAME).search(fields[0])
    return name[1] if name else ""


def says_refused(url: str, body: bytes) -> bool:
    """Whether the page that a sign-in led to is a short notice of failure."""
    text = _own_text(body)
    return (
        len(text) <= _MOST_TEXT and _compiled(_REFUSED).search(f"{path_of(url).lower()} {text}") is not None
    )


def _own_text(body: bytes) -> str:
    return split(_compiled(_AROUND).sub(b"", body[:LARGEST])).text


def is_sign_in_form(body: bytes) -> bool:
    return password_field(body) is not None
