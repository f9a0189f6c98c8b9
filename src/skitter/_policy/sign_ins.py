"""Recognising a redirect to a sign-in form."""

from __future__ import annotations

import re
from functools import cache
from urllib.parse import unquote

from skitter._model.urls import host_of, path_of
from skitter._policy.markup import split

# The `detail` of a URL that holds little but a sign-in form.
SIGN_IN_FORM = "a sign-in form"
# Characters of text. A page with more has a form in its sidebar, or is about forms.
_MOST_TEXT = 1500
_PERMANENT = (301, 308)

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
    return status not in _PERMANENT and not (after.endswith(before) if before else not after)


def says_little(body: bytes) -> bool:
    """As a form does that a script builds, or that asks for the name first. An article has a paragraph."""
    code, text = split(body)
    return len(text) <= _MOST_TEXT and ("<form" in code or "<script" in code)


def password_field(body: bytes) -> str | None:
    """Its name in lower case, if the page asks for one password and has little else."""
    code, text = split(body)
    if len(text) > _MOST_TEXT:
        return None
    fields = _compiled(_PASSWORD).findall(_compiled(_SCRIPT).sub("", code))
    if len(fields) != 1:
        return None
    name = _compiled(_NAME).search(fields[0])
    return name[1] if name else ""


def is_sign_in_form(body: bytes) -> bool:
    return password_field(body) is not None
