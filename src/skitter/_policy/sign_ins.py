"""Recognising a sign-in form, or a redirect to one, by its URL."""

from __future__ import annotations

from urllib.parse import unquote

from skitter._model.patterns import compiled
from skitter._model.urls import host_of, path_of

# The `detail` of a URL that holds little but a sign-in form.
SIGN_IN_FORM = "a sign-in form"
PERMANENT = (301, 308)

_WORDS = r"""(?:wp-|user-?|customer-?)?log[-_]?[io]n|sign[-_]?(?:in|on)|servicelogin|sso|saml2?|authenticate
    |anmeld(?:en|ung)|einloggen|connexion|se-connecter|identification|iniciar[-_]?sesi[oó]n|ingresar|entrar|accedi
    |inloggen|logowanie|zaloguj|prihlaseni|logga-in|logg-inn|log-ind|kirjaudu|bejelentkezes|giris|vhod|вход|войти
    |ログイン|登录|登入|로그인"""
_SIGN_IN_PATH = rf"""(?x) [/:](?:{_WORDS})(?:\.\w{{2,5}})?(?:/?$|[;&]|/(?:identifier|oauth|v\d|redirect)\b)
    | /(?:oauth2?|openid-connect|connect)/(?:[\w.]+/)?auth(?:orize)?/?$ | /sessions?/new/?$"""
_SIGN_IN_QUERY = rf"(?x) (?:^|&)(?:action|do|mode|view|page|route|title)=(?:[^&=]*[:/])?(?:{_WORDS})(?:&|$)"
_WAY_BACK = r"^(?!(?:r|q|route)=)[^=]*=(?:/|https?:)"
_SIGN_IN_HOST = r"(?:login|signin|sso|auth|idp)\."


def names_sign_in(url: str) -> bool:
    """Whether a URL is named as sign-in forms are. `/help/how-to-log-in` is not."""
    path, _, query = unquote(path_of(url)[:2048]).lower().partition("?")
    return bool(
        compiled(_SIGN_IN_PATH).search(path)
        or compiled(_SIGN_IN_QUERY).search(query)
        or compiled(_SIGN_IN_HOST).match(host_of(url))
    )


def is_login_page(url: str, login: str) -> bool:
    """Whether a URL is that of `--login`. If a query names that page, the same script serves others too."""
    path, _, query = login.partition("?")
    address, _, own_query = url.partition("?")
    # The way back is no part of its name.
    naming = {pair for pair in query.split("&") if pair and not compiled(_WAY_BACK).search(unquote(pair))}
    return address == path and (naming <= set(own_query.split("&")) or names_sign_in(url))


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
